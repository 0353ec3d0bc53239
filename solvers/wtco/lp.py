"""`lp` for WTCO, and the model that a user can add to."""

from dataclasses import replace

import numpy as np

from ...core.model import Model, require_room
from ...formulations.wtco.cuts import Cuts
from ...formulations.wtco.flow import FlowModel
from ...formulations.wtco.partitions import first_rows, rows_against_fractions
from ...heuristics.wtco.growth import Growth, Rule
from ...heuristics.wtco.reverse_delete import reverse_delete
from ...problems.wtco.instance import Wtco
from ...problems.wtco.layers import layers_of
from ...problems.wtco.network import Links, ends_of, link_keys
from ..exact import Stated
from ..linear import can_relax, solve_relaxation
from ..search import Search
from .ilp import model_size, useful_links


def lp(search: Search[Wtco]) -> None:
    """Links of a half or more are taken, the greedy adds others, and reverse delete prunes."""
    instance, growth = search.instance, Growth(search.instance)
    name = "flow" if search.settings.formulation == "flow" else "cuts"
    if relaxing := can_relax(search, name, model_size(instance)):
        links = useful_links(instance)
        model = (
            FlowModel(instance.workload, links).model if name == "flow" else _cuts(search, links)
        )
        if (values := solve_relaxation(search, model).values) is not None:
            order = np.argsort(-values[: len(links)], kind="stable")
            growth.take(links.keys[order[values[order] >= 0.5]])
        growth.grow(links, Rule.GREEDY, search.deadline)
    growth.finish()
    overlay = reverse_delete(instance.workload, growth.in_order, search.deadline)
    search.best.offer(overlay, "rounded LP" if relaxing else "quick completion")


def stated(instance: Wtco) -> Stated:
    """It has every link that may be used: an added constraint can call for one without a topic."""
    network, workload, nodes = instance.network, instance.workload, len(instance.network.node_ids)
    links = network.listed
    require_room("flow", model_size(instance) + (nodes**2 if links is None else len(links)), "auto")
    if links is None:
        links = network.links(link_keys(*np.triu_indices(nodes, 1)))
    start = np.pad(workload.start, (0, nodes - instance.nodes), "edge")
    flow = FlowModel(replace(workload, subscriber_ids=network.node_ids, start=start), links)
    return Stated(flow.model, flow.read)


def _cuts(search: Search[Wtco], links: Links) -> Model:
    """Add the partition rows that the solution breaks, until there are none."""
    layers, deadline = layers_of(search.instance.workload, links), search.deadline.part(0.7)
    cuts = Cuts(links, layers, first_rows(layers), np.zeros(len(links)))
    while (relaxed := cuts.relaxed(search.backend, deadline)) is not None:
        search.best.prove(relaxed.bound, "duals of the cuts LP")
        if not len(broken := rows_against_fractions(layers, relaxed.x)):
            break
        cuts = relaxed.with_rows(broken)
    if deadline.ran_out:
        search.log.cut_short()
        search.log.note("the LP has only the rows that were found in time")
    a, b = ends_of(links.keys)
    return cuts.rows.model(links.weight, a=a, b=b)
