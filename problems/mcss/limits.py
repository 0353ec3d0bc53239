"""What a machine can carry and what carrying costs, as arrays over topics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Floats
from ...core.numbers import BOUND_SHARE, PLAN_SHARE, tolerance_for


@dataclass(frozen=True)
class Limits:
    """A machine's list of limits.

    Against limit l, topic t puts ``host_load[t, l]`` on each machine that hosts it, and
    ``pair_load[t, l]`` for each pair served there. The paper has one limit, with both equal to the
    rate.
    """

    names: tuple[str, ...]
    capacity: Floats
    host_load: Floats
    pair_load: Floats

    @classmethod
    def of_bandwidth(cls, rate: Floats, capacity: float) -> "Limits":
        load = rate.reshape(-1, 1)
        return cls(("capacity",), np.array([capacity], np.float64), load, load)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def tolerance(self) -> Floats:
        columns = zip(self.capacity, self.host_load.T, self.pair_load.T, strict=True)
        return np.array([tolerance_for(*amounts) for amounts in columns])

    @property
    def room(self) -> Floats:
        """What a heuristic may fill."""
        return self.capacity * (1 + PLAN_SHARE * self.tolerance)

    @property
    def ceiling(self) -> Floats:
        """What a bound must allow."""
        return self.capacity * (1 + BOUND_SHARE * self.tolerance)


@dataclass(frozen=True)
class Prices:
    """The price of a machine, of each copy of a topic, and of each of its pairs."""

    machine: float
    host: Floats
    pair: Floats
