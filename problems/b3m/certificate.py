"""The recheck of B3M and F-B3M. For any price λ of the budget and any prices p of the pairs,

    objective ≤ λ · budget + Σ over topics max(0, Σ p − λ · cost) + Σ over subscribers surplus,

where a surplus is the most by which a subscriber's value can exceed the prices of its topics.
"""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...core.arrays import Flags, Floats, Indices
from ..certificate import (
    Layout,
    Multipliers,
    OnePart,
    Parts,
    cheapest_covers,
    needs,
    rounding,
    terms_of,
)

if TYPE_CHECKING:
    from .instance import B3m

LAYOUT: Layout = {"budget": "single", "prices": "pair"}


def recheck(instance: "B3m", multipliers: Multipliers, parts: Parts | None = None) -> float:
    parts, budget_price = parts or OnePart((instance, multipliers)), multipliers["budget"][0]
    budget = instance.budget * (1 + 2 * instance.cost_tolerance)
    affordable = instance.cost <= budget
    surplus, worth = parts.total(partial(_surplus, affordable))
    profit, paid = parts.by_topic(
        _prices, partial(_profit, affordable, budget_price * instance.cost)
    )
    error = rounding(terms_of(instance.workload)) * (worth + paid + budget_price * budget)
    return float(min(budget_price * budget + profit + surplus, worth) + error)


def _surplus(affordable: Flags, part: "tuple[B3m, Multipliers]") -> Floats:
    """The subscribers' surplus, and their worth."""
    instance, workload, price = part[0], part[0].workload, part[1]["prices"]
    rate = workload.rate[workload.topic]
    need = needs(workload, rate, instance.tau) * (1 - 2 * instance.need_tolerance)
    worth, fine = np.broadcast_to(workload.traits.weight, len(need)), np.full(len(need), np.inf)
    if instance.fractional:
        np.divide(worth, need, out=fine, where=need > 0)
    least = cheapest_covers(workload.start, rate * affordable[workload.topic], price, need, fine)
    return np.array([np.sum(worth - np.minimum(least, worth)), worth.sum()])


def _prices(part: "tuple[B3m, Multipliers]") -> tuple[Indices, Floats]:
    paid = np.bincount(part[0].workload.topic, part[1]["prices"])
    topic = np.flatnonzero(paid).astype(np.int32)
    return topic, paid[topic].astype(np.float64)


def _profit(affordable: Flags, cost: Floats, topic: Indices, price: Floats) -> Floats:
    """The topics' profit, and what they are paid."""
    paid = np.bincount(topic, price, len(cost))[affordable]
    return np.array([np.sum(np.maximum(paid - cost[affordable], 0)), paid.sum()])
