"""The checker of B3M and F-B3M: the definitions of the problems, applied to a plan."""

from typing import TYPE_CHECKING

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.kernels import entry
from ...core.numbers import plain
from ...core.text import show
from ..base import Verdict
from ..workload import Workload

if TYPE_CHECKING:
    from .instance import B3m


def check_selection(instance: "B3m", selected: Flags) -> Verdict:
    served = satisfaction(instance.workload, selected, instance.tau, instance.need_tolerance)
    return verdict_on(instance, selected, served)


def satisfaction(workload: Workload, selected: Flags, tau: Floats, tolerance: float) -> Floats:
    """Sums over the subscribers: of all and of the satisfied, by number and then by weight.

    The fifth sum is that of the weights times the fractions of the needs that are met.
    """
    rates = np.column_stack([workload.rate, workload.rate * selected])
    fraction = _fractions(workload.start, workload.topic, rates, tau)
    content = fraction >= 1 - tolerance
    counts = [len(fraction), np.count_nonzero(content)]
    if not workload.traits.weighted:
        return np.array([*counts, *counts, fraction.sum()])
    weight = np.broadcast_to(workload.traits.weight, len(fraction))
    return np.array([*counts, weight.sum(), weight[content].sum(), np.sum(weight * fraction)])


def verdict_on(instance: "B3m", selected: Flags, sums: Floats) -> Verdict:
    subscribers, satisfied, weight, weight_satisfied, fractions = sums.tolist()
    spent, budget = float(instance.cost[selected].sum()), instance.budget
    over = f"the selected topics cost {show(spent)}, over the budget of {show(budget)}"
    metrics = {
        "satisfied": int(satisfied),
        "share_satisfied": satisfied / subscribers if subscribers else 1.0,
        "topics_selected": int(np.count_nonzero(selected)),
        "cost": plain(spent),
        "budget": plain(budget),
    }
    if instance.workload.traits.weighted:
        metrics["share_of_weight_satisfied"] = weight_satisfied / weight if weight else 1.0
    return Verdict(
        fractions if instance.fractional else weight_satisfied,
        [over] if spent > budget * (1 + instance.cost_tolerance) else [],
        metrics,
    )


@njit(cache=True)
def _fractions(start: Ints, topic: Indices, rates: Floats, tau: Floats) -> Floats:
    """How much of its need each subscriber gets. A row of `rates` is (published, delivered)."""
    fraction = np.empty(len(start) - 1)
    for subscriber in range(len(fraction)):
        wants, gets = 0.0, 0.0
        for pair in range(start[subscriber], start[subscriber + 1]):
            wants += rates[topic[pair], 0]
            gets += rates[topic[pair], 1]
        need = min(wants, entry(tau, subscriber))
        fraction[subscriber] = 1.0 if gets >= need else gets / need
    return fraction
