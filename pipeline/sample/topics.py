"""Scale models of the problems with topics: the folded workload, and limits as tight as before.

Each function takes `drawn`, the instance with the sampled subscribers alone, and their `share` of
all subscribers. `audience` is that of its topics in the whole instance.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.arrow import numbered
from ...core.numbers import is_whole, plain
from ...heuristics.mcss.selection import count_selected, greedy_selection
from ...problems.b3m.instance import B3m
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.mcss.instance import Mcss
from ...problems.workload import Workload
from ...problems.wtco.instance import Wtco
from .folding import fold

FEWEST_MACHINES = 8
"""A fleet shrinks to this many, so that packing still matters. Then its machines shrink."""

Rng = np.random.Generator


def shrink_mcss(drawn: Mcss, share: float, audience: Ints, rng: Rng) -> Mcss:
    """A machine keeps its price for a unit of capacity, and can serve each topic that it could."""
    folded = fold(drawn.workload, audience, ~drawn.servable & (drawn.workload.rate > 0), rng)
    workload, capacity = folded.workload, drawn.parameters["capacity"]
    unscaled = Mcss.from_workload(workload, drawn.parameters)
    count = count_selected(workload.topic, greedy_selection(unscaled), workload.topics)
    load = float(workload.rate @ (count + (count > 0)))
    largest = float(workload.rate[unscaled.servable].max(initial=0))
    smaller = max(share * capacity, load / FEWEST_MACHINES, 2 * largest)
    smaller = plain(math.ceil(smaller) if is_whole(workload.rate) else smaller)
    if smaller >= capacity:
        return unscaled
    price = plain(drawn.parameters["vm_cost"] * smaller / capacity)
    return Mcss.from_workload(workload, drawn.parameters | {"capacity": smaller, "vm_cost": price})


def shrink_maxdatarcvd(drawn: MaxDataRcvd, share: float, audience: Ints, rng: Rng) -> MaxDataRcvd:
    """The fleet keeps its share of the full cost, and the spread of its capacities."""
    workload, fleet = _folded(drawn.workload, audience, rng), np.sort(drawn.capacity)
    count = max(round(share * len(fleet)), min(len(fleet), FEWEST_MACHINES))
    capacity = fleet[(2 * np.arange(count) + 1) * len(fleet) // max(2 * count, 1)]
    total = fleet.sum() * _ratio(workload.full_cost, float(drawn.workload.rate @ audience))
    capacity = _like(capacity * _ratio(total, capacity.sum()), workload.rate)
    if "machines" not in drawn.parameters:
        return MaxDataRcvd(workload, numbered("m", count), capacity, drawn.parameters)
    equal = {"machines": count, "capacity": plain(capacity.max(initial=0))}
    return MaxDataRcvd.from_workload(workload, drawn.parameters | equal)


def shrink_b3m(drawn: B3m, share: float, audience: Ints, rng: Rng) -> B3m:
    """The budget keeps its share of what all the followed topics cost."""
    folded = fold(drawn.workload, audience, np.zeros(len(audience), np.bool_), rng)
    workload, parameters = folded.workload, dict[str, Any](drawn.parameters)
    if drawn.normalized:
        cost, before = workload.rate * workload.audience, drawn.workload.rate * audience
    else:
        cost, before = drawn.cost[folded.origin] * folded.parts, drawn.cost[audience > 0]
    if not (drawn.normalized and isinstance(parameters["budget"], str)):
        budget = drawn.budget * _ratio(cost.sum(), before.sum())
        parameters["budget"] = plain(math.floor(budget) if is_whole(cost) else budget)
    return drawn.from_workload(workload, parameters, cost)


def shrink_wtco(drawn: Wtco, share: float, audience: Ints, rng: Rng) -> Wtco:
    return replace(drawn, workload=_folded(drawn.workload, audience, rng))


def _folded(workload: Workload, audience: Ints, rng: Rng) -> Workload:
    return fold(workload, audience, np.zeros(len(audience), np.bool_), rng).workload


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else 1.0


def _like(capacity: Floats, rate: Floats) -> Floats:
    return np.rint(capacity) if is_whole(rate) else capacity
