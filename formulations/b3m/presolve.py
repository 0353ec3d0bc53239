"""Presolve: the topics whose fate is plain, by the budget or by the price of a unit of it.

At a price λ, let a selection score its objective less λ × its cost. A topic that adds at least
λ × its cost to every selection is in some selection of the best score, and one that never adds
more is out of it. Fixing those settles subscribers, which decides further topics.

With a `margin`, the same test keeps every plan that scores within that margin of the best: one
that broke the rule would gain more than the margin by changing that one topic.
"""

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats
from ...core.deadline import Deadline
from .coverage import Coverage, gain_of, restrict

_WORTHWHILE = 0.97


def presolve(coverage: Coverage) -> Coverage:
    """Take the topics that are free, and drop those that are beyond the budget."""
    return restrict(coverage, coverage.cost == 0, coverage.cost <= coverage.budget)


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
                gains[topic[pair], 1] += 1
            continue
        for pair in range(start[v], start[v + 1]):
            total += min(rate[topic[pair]], need)
        for pair in range(start[v], start[v + 1]):
            weight = min(rate[int(topic[pair])], need)
            missing = need - (total - weight) - 1e-13 * total
            gains[topic[pair], 0] += gain_of(weight, missing, worth, True)
            gains[topic[pair], 1] += worth * weight
    return gains
