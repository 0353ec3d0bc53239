"""Scale models of the problems with topics: the folded workload, and limits as tight as before.

Of the `whole` instance's workload, these read the topics alone.
"""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats
from ...core.arrow import compute, from_numpy, numbered
from ...core.errors import InputError
from ...core.numbers import is_whole, plain
from ...heuristics.mcss.selection import count_selected, greedy_selection
from ...instances.memory import from_tables
from ...problems.b3m.instance import B3m
from ...problems.base import Instance
from ...problems.ids import positions
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.mcss.instance import Mcss
from ...problems.units import TIMING
from ...problems.wtco.instance import Wtco
from ...problems.wtco.network import Links, Network, ends_of, link_keys
from .draw import Drawn
from .folding import fold

FEWEST_MACHINES = 8
"""A fleet shrinks to this many, so that packing still matters. Then its machines shrink."""

Rng = np.random.Generator


def shrink_mcss(whole: Mcss, drawn: Drawn, rng: Rng) -> Mcss:
    """A machine keeps its price for a unit of capacity, and can serve each topic that it could."""
    if whole.vms:
        raise InputError("a sample needs one machine type, and not --vm best")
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


def shrink_wtco(whole: Wtco, drawn: Drawn, rng: Rng) -> Instance[Any]:
    """The drawn nodes keep their places, and the links among themselves."""
    network = _among(whole.network, drawn.workload.subscriber_ids)
    tables = Wtco(fold(drawn, rng).workload, network).tables()
    return from_tables("wtco", **tables, **whole.parameters)  # numbers topics as loading would


def _among(network: Network, ids: pa.Array) -> Network:
    node = positions(pa.chunked_array([ids]), network.node_ids)
    listed = sites = site_ids = None
    if network.listed is not None:
        number = np.full(len(network.node_ids), -1)
        number[node] = np.arange(len(node))
        a, b = (number[end] for end in ends_of(network.listed.keys))
        listed = Links(link_keys(a, b), network.listed.weight)[(a >= 0) & (b >= 0)]
        listed = listed[np.argsort(listed.keys)]
    if network.sites is not None:
        used, sites = np.unique(network.sites[node], return_inverse=True)
        sites, site_ids = sites.astype(np.int32), compute.take(network.site_ids, from_numpy(used))
    points = None if network.points is None else network.points[node]
    return Network(ids, listed, points, sites, site_ids)


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else 1.0


def _like(amounts: Floats, *models: Floats) -> Floats:
    """Whole amounts stay whole, which keeps the sample's arithmetic exact."""
    return np.rint(amounts) if is_whole(*models) else amounts
