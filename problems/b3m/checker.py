"""The checker of B3M and F-B3M: the definitions of the problems, applied to a plan."""

from typing import TYPE_CHECKING

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.numbers import plain, show
from ..base import Verdict

if TYPE_CHECKING:
    from .instance import B3m


def check_selection(instance: "B3m", selected: Flags) -> Verdict:
    workload, budget = instance.workload, instance.budget
    rates = np.column_stack([workload.rate, workload.rate * selected])
    fraction = _fractions(workload.start, workload.topic, rates, instance.tau)
    satisfied = int(np.count_nonzero(fraction >= 1 - instance.need_tolerance))
    spent = float(instance.cost[selected].sum())
    over = f"the selected topics cost {show(spent)}, over the budget of {show(budget)}"
    metrics = {
        "satisfied": satisfied,
        "share_satisfied": satisfied / len(fraction) if len(fraction) else 1.0,
        "topics_selected": int(np.count_nonzero(selected)),
        "cost": plain(spent),
        "budget": plain(budget),
    }
    return Verdict(
        float(fraction.sum() if instance.fractional else satisfied),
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
