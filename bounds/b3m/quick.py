"""Bounds of one pass: give each subscriber a least cost, and buy the cheapest that the budget can.

Split each topic's cost equally among its subscribers. A plan costs the sum of what all pay, so if
a unit of subscriber v's value costs it at least C[v], no plan beats the knapsack LP over C.
"""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints
from ...core.numbers import BOUND_SHARE
from ...problems.b3m.instance import B3m
from ...problems.workload import Workload


def quick_bounds(instance: B3m) -> dict[str, float]:
    """Ours for any costs, and the paper's (Theorems IV.7 and V.4) where costs are normalized.

    With normalized costs a pair's share is its rate, so C[v] is the paper's max(need, least rate).
    """
    shares = equal_shares(instance)
    least = least_costs(instance.workload, shares, instance.tau, instance.need_tolerance)
    least.sort()
    paid, budget = np.cumsum(least), allowed_budget(instance, len(least))
    count = int(np.searchsorted(paid, budget, "right"))
    left = budget - (paid[count - 1] if count else 0.0)
    return bounds_from(instance, count, left / least[count] if count < len(least) else 0.0)


def equal_shares(instance: B3m) -> Floats:
    return instance.cost / np.maximum(instance.workload.audience, 1)


def least_costs(workload: Workload, shares: Floats, tau: float, tolerance: float) -> Floats:
    """C[v] for each subscriber."""
    facts = np.column_stack([workload.rate, shares])
    return _least_costs(workload.start, workload.topic, facts, tau, 1 - BOUND_SHARE * tolerance)


def allowed_budget(instance: B3m, subscribers: int) -> float:
    """With the checker's tolerance, and a margin for the rounding of a sum over C."""
    budget = instance.budget * (1 + BOUND_SHARE * instance.cost_tolerance)
    exact = instance.normalized and instance.need_tolerance == 0
    return budget * (1 + (0 if exact else 1e-15 * (subscribers + 10)))


def bounds_from(instance: B3m, count: int, part: float) -> dict[str, float]:
    """The budget buys the `count` cheapest subscribers, and this `part` of the next."""
    part *= instance.fractional
    paper = {"paper": float(count + instance.fractional)} if instance.normalized else {}
    return paper | {"equal shares": min(float(count + part * (1 + 1e-15)), count + 1.0)}


@njit(cache=True)
def _least_costs(start: Ints, topic: Indices, facts: Floats, tau: float, keep: float) -> Floats:
    """The least over a subscriber's topics of share × max(1, need / rate), 0 if it needs nothing.

    A row of `facts` is (rate, share).
    """
    least = np.zeros(len(start) - 1)
    for v in range(len(least)):
        total = 0.0
        for pair in range(start[v], start[v + 1]):
            total += facts[topic[pair], 0]
        need, best = min(total, tau) * keep, np.inf
        for pair in range(start[v], start[v + 1]):
            rate, share = facts[topic[pair], 0], facts[topic[pair], 1]
            if rate > 0:
                best = min(best, share / rate * max(rate, need))
        least[v] = best if need > 0 else 0.0
    return least
