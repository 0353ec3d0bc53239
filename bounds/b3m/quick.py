"""Bounds of one pass: give each subscriber a least cost, and buy the cheapest that the budget can.

Split each topic's cost equally among its subscribers. A plan costs the sum of what all pay, so if
all of subscriber v's value costs it at least C[v], no plan beats the knapsack LP over C.
"""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints
from ...core.kernels import entry
from ...core.numbers import BOUND_SHARE
from ...problems.b3m.instance import B3m
from ...problems.workload import Workload


def quick_bounds(instance: B3m) -> dict[str, float]:
    """Ours for any costs, and the paper's (Theorems IV.7 and V.4) where its proof holds.

    That takes normalized costs and equal weights. A pair's share is then its rate, so C[v] is the
    paper's max(need, least rate).
    """
    workload, shares = instance.workload, equal_shares(instance)
    price, weight, least = least_costs(workload, shares, instance.tau, instance.need_tolerance)
    if workload.traits.weighted:
        order = np.argsort(price)
        price, weight, least = price[order], weight[order], least[order]
    else:
        least.sort()
    paid, budget = np.cumsum(least), allowed_budget(instance, len(least))
    count = int(np.searchsorted(paid, budget, "right"))
    left = budget - (paid[count - 1] if count else 0.0)
    part = left / price[count] if count < len(least) else 0.0
    return bounds_from(instance, float(weight[:count].sum()), part, len(least))


def least_costs(
    workload: Workload, shares: Floats, tau: Floats, tolerance: float
) -> tuple[Floats, Floats, Floats]:
    """For each subscriber of some weight: C[v] over that weight, the weight, and C[v].

    Without weights, the first and the last are one array.
    """
    facts = np.column_stack([workload.rate, shares])
    least = _least_costs(workload.start, workload.topic, facts, tau, 1 - BOUND_SHARE * tolerance)
    weight = np.broadcast_to(workload.traits.weight, len(least))
    if not workload.traits.weighted:
        return least, weight, least
    least, weight = least[weight > 0], weight[weight > 0]
    return least / weight, weight, least


def bounds_from(instance: B3m, whole: float, part: float, subscribers: int) -> dict[str, float]:
    """The budget buys the cheapest subscribers `whole`, and this much weight of the next ones."""
    if instance.workload.traits.weighted:
        return {"equal shares": (whole + part) * (1 + 1e-15 * (subscribers + 10))}
    more, part = divmod(part, 1.0) if instance.fractional else (part // 1, 0.0)
    count = whole + more
    paper = {"paper": count + instance.fractional} if instance.normalized else {}
    return paper | {"equal shares": min(count + part * (1 + 1e-15), count + 1.0)}


def equal_shares(instance: B3m) -> Floats:
    return instance.cost / np.maximum(instance.workload.audience, 1)


def allowed_budget(instance: B3m, subscribers: int) -> float:
    """With the checker's tolerance, and a margin for the rounding of a sum over C."""
    budget = instance.budget * (1 + BOUND_SHARE * instance.cost_tolerance)
    exact = instance.normalized and instance.need_tolerance == 0
    return budget * (1 + (0 if exact else 1e-15 * (subscribers + 10)))


@njit(cache=True)
def _least_costs(start: Ints, topic: Indices, facts: Floats, tau: Floats, keep: float) -> Floats:
    """The least over a subscriber's topics of share × max(1, need / rate), 0 if it needs nothing.

    A row of `facts` is (rate, share).
    """
    least = np.zeros(len(start) - 1)
    for v in range(len(least)):
        total = 0.0
        for pair in range(start[v], start[v + 1]):
            total += facts[topic[pair], 0]
        need, best = min(total, entry(tau, v)) * keep, np.inf
        for pair in range(start[v], start[v + 1]):
            rate, share = facts[topic[pair], 0], facts[topic[pair], 1]
            if rate > 0:
                best = min(best, share / rate * max(rate, need))
        least[v] = best if need > 0 else 0.0
    return least
