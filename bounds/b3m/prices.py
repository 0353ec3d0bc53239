"""The Lagrangian for a certificate, which needs a price for each pair in place of presolve.

A topic that is settled as taken charges each subscriber the least that it can add for them, and one
that is dropped the most. Everyone then buys the first and shuns the second of their own accord, so
the bound on the whole instance is that on the topics that are left.
"""

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, offsets, totals
from ...core.deadline import Deadline
from ...formulations.b3m.coverage import Coverage, fix_topics, gain_of
from .lagrangian import Lagrangian
from .sweep import Sales

_WORTHWHILE = 0.97


class PricedLagrangian(Lagrangian):
    """`whole` is the instance without any presolve."""

    def __init__(
        self, whole: Coverage, price: float, lowest: float, highest: float, deadline: Deadline
    ) -> None:
        self._prices, self._core, core = _settled(whole, lowest, highest, deadline)
        super().__init__(core, price, lowest, highest)
        self._best = self._latest = np.zeros(len(self._core))

    def sweep(self, growth: float, deadline: Deadline) -> bool:
        before, finished = self.bound, super().sweep(growth, deadline)
        self._best = self._latest if self.bound < before else self._best
        return finished

    def multipliers(self) -> dict[str, Floats]:
        self._prices[self._core] = self._best
        return {"budget": np.array([self.bound_price]), "prices": self._prices}

    def _sell(
        self, price: Floats, scale: Floats, growth: float, deadline: Deadline
    ) -> Sales | None:
        self._latest = price[self.coverage.topic] * self._choice.share
        return super()._sell(price, scale, growth, deadline)


def _settled(
    whole: Coverage, lowest: float, highest: float, deadline: Deadline
) -> tuple[Floats, np.ndarray, Coverage]:
    """The prices of the pairs that are settled, the other pairs, and the instance on those."""
    take, keep = np.zeros(whole.topics, np.bool_), whole.cost <= whole.budget
    prices, size = np.zeros(len(whole.topic)), np.inf
    while True:
        missing, is_open, gains = _gains(whole, take, keep, prices)
        if deadline.expired or (left := gains[keep, 2].sum()) >= _WORTHWHILE * size:
            break
        taken, dropped = gains[:, 0] > highest * whole.cost, gains[:, 1] < lowest * whole.cost
        _charge(whole, missing, is_open, keep & dropped & ~taken, prices)
        take, keep, size = take | (keep & taken), keep & ~taken & ~dropped, left
    sizes = np.diff(whole.start)
    undecided = np.repeat(is_open, sizes)
    pairs = np.flatnonzero(undecided & (keep & (whole.rate > 0))[whole.topic])
    profit = totals(whole.topic, prices * ~undecided, whole.topics)[keep]
    met = np.minimum(whole.need - missing, whole.need) if whole.fractional else missing <= 0
    core = fix_topics(whole, take, keep, profit, float(np.sum(whole.worth * met)))
    start = np.searchsorted(pairs, np.append(whole.start[:-1][is_open], len(prices)))
    topic = offsets(keep).astype(np.int32)[whole.topic[pairs]]
    return (
        prices,
        pairs,
        core._replace(start=start, topic=topic, need=missing[is_open], worth=whole.worth[is_open]),
    )


@njit(cache=True)
def _gains(
    whole: Coverage, take: Flags, keep: Flags, prices: Floats
) -> tuple[Floats, Flags, Floats]:
    """What each subscriber is missing and whether it has a choice; a row for each open topic.

    The row has the least and the most that the topic can add, and its pairs with a choice. The
    price of each pair of an open topic becomes the least that it can add.
    """
    start, topic, fractional = whole.start, whole.topic, whole.fractional
    missing, is_open = whole.need.copy(), np.zeros(len(whole.need), np.bool_)
    gains, rates = np.zeros((len(take), 3)), whole.rate * keep
    for v in range(len(missing)):
        largest, others = 0.0, 0.0
        for pair in range(start[v], start[v + 1]):
            missing[v] -= whole.rate[topic[pair]] * take[topic[pair]]
        need, worth = max(missing[v], 0.0), whole.worth[v]
        for pair in range(start[v], start[v + 1]):
            rate = min(rates[topic[pair]], need)
            others, largest = others + min(rate, largest), max(rate, largest)
        total = others + largest
        is_open[v] = (
            total > need if fractional else 0 < need <= total and not others < need <= largest
        )
        for pair in range(start[v], start[v + 1]):
            t = topic[pair]
            if keep[t]:
                rate = float(min(rates[t], need))
                last = need - (total - rate) if fractional else need * (1 - is_open[v])
                least = gain_of(rate, last, worth, fractional)
                prices[pair] = least
                gains[t, 0] += least
                gains[t, 1] += (worth * rate if fractional else worth) if is_open[v] else least
                gains[t, 2] += is_open[v]
    return missing, is_open, gains


@njit(cache=True)
def _charge(
    whole: Coverage, missing: Floats, is_open: Flags, dropped: Flags, prices: Floats
) -> None:
    """Raise the price of a dropped topic to the most that it can add."""
    for v in np.flatnonzero(is_open):
        for pair in range(whole.start[v], whole.start[v + 1]):
            t = whole.topic[pair]
            if dropped[t]:
                prices[pair] = whole.worth[v] * (
                    min(whole.rate[t], missing[v]) if whole.fractional else 1.0
                )
