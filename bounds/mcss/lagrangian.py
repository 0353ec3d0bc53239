"""The Lagrangian bound of MCSS: share each topic's copies among its subscribers.

Let a topic's forced pairs leave `spare` places on their copies. If n of its open pairs are taken,
it needs ⌈(n − spare) / per_copy⌉ further copies. That is at least (n − spare) / per_copy. Without
forced pairs it is also at least the sum of the takers' shares, for any shares that add up to 1.
A mix of the two, with the weight `overflow` on the first, charges each pair a price of its own.
Each subscriber then solves a knapsack cover alone, and the sum of their optima is a bound.

The shares of those who take a topic grow by a factor after each sweep, and `overflow` moves
towards whichever of the two charges more.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, prange

from ...core.arrays import Flags, Floats, Indices, Ints, offsets
from ...core.cover import QUICK_CELLS, TABLE_CELLS, cheapest_cover, cover_space
from ...core.deadline import Deadline
from ...core.slices import slices
from ...formulations.mcss.choices import Choices
from .measures import Measure

_FIRST_GROWTH = 3.0
_DECAY = 0.93
SMALLEST_SHARE = 1e-12
_LANES = 16


class Needs(NamedTuple):
    """The arrays of `Choices` that a sweep reads. Any partition of the subscribers will do."""

    start: Ints
    need: Floats
    topic: Indices
    weight: Floats
    whole: bool
    longest: int

    @classmethod
    def of(cls, choices: Choices) -> "Needs":
        arrays = (choices.start, choices.need, choices.topic, choices.weight)
        return cls(*arrays, choices.whole, choices.longest)

    @classmethod
    def renumbered(cls, choices: Choices) -> "Needs":
        """With topics numbered among those that have open pairs."""
        number = np.cumsum(choices.candidates > 0, dtype=np.int32) - 1
        return cls.of(choices)._replace(topic=number[choices.topic])

    @classmethod
    def joined(cls, parts: "list[Needs]") -> "Needs":
        start = offsets(np.concatenate([np.diff(part.start) for part in parts]))
        need, topic, weight = (np.concatenate([it[field] for it in parts]) for field in (1, 2, 3))
        whole, longest = all(it.whole for it in parts), max(it.longest for it in parts)
        return cls(start, need, topic, weight, whole, longest)

    def owner(self) -> Ints:
        """The subscriber of each pair."""
        return np.repeat(np.arange(len(self.need)), np.diff(self.start))

    def only(self, pairs: Ints, owner: Ints) -> "Needs":
        """These ascending pairs, whose subscribers are `owner`. The others leave."""
        subscribers, sizes = np.unique(owner, return_counts=True)
        arrays = self.need[subscribers], self.topic[pairs], self.weight[pairs]
        return Needs(offsets(sizes), *arrays, self.whole, self.longest)


class Picks(NamedTuple):
    """The latest `price` of each pair and whether it is `taken`.

    For each subscriber, `least` bounds the cost of its cover, and is that cost where `proven`.
    """

    price: Floats
    taken: Flags
    least: Floats
    proven: Flags

    @classmethod
    def none(cls, needs: Needs) -> "Picks":
        pairs, subscribers = len(needs.topic), len(needs.need)
        price, least = np.full(pairs, np.nan), np.zeros(subscribers)
        return cls(price, np.zeros(pairs, np.bool_), least, np.zeros(subscribers, np.bool_))


class CopyPrices:
    """The topics' side of the sweeps, for one measure. `bound` is the best so far."""

    def __init__(self, choices: Choices, topics: Ints, measure: Measure) -> None:
        """The `topics` are those that have open pairs. Nothing of a subscriber is read."""
        copies = choices.copies(choices.forced)
        self._fixed = measure.total(copies, choices.forced) + choices.least_aside(measure.pair)
        self.bound, self.growth = self._fixed, _FIRST_GROWTH
        self._pair, self._host = measure.pair[topics], measure.host[topics]
        self._per_copy = choices.per_copy[topics]
        self._spare = (copies * choices.per_copy - choices.forced)[topics]
        self._optional = choices.forced[topics] == 0
        self._overflow = np.zeros(len(topics))

    def tariff(self) -> Floats:
        shared = (1 - self._overflow) * self._host * self._optional
        return np.column_stack([self._pair + self._per_pair(), shared])

    def move(self, gross: float, takers: Floats, paid: Floats) -> None:
        """Take in what the subscribers paid at the `tariff`, and the `tally` of their choices."""
        refund = float(np.sum(self._per_pair() * self._spare))
        self.bound = max(self.bound, self._fixed + gross - refund - 1e-12 * (gross + refund))
        slope = (takers - self._spare) / self._per_copy - paid * self._optional
        step = min(self.growth / _FIRST_GROWTH, 1.0) / 2
        self._overflow = np.clip(self._overflow + step * np.clip(4 * slope, -1, 1), 0, 1)
        self.growth *= _DECAY

    def _per_pair(self) -> Floats:
        return self._overflow * self._host / self._per_copy


