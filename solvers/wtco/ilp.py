"""`ilp` for WTCO."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ...bounds.wtco.stars import star_rows
from ...core.arrays import Flags, Floats
from ...core.deadline import Deadline, clock
from ...core.model import require_room
from ...formulations.wtco.branching import Tree
from ...formulations.wtco.cuts import Cuts
from ...formulations.wtco.flow import NONZEROS_PER_EDGE, FlowModel
from ...formulations.wtco.paper import paper_rows
from ...formulations.wtco.partitions import (
    MOST_MEMBERS,
    first_rows,
    rows_against,
    rows_against_fractions,
)
from ...formulations.wtco.rows import Rows
from ...heuristics.wtco.growth import Growth
from ...heuristics.wtco.regions import mended
from ...problems.wtco.candidates import candidate_count, candidates, meetings
from ...problems.wtco.instance import Wtco
from ...problems.wtco.layers import layers_of, shared_topics
from ...problems.wtco.network import Links
from ..exact import write_if_asked
from ..search import Search
from .stages import Stages

_COOLINGS, _EFFORT, _HOT = 4, 400, 0.35
_MOST_TO_BRANCH = 5000
"""Links. With more, the dense inverse of a basis is slower than the backend's sparse one."""
_TINY = 400 * NONZEROS_PER_EDGE
"""The backend solves a model of this size sooner than the kernels of our own search load."""
_PATIENCE = 0.3
"""After an invalid solution, a round goes on for this share of its time, to collect more."""


def ilp(search: Search[Wtco]) -> None:
    instance, formulation = search.instance, search.settings.formulation
    search.log.measure(formulation="none")
    size = model_size(instance)
    require_room("cuts" if formulation == "auto" else formulation, size, "auto")
    if search.settings.write_model:
        write_if_asked(search, FlowModel(instance.workload, useful_links(instance)).model)
    if formulation == "paper":
        _solve_paper_model(search, size)
        return
    stages = Stages(search)
    if formulation == "auto" and closes_at_once(stages):
        return
    stages.begin(steps=150)
    if formulation == "flow":
        _improve(stages, search.deadline.part(0.3))
        _solve_flow_model(search, size)
    else:
        prove(stages, search.deadline)


def closes_at_once(stages: Stages) -> bool:
    """Whether the instance is tiny, and the backend has closed its gap in half of the time."""
    search, early = stages.search, stages.search.deadline.part(0.5)
    if model_size(search.instance) > _TINY or search.settings.certificate:
        return False
    stages.begin_greedily()
    _solve_cuts_model(search, _relaxation(search, _first_cuts(stages, early), early), early)
    return search.best.closed


def prove(stages: Stages, deadline: Deadline) -> None:
    """From a very good plan: our own branch and cut where it suits, and else the backend's."""
    search = stages.search
    _improve(stages, deadline.part(0.3))
    if not search.has_time_for(model_size(search.instance), deadline):
        return
    cuts = _first_cuts(stages, deadline.part(0.1))
    largest = search.instance.workload.audience.max(initial=0)
    suits = len(cuts.links) <= _MOST_TO_BRANCH and largest <= MOST_MEMBERS
    if search.settings.formulation == "auto" and suits:
        _branch_and_cut(stages, cuts, deadline)
    cuts = _relaxation(search, cuts, deadline.part(0.6))
    if not deadline.expired:
        cuts = cuts.for_branching(_taken(search, cuts.links), stages.rng, deadline.part(0.1))
        _solve_cuts_model(search, cuts, deadline)


def _solve_cuts_model(search: Search[Wtco], cuts: Cuts, deadline: Deadline) -> None:
    broken_by = partial(rows_against, cuts.layers)
    _solve_in_rounds(search, "cuts", cuts.links, cuts.rows, broken_by, deadline)


def model_size(instance: Wtco) -> float:
    """The non-zeros of a model, from above."""
    workload = instance.workload
    most_shared = np.diff(workload.start).max(initial=0)
    edges = min(meetings(workload.audience), candidate_count(instance) * most_shared)
    return NONZEROS_PER_EDGE * edges


def useful_links(instance: Wtco) -> Links:
    links = candidates(instance, Deadline())
    assert links is not None
    return links[shared_topics(instance.workload, links.keys) > 0]


def _taken(search: Search[Wtco], links: Links) -> Flags:
    return np.isin(links.keys, search.best.plan)


def _improve(stages: Stages, deadline: Deadline) -> None:
    coolings = partial(stages.anneal, _EFFORT, _HOT, _COOLINGS)
    stages.parallel.run([partial(stages.tighten, 500), coolings], deadline)


