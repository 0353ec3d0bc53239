"""A local search in which many topics move at once, for when a look at the subscribers is dear.

Given what each topic adds to the present selection, some topics are drawn to move. The budget that
the others leave goes to those of them that add most for their cost. Two that move together may
each count on the other, so the share that moves shrinks from round to round.
"""

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats
from ...formulations.b3m.coverage import Coverage, gain_of

_TINY = 1e-290
_LOOKS = 8


def rebalance(
    cost: Floats, budget: float, selected: Flags, gains: Floats, moving: Flags
) -> tuple[Flags, float]:
    """The next selection, and the gain for a unit of cost at which the budget ran out, or 0."""
    selected = selected & ~moving
    room, price = budget - float(cost[selected].sum()), 0.0
    waiting = np.flatnonzero(moving & (gains > 0))
    merit = gains / np.maximum(cost, _TINY)
    waiting = waiting[np.argsort(-merit[waiting], kind="stable")]
    for look in range(_LOOKS):
        waiting = waiting[cost[waiting] <= room]
        fitting = int(np.searchsorted(np.cumsum(cost[waiting]), room, "right"))
        selected[waiting[:fitting]] = True
        room, waiting = room - float(cost[waiting[:fitting]].sum()), waiting[fitting:]
        if look == 0 and len(waiting):
            price = float(merit[waiting[0]])
    return selected, price


@njit(cache=True)
def contributions(coverage: Coverage, selected: Flags) -> Floats:
    """For each topic, the subscribers' value with it less that without, all others unchanged."""
    start, topic, rate = coverage.start, coverage.topic, coverage.rate
    gains = np.zeros(len(rate))
    for v in range(len(coverage.need)):
        missing = coverage.need[v]
        for t in topic[start[v] : start[v + 1]]:
            missing -= rate[t] * selected[t]
        for t in topic[start[v] : start[v + 1]]:
            without = missing + rate[t] * selected[t]
            gains[t] += gain_of(float(rate[t]), without, coverage.worth[v], coverage.fractional)
    return gains
