"""Scale models of the problems with topics: the folded workload, and limits as tight as before.

Of the `whole` instance's workload, these read the topics alone.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.arrow import numbered
from ...core.numbers import is_whole, plain
from ...heuristics.mcss.selection import count_selected, greedy_selection
from ...problems.b3m.instance import B3m
from ...problems.base import Instance
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.mcss.instance import Mcss
from ...problems.units import TIMING
from .draw import Drawn, draw_workloads, require_enough
from .folding import fold

FEWEST_MACHINES = 8
"""A fleet shrinks to this many, so that packing still matters. Then its machines shrink."""

Rng = np.random.Generator


def by_subscribers(
    shrink: Callable[[Any, Drawn, Rng], Instance[Any]],
    instance: Any,
    size: int,
    seeds: Sequence[int],
) -> list[Instance[Any]]:
    """Draw subscribers, on Spark if the instance is there, and `shrink` the rest to suit them."""
    whole = getattr(instance, "on_driver", instance)
    workload = whole.workload

    def here(function: Callable[..., Any]) -> list[Any]:
        return [function(workload, np.arange(workload.topics, dtype=np.int32))]

    everyone = getattr(instance, "subscribers", workload.subscribers)
    require_enough(size, everyone)
    drawn = draw_workloads(workload, everyone, getattr(instance, "gather", here), size, seeds)
    rngs = map(np.random.default_rng, seeds)
    return [shrink(whole, own, rng) for own, rng in zip(drawn, rngs, strict=True)]


def shrink_mcss(whole: Mcss, drawn: Drawn, rng: Rng) -> Mcss:
    """A machine keeps its price for a unit of capacity, and can serve each topic that it could."""
    apart = np.where(
        whole.servable, 0 if whole.workload.required is None else whole.workload.required, 2
    )
    workload, parameters = fold(drawn, rng, apart[drawn.origin]).workload, whole.settings()
    unscaled = Mcss.from_workload(workload, parameters)
    limits, smaller = unscaled.limits, _smaller_machine(unscaled, drawn.share)
    if np.any(smaller > limits.capacity) or np.all(smaller == limits.capacity):
        return unscaled
    price = "vm_price" if "vm_price" in parameters else "vm_cost"
    scaled = {price: plain(parameters[price] * smaller.sum() / limits.capacity.sum())}
    settings = map(limits.units.setting_for, limits.names, smaller)
    return Mcss.from_workload(
        workload, parameters | scaled | dict(zip(limits.names, settings, strict=True))
    )


def _smaller_machine(instance: Mcss, share: float) -> Floats:
    """Every limit shrinks by the same factor."""
    workload, limits = instance.workload, instance.limits
    count = count_selected(workload.topic, greedy_selection(instance), workload.topics)
    load = count @ limits.pair_load + (count > 0) @ limits.host_load
    largest = (limits.host_load + limits.pair_load)[instance.servable].max(axis=0, initial=0)
    needed = np.maximum(load / FEWEST_MACHINES, largest) / np.maximum(limits.capacity, 1e-100)
    smaller = np.maximum(max(share, needed.max()) * (1 - 1e-14) * limits.capacity, largest)
    return np.ceil(smaller) if is_whole(workload.rate) else smaller


def shrink_maxdatarcvd(whole: MaxDataRcvd, drawn: Drawn, rng: Rng) -> MaxDataRcvd:
    """The fleet keeps its share of the full cost, and the spread of its capacities."""
    workload, fleet = fold(drawn, rng).workload, np.sort(whole.capacity)
    count = max(round(drawn.share * len(fleet)), min(len(fleet), FEWEST_MACHINES))
    capacity = fleet[(2 * np.arange(count) + 1) * len(fleet) // max(2 * count, 1)]
    total = fleet.sum() * _ratio(workload.full_cost, whole.workload.full_cost)
    capacity = _like(capacity * _ratio(total, capacity.sum()), workload.rate, fleet)
    if "machines" not in whole.settings():
        return MaxDataRcvd(workload, numbered("m", count), capacity, whole.settings())
    equal = {"machines": count, "capacity": plain(capacity.max(initial=0))}
    timing = {name: value for name, value in whole.parameters.items() if name in TIMING}
    return MaxDataRcvd.from_workload(workload, timing | equal)


def shrink_b3m(whole: B3m, drawn: Drawn, rng: Rng) -> B3m:
    """The budget keeps its share of what all the followed topics cost."""
    folded = fold(drawn, rng)
    workload, parameters = folded.workload, dict[str, Any](whole.parameters)
    cost = workload.rate * workload.audience
    if not whole.normalized:
        cost = whole.cost[folded.origin] * folded.parts
    if not (whole.normalized and isinstance(parameters["budget"], str)):
        budget = whole.budget * _ratio(cost.sum(), whole.cost[whole.workload.audience > 0].sum())
        parameters["budget"] = plain(math.floor(budget) if is_whole(cost) else budget)
    return whole.from_workload(workload, parameters, cost)


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else 1.0


def _like(amounts: Floats, *models: Floats) -> Floats:
    """Whole amounts stay whole, which keeps the sample's arithmetic exact."""
    return np.rint(amounts) if is_whole(*models) else amounts
