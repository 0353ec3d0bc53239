"""The checker of B3M and F-B3M: the definitions of the problems, applied to a plan."""

from typing import TYPE_CHECKING

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.numbers import plain
from ...core.text import show
from ..base import Verdict
from ..workload import Workload

if TYPE_CHECKING:
    from .instance import B3m


def check_selection(instance: "B3m", selected: Flags) -> Verdict:
    served = satisfaction(instance.workload, selected, instance.tau, instance.need_tolerance)
    return verdict_on(instance, selected, *served)


def satisfaction(
    workload: Workload, selected: Flags, tau: float, tolerance: float
) -> tuple[int, int, float]:
    """The number of subscribers, of those who are satisfied, and the sum of their fractions."""
    rates = np.column_stack([workload.rate, workload.rate * selected])
    fraction = _fractions(workload.start, workload.topic, rates, tau)
    return len(fraction), int(np.count_nonzero(fraction >= 1 - tolerance)), float(fraction.sum())


def verdict_on(
    instance: "B3m", selected: Flags, subscribers: int, satisfied: int, fractions: float
) -> Verdict:
    spent, budget = float(instance.cost[selected].sum()), instance.budget
    over = f"the selected topics cost {show(spent)}, over the budget of {show(budget)}"
    metrics = {
        "satisfied": satisfied,
        "share_satisfied": satisfied / subscribers if subscribers else 1.0,
        "topics_selected": int(np.count_nonzero(selected)),
        "cost": plain(spent),
        "budget": plain(budget),
    }
    return Verdict(
        float(fractions if instance.fractional else satisfied),
        [over] if spent > budget * (1 + instance.cost_tolerance) else [],
        metrics,
    )


@njit(cache=True)
def _fractions(start: Ints, topic: Indices, rates: Floats, tau: float) -> Floats:
    """How much of its need each subscriber gets. A row of `rates` is (published, delivered)."""
    fraction = np.empty(len(start) - 1)
    for subscriber in range(len(fraction)):
        wants, gets = 0.0, 0.0
        for pair in range(start[subscriber], start[subscriber + 1]):
            wants += rates[topic[pair], 0]
            gets += rates[topic[pair], 1]
        need = min(wants, tau)
        fraction[subscriber] = 1.0 if gets >= need else gets / need
    return fraction
