"""`lp` for MaxDataRcvd, and the model that a user can add to."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats, totals
from ...core.model import require_room
from ...formulations.maxdatarcvd.arcflow import ArcFlowModel
from ...formulations.maxdatarcvd.compact import CompactModel
from ...formulations.maxdatarcvd.merged import merged_model
from ...formulations.maxdatarcvd.paper import paper_model, paper_size
from ...heuristics.maxdatarcvd.economical import economical_schedule
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ..exact import Stated
from ..linear import can_relax, solve_relaxation
from ..search import Search
from .ilp import begin, choose_model
from .paper import gs
from .stages import Stages


def lp(search: Search[MaxDataRcvd]) -> None:
    """Each topic's pairs in the LP are rounded down and packed, and what room is left is filled."""
    stages, name = Stages(search), search.settings.formulation
    if name == "patterns" and stages.demand.count.any():
        _patterns(begin(search))
    elif (
        served := _served(stages, "merged" if name in ("auto", "patterns") else name)
    ) is not None:
        count = np.minimum(np.floor(served + 1e-6).astype(np.int64), stages.demand.count)
        chunks = economical_schedule(replace(stages.demand, count=count))
        stages.offer(chunks, "rounded LP")
        if len(stages.demand.room):
            stages.complete(chunks, "rounded LP", search.deadline)
    if search.best.plan is None:
        gs(search)


def stated(instance: MaxDataRcvd) -> Stated:
    require_room("paper's", paper_size(instance), "auto")
    model, columns = paper_model(instance, exact=True)
    return Stated(model, columns.read)


def _served(stages: Stages, name: str) -> Floats | None:
    """How many pairs of each topic the LP serves."""
    search, demand, workload = stages.search, stages.demand, stages.search.instance.workload
    kind = {"compact": CompactModel, "arcflow": ArcFlowModel}.get(name)
    size = paper_size(search.instance) if name == "paper" else 4 * workload.topics
    if not can_relax(search, name, choose_model(stages, kind)[1] if kind else size):
        return None
    if name == "paper":
        model, columns = paper_model(search.instance)
        values = solve_relaxation(search, model).values
        return (
            values
            if values is None
            else totals(workload.topic, columns.served(values), workload.topics)
        )
    if kind:
        exact = kind(demand)
        values = solve_relaxation(search, exact.model).values
        return values if values is None else exact.served(values)
    model, topics = merged_model(demand)
    values = solve_relaxation(search, model).values
    return values if values is None else totals(topics, values[: len(topics)], workload.topics)


def _patterns(stages: Stages) -> None:
    from .patterns import PatternStage

    search = stages.search
    if can_relax(search, "patterns", 3 * int(stages.demand.count.sum())):
        stage = PatternStage(stages)
        stage.make_exact()
        if (model := stage.patterns.relaxation(search.deadline.part(0.7))) is not None:
            solve_relaxation(search, model, proves=False)
            stage.patterns.dive(0, search.deadline)
