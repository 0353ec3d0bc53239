"""Presolve: the topics whose fate is plain, by the budget or by the price of a unit of it.

At a price λ, let a selection score its objective less λ × its cost. A topic that adds at least
λ × its cost to every selection is in some selection of the best score, and one that never adds
more is out of it. Fixing those settles subscribers, which decides further topics.

With a `margin`, the same test keeps every plan that scores within that margin of the best: one
that broke the rule would gain more than the margin by changing that one topic.
"""

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Indices, Ints, offsets
from ...core.deadline import Deadline
from ...core.random import uniform_for
from .coverage import Coverage, gain_of, restrict

_WORTHWHILE = 0.97


def presolve(coverage: Coverage) -> Coverage:
    """Take the topics that are free, drop those that are beyond the budget, and merge."""
    return merged(restrict(coverage, coverage.cost == 0, coverage.cost <= coverage.budget))


def merged(coverage: Coverage) -> Coverage:
    """Subscribers with the same topics and need become one, who is worth as much as they all."""
    first = _first_alike(coverage.start, coverage.topic, coverage.need)
    kept, sizes = first == np.arange(len(first)), np.diff(coverage.start)
    if kept.all():
        return coverage
    return coverage._replace(
        start=offsets(sizes[kept]),
        topic=coverage.topic[np.repeat(kept, sizes)],
        need=coverage.need[kept],
        worth=np.bincount(first, coverage.worth, len(first))[kept],
        weighted=True,
    )


def settle(
    coverage: Coverage, lowest: float, highest: float, deadline: Deadline, margin: float = 0.0
) -> Coverage:
    """Fix the topics that are decided at every price from `lowest` to `highest`."""
    while not deadline.expired:
        take, keep = decided(coverage.cost, gain_ranges(coverage), lowest, highest, margin)
        size, coverage = coverage.size, restrict(coverage, take, keep)
        if coverage.size >= _WORTHWHILE * size:
            break
    return coverage


def decided(
    cost: Floats, gains: Floats, lowest: float, highest: float, margin: float = 0.0
) -> tuple[Flags, Flags]:
    """From their `gain_ranges`, the topics to take and those that may be of use."""
    return gains[:, 0] > highest * cost + margin, gains[:, 1] >= lowest * cost - margin


@njit(cache=True)
def gain_ranges(coverage: Coverage) -> Floats:
    """For each topic, no more than the least and no less than the most that it can add."""
    start, topic, rate = coverage.start, coverage.topic, coverage.rate
    gains = np.empty((len(rate), 2))
    for t in range(len(rate)):
        gains[t, 0] = gains[t, 1] = coverage.profit[t]
    for v in range(len(coverage.need)):
        need, worth, total = coverage.need[v], coverage.worth[v], 0.0
        if not coverage.fractional:
            for pair in range(start[v], start[v + 1]):
                gains[topic[pair], 1] += worth
            continue
        for pair in range(start[v], start[v + 1]):
            total += min(rate[topic[pair]], need)
        for pair in range(start[v], start[v + 1]):
            weight = min(rate[int(topic[pair])], need)
            missing = need - (total - weight) - 1e-13 * total
            gains[topic[pair], 0] += gain_of(weight, missing, worth, True)
            gains[topic[pair], 1] += worth * weight
    return gains


@njit(cache=True)
def _first_alike(start: Ints, topic: Indices, need: Floats) -> Ints:
    """For each subscriber, the first that has its topics and need. A hash table finds them."""
    first, slots = np.arange(len(need)), np.full(2 * len(need) + 1, -1, np.int32)
    for v in range(len(need)):
        key = 0
        for pair in range(start[v], start[v + 1]):
            key = (key * 1_000_003 + topic[pair]) & (2**63 - 1)
        slot = int(uniform_for(key, hash(need[v]), 0) * len(slots))
        while slots[slot] >= 0 and not _alike(start, topic, need, v, slots[slot]):
            slot = (slot + 1) % len(slots)
        first[v] = slots[slot] = v if slots[slot] < 0 else slots[slot]
    return first


@njit(cache=True, inline="always")
def _alike(start: Ints, topic: Indices, need: Floats, v: int, other: int) -> bool:
    size = start[v + 1] - start[v]
    same = need[v] == need[other] and size == start[other + 1] - start[other]
    for i in range(size if same else 0):
        same &= topic[start[v] + i] == topic[start[other] + i]
    return same
