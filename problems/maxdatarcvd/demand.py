"""All that matters to a solver of MaxDataRcvd: rates, audiences and capacities."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints
from ...core.numbers import BOUND_SHARE, PLAN_SHARE, TOLERANCE, in_whole_units, is_whole

Filling = tuple[Ints, Ints]
"""What a machine serves: topics, and the number of pairs of each."""


@dataclass(frozen=True)
class Demand:
    """An instance without its subscribers, in whole multiples of `unit` where it has one.

    Attributes
    ----------
    rate, count
        For each topic, its rate and its number of pairs. The count is 0 for a topic that can
        deliver nothing: one of rate 0, or one that fits no machine.
    room, ceiling
        For each machine, what a heuristic may fill and what a bound must allow. They differ only
        by the checker's tolerance on fractions.
    unit
        Multiply by this to get back to the user's amounts.
    whole
        Whether the rates are whole numbers; with `trim`, so are the rooms and ceilings then.
    """

    rate: Floats
    count: Ints
    room: Floats
    ceiling: Floats
    unit: float
    whole: bool

    @classmethod
    def of(cls, rate: Floats, audience: Ints, capacity: Floats, *, trim: bool = True) -> "Demand":
        """With `trim`, a capacity loses the remainder that no sum of rates can use.

        That keeps every plan, but can change which machine is the emptiest, so the papers'
        heuristics go without it.
        """
        if len(capacity) and capacity.min() == capacity.max():
            capacity = capacity[: max(audience.sum(), 1)]  # a machine with no pair does nothing
        exact = is_whole(rate) & (np.floor(capacity) == capacity)
        allowance = np.where(exact, 0.0, TOLERANCE) * capacity
        limits = capacity + np.array([[PLAN_SHARE], [BOUND_SHARE]]) * allowance
        usable = (rate > 0) & (audience > 0) & (2 * rate <= limits[1].max(initial=0.0))
        amounts = rate * usable if trim else np.concatenate([rate * usable, capacity])
        amounts, (room, ceiling), unit = in_whole_units(amounts, limits)
        rate, count = amounts[: len(rate)], audience * usable
        return cls(rate, count, room, ceiling, unit or 1.0, unit is not None or is_whole(rate))

    def per_copy(self, topics: Ints, room: float | Floats) -> Ints:
        """The most pairs of each of these topics, none of rate 0, that a machine can serve."""
        return np.clip(np.floor(room / self.rate[topics]) - 1, 0, self.count[topics]).astype(
            np.int64
        )


@njit(cache=True)
def pairs_fitting(room: float, rate: float, count: int) -> int:
    """How many of `count` pairs fit into the room, beside their copy."""
    return int(max(0.0, min(float(count), np.floor(room / rate) - 1)))
