"""Bounds of one pass: give each subscriber a least cost, and buy the cheapest that the budget can.

Split each topic's cost equally among its subscribers. A plan costs the sum of what all pay, so if
a unit of subscriber v's value costs it at least C[v], no plan beats the knapsack LP over C.
"""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints
from ...core.numbers import BOUND_SHARE
from ...problems.b3m.instance import B3m


def quick_bounds(instance: B3m) -> dict[str, float]:
    """Ours for any costs, and the paper's (Theorems IV.7 and V.4) where costs are normalized.

    With normalized costs a pair's share is its rate, so C[v] is the paper's max(need, least rate).
    """
    workload = instance.workload
    share = instance.cost / np.maximum(workload.audience, 1)
    facts = np.column_stack([workload.rate, share])
    keep = 1 - BOUND_SHARE * instance.need_tolerance
    budget = instance.budget * (1 + BOUND_SHARE * instance.cost_tolerance)
    least = _least_costs(workload.start, workload.topic, facts, instance.tau, keep)
    least.sort()
    paid = np.cumsum(least)
    budget *= 1 + (0 if instance.normalized and keep == 1 else 1e-15 * (len(least) + 10))
    count = int(np.searchsorted(paid, budget, "right"))
    part = 0.0
    if instance.fractional and count < len(least):
        part = (budget - (paid[count - 1] if count else 0.0)) / least[count]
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
