"""The recheck of B3M and F-B3M. For any price λ of the budget and any prices p of the pairs,

    objective ≤ λ · budget + Σ over topics max(0, Σ p − λ · cost) + Σ over subscribers surplus,

where a surplus is the most by which a subscriber's value can exceed the prices of its topics.
"""

from typing import TYPE_CHECKING

import numpy as np

from ..certificate import Layout, Multipliers, cheapest_covers, needs, rounding

if TYPE_CHECKING:
    from .instance import B3m

LAYOUT: Layout = {"budget": "single", "prices": "pair"}


def recheck(instance: "B3m", multipliers: Multipliers) -> float:
    workload, price, budget_price = (
        instance.workload,
        multipliers["prices"],
        multipliers["budget"][0],
    )
    budget = instance.budget * (1 + 2 * instance.cost_tolerance)
    affordable, rate = instance.cost <= budget, workload.rate[workload.topic]
    need = needs(workload, rate, instance.tau) * (1 - 2 * instance.need_tolerance)
    worth, fine = np.broadcast_to(workload.traits.weight, len(need)), np.full(len(need), np.inf)
    if instance.fractional:
        np.divide(worth, need, out=fine, where=need > 0)
    least = cheapest_covers(workload.start, rate * affordable[workload.topic], price, need, fine)
    surplus = np.sum(worth - np.minimum(least, worth))
    paid = np.bincount(workload.topic, price, workload.topics)[affordable]
    profit = np.sum(np.maximum(paid - budget_price * instance.cost[affordable], 0))
    error = rounding(workload.pairs + workload.topics) * (
        worth.sum() + paid.sum() + budget_price * budget
    )
    return float(min(budget_price * budget + profit + surplus, worth.sum()) + error)