class Lagrangian(CopyPrices):
    """The sweeps on one machine. `taken` is the latest choice."""

    def __init__(self, choices: Choices, measure: Measure) -> None:
        super().__init__(choices, np.flatnonzero(choices.candidates), measure)
        self._needs = Needs.renumbered(choices)
        self._share = 1 / choices.candidates[choices.topic]
        self._upward = rounding_allowance(choices.candidates[choices.candidates > 0])
        self._picks = Picks.none(self._needs)
        self.taken = self._picks.taken

    def shares(self) -> Floats:
        """The share of a copy that each open pair was charged in the latest sweep."""
        topic = self._needs.topic
        charge, host = self._picks.price - self._pair[topic], self._host[topic]
        return np.divide(charge, host, out=np.zeros(len(topic)), where=host > 0)

    def sweep(self, deadline: Deadline, exact: bool = True) -> bool:
        """Let every subscriber choose, then move the prices. False if the deadline came first.

        Unless the sweep is `exact`, a hard knapsack is given up early, at its LP's bound.
        """
        picks, cells, tariff = self._picks, TABLE_CELLS if exact else QUICK_CELLS, self.tariff()
        if exact:
            picks.price[np.repeat(~picks.proven, np.diff(self._needs.start))] = np.nan
        for first, last in slices(self._needs.start, deadline):
            choose(self._needs, tariff, self._share, picks, cells, first, last)
            if last == len(picks.least):
                pairs = self._needs.topic, self._share, self.taken
                takers, paid = tally(*pairs, len(tariff))
                grow_shares(*pairs, paid, self.growth, self._upward)
                self.move(float(picks.least.sum()), takers, paid)
                return True
        return len(picks.least) == 0


def rounding_allowance(terms: Floats | Ints) -> Floats:
    """The factor that lifts a computed sum of so many shares above the true one.

    Equal terms all round one way, and too low a sum would charge a copy more than once.
    """
    return 1 + np.finfo(np.float64).eps * terms


@njit(cache=True, parallel=True)
def choose(
    needs: Needs, tariff: Floats, share: Floats, picks: Picks, cells: int, first: int, last: int
) -> None:
    """Solve the knapsacks of subscribers `first` to `last`, but for those whose prices stand.

    A pair of topic t costs ``tariff[t, 0] + tariff[t, 1] * share``.
    """
    for lane in prange(_LANES):
        low, high = lane * (last - first) // _LANES, (lane + 1) * (last - first) // _LANES
        _choose_lane(needs, tariff, share, picks, cells, first + low, first + high)


@njit(cache=True)
def _choose_lane(
    needs: Needs, tariff: Floats, share: Floats, picks: Picks, cells: int, first: int, last: int
) -> None:
    space = cover_space(needs.longest, cells)
    price, taken, least, proven = picks
    for subscriber in range(first, last):
        base, items = needs.start[subscriber], needs.start[subscriber + 1] - needs.start[subscriber]
        settled = True
        for i in range(items):
            topic = needs.topic[base + i]
            space.cost[i] = tariff[topic, 0] + tariff[topic, 1] * share[base + i]
            settled &= space.cost[i] == price[base + i]
        if settled:
            continue
        for i in range(items):
            price[base + i], space.weight[i] = space.cost[i], needs.weight[base + i]
        lower, found = cheapest_cover(space, items, needs.need[subscriber], needs.whole)
        least[subscriber], proven[subscriber] = lower, lower == found
        for i in range(items):
            taken[base + i] = space.taken[i]


@njit(cache=True)
def tally(topic: Indices, share: Floats, taken: Flags, topics: int) -> tuple[Floats, Floats]:
    """For each topic, the number of its takers and the sum of their shares."""
    sums = np.zeros((topics, 2))
    for pair in range(len(topic)):
        sums[topic[pair], 0] += taken[pair]
        sums[topic[pair], 1] += taken[pair] * share[pair]
    return sums[:, 0].copy(), sums[:, 1].copy()


@njit(cache=True)
def grow_shares(
    topic: Indices, share: Floats, taken: Flags, paid: Floats, growth: float, upward: Floats
) -> None:
    """Raise the takers' shares, and scale each topic's back to a sum of 1."""
    total = np.zeros(len(paid))
    for pair in range(len(topic)):
        if 0 < paid[topic[pair]] < 1:
            share[pair] = max(share[pair] * (1 + growth * taken[pair]), SMALLEST_SHARE)
            total[topic[pair]] += share[pair]
    total *= upward
    for pair in range(len(topic)):
        if total[topic[pair]] > 0:
            share[pair] /= total[topic[pair]]