def _first_cuts(stages: Stages, deadline: Deadline) -> Cuts:
    search, workload = stages.search, stages.instance.workload
    links = useful_links(stages.instance)
    layers = layers_of(workload, links)
    cuts = Cuts(links, layers, first_rows(layers), np.zeros(len(links)))
    cuts = cuts.narrowed(_taken(search, links))
    if stages.shares is not None and stages.shares.with_stars:
        costs = stages.shares.star_costs(cuts.links)
        cuts = cuts.with_rows(star_rows(workload, cuts.links.keys, costs, deadline))
    return cuts


def _branch_and_cut(stages: Stages, cuts: Cuts, deadline: Deadline) -> None:
    search, parallel, name = stages.search, stages.parallel, "branch and cut"

    def cutoff() -> float:
        """A bound that closes the gap. With a step, it is just above the next lower objective."""
        best, step = search.best.objective or 0.0, search.instance.objective_step or 0.0
        above_next = max(best - step * (1 - 1e-3), math.nextafter(best - step, math.inf))
        return min(best - best * search.backend_gap * (1 - 1e-6), above_next)

    def proven(bound: float) -> None:
        """The tree's bounds have had their margin, so a whole objective needs no second one."""
        step = search.instance.objective_step if search.instance.whole_objective else None
        parallel.prove(math.ceil(bound / step) * step if step else bound, name)

    search.log.measure(formulation=name)
    search.log.say(f"{name}: {len(cuts.links):,} links")
    tree = Tree(cuts, cutoff, lambda taken: parallel.offer(cuts.links.keys[taken], name), proven)
    tree.search(parallel.run, deadline)


def _relaxation(search: Search[Wtco], cuts: Cuts, deadline: Deadline) -> Cuts:
    """Add the partition rows that the solution breaks, until there are none."""
    while not deadline.expired and (relaxed := cuts.relaxed(search.backend, deadline)) is not None:
        search.log.measure(formulation="cuts")
        search.best.prove(relaxed.bound, "relaxation of the cuts model")
        cuts = relaxed.narrowed(_taken(search, relaxed.links))
        if not len(broken := rows_against_fractions(cuts.layers, cuts.x)):
            break
        cuts = cuts.with_rows(broken)
    return cuts


def _solve_in_rounds(
    search: Search[Wtco],
    name: str,
    links: Links,
    rows: Rows,
    broken_by: Callable[[Flags], Rows],
    deadline: Deadline,
) -> None:
    """Solve with the rows that are known, and again with those that its solutions broke."""
    found = [rows]
    began = give_up = 0.0

    def use(values: Floats) -> None:
        nonlocal give_up
        taken = values > 0.5
        if len(broken := broken_by(taken)):
            found.append(broken)
            give_up = min(give_up, clock() + max(1.0, _PATIENCE * (clock() - began)))
            taken = mended(search.instance, links, taken)
        search.best.offer(links.keys[taken], f"{name} model" + (", mended" if len(broken) else ""))

    known = 0
    while known < len(found) and not deadline.expired:
        known, began, give_up = len(found), clock(), math.inf
        start = None if name == "paper" else _taken(search, links).astype(np.float64)
        model = replace(Rows.joined(found).distinct().model(links.weight), proving=name != "paper")
        round_ends = Deadline(None, deadline, lambda: clock() > give_up)  # noqa: B023
        search.run_model(name, model, round_ends, use, start)


def _solve_flow_model(search: Search[Wtco], size: float) -> None:
    if search.has_time_for(size, search.deadline):
        links = useful_links(search.instance)
        flow = FlowModel(search.instance.workload, links)
        start = flow.write(_taken(search, links))

        def use(values: Floats) -> None:
            search.best.offer(flow.read(values), "flow model")

        search.run_model("flow", flow.model, search.deadline, use, start)


def _solve_paper_model(search: Search[Wtco], size: float) -> None:
    """Alone, for comparison: no start, and no link fixed."""
    instance = search.instance
    if instance.joins and search.has_time_for(size, search.deadline):
        links = useful_links(instance)
        broken_by = partial(paper_rows, layers_of(instance.workload, links))
        first = broken_by(np.zeros(len(links), np.bool_))
        _solve_in_rounds(search, "paper", links, first, broken_by, search.deadline)
    if search.best.plan is None:
        growth = Growth(instance)
        growth.finish()
        search.best.offer(growth.overlay, "first members")
        if instance.joins:
            search.log.note("the paper's model gave no plan, so this one disregards weight")
