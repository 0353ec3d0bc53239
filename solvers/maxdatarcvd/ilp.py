"""`auto` and `ilp` for MaxDataRcvd: the merged knapsack and its packing, and only then a model."""

import math
from collections.abc import Callable

from ...core.deadline import Deadline
from ...core.errors import InputError
from ...core.model import fits_in_memory, require_room
from ...formulations.maxdatarcvd.arcflow import ArcFlowModel
from ...formulations.maxdatarcvd.compact import CompactModel
from ...formulations.maxdatarcvd.paper import paper_model, paper_size
from ...heuristics.maxdatarcvd.greedy import greedy_schedule
from ...heuristics.spread import spread
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ..exact import note_too_large, solve_paper_model, write_if_asked
from ..search import Search
from .paper import both_heuristics
from .priced_flow import solve_flow
from .stages import Stages

ExactModel = ArcFlowModel | CompactModel

_MODELS = {kind.name: kind for kind in (CompactModel, ArcFlowModel)}
_SMALL_FLOW = 200_000
"""Up to this many non-zeros, arc flow's tight LP is worth a model larger than the compact one."""
_LARGEST_MODEL = 500_000
_QUICK_MODEL = {ArcFlowModel: 30_000, CompactModel: 1000}
"""A model of this many non-zeros is solved too soon for patterns to come before it."""
_FIRST_MOVES = 100
_NONZEROS_PER_MOVE = {ArcFlowModel: 200, CompactModel: 1}
"""Repacking comes first, for about as long as the model would take to do as well."""


def auto(search: Search[MaxDataRcvd]) -> None:
    """The stages of `ilp` that fit the instance, for as long as they pay."""
    close_gap(begin(search), _LARGEST_MODEL, search.while_wide_or_improving)


def ilp(search: Search[MaxDataRcvd]) -> None:
    search.log.measure(formulation="none")
    if search.settings.formulation == "paper":
        _paper_ilp(search)
        return
    stages, named = begin(search), _MODELS.get(search.settings.formulation)
    if search.settings.formulation == "patterns" and stages.demand.count.any():
        _patterns_alone(stages)
        return
    if named or search.settings.write_model or not (search.best.closed or stages.can_merge):
        kind, size = choose_model(stages, named)
        require_room(kind.name, size, "auto")
        if search.settings.write_model or (named and search.has_time_for(size, search.deadline)):
            exact = kind(stages.demand)
            write_if_asked(search, exact.model)
            if named:
                _solve(stages, exact, search.deadline)
    if not named:
        close_gap(stages, math.inf, search.deadline.part)


def begin(search: Search[MaxDataRcvd]) -> Stages:
    """The quick bounds and the quick plans."""
    search.bound_quickly()
    stages = Stages(search)
    stages.pack_economically()
    both_heuristics(search)
    return stages


def close_gap(stages: Stages, largest: float, part: Callable[[float], Deadline]) -> None:
    """Run the stages, with models of up to `largest` non-zeros, each for `part(share)`."""
    search = stages.search
    stages.merge()
    patterns_first = len(stages.demand.room) > _FIRST_MOVES and _patterns_are_quicker(stages)
    if patterns_first:
        _generate_patterns(stages, part(0.8))
    stages.repack(min(_FIRST_MOVES, int(stages.demand.count.sum()) // 2), part(0.4), afresh=True)
    if search.deadline.expired:
        return
    kind, size = choose_model(stages)
    affordable = size <= largest and fits_in_memory(size)
    moves = size / _NONZEROS_PER_MOVE[kind] if affordable else math.inf
    hard = size > _SMALL_FLOW or (kind is CompactModel and moves > _FIRST_MOVES)
    if not patterns_first and (hard or _patterns_are_quicker(stages)):
        if not stages.has_short_patterns:
            stages.repack(moves, part(0.1))
        _generate_patterns(stages, part(0.6))
    stages.repack(moves - _FIRST_MOVES, part(0.7 if affordable else 1.0))
    if affordable and search.has_time_for(size, finishing := part(1.0)):
        _solve(stages, kind(stages.demand), finishing)
    elif size <= largest and not affordable and not search.best.closed:
        note_too_large(search, kind.name, size)


def _patterns_are_quicker(stages: Stages) -> bool:
    """Where a machine holds few topics, merging is far off and the pattern LP is cheap."""
    if stages.search.deadline.expired or not stages.has_short_patterns:
        return False
    kind, size = choose_model(stages)
    return size > _QUICK_MODEL[kind]


def _generate_patterns(stages: Stages, deadline: Deadline) -> None:
    if stages.can_merge and not deadline.expired:
        from .patterns import PatternStage  # SciPy is slow to import

        PatternStage(stages).run(deadline)


def _patterns_alone(stages: Stages) -> None:
    from .patterns import PatternStage

    search, size = stages.search, 3 * int(stages.demand.count.sum())
    require_room("patterns", size, "auto")
    if search.settings.write_model or search.has_time_for(size, search.deadline):
        stage = PatternStage(stages)
        stage.run(search.deadline, alone=True)
        if search.settings.write_model:
            stage.write()


def choose_model(
    stages: Stages, named: type[ExactModel] | None = None
) -> tuple[type[ExactModel], float]:
    """The exact model to take, and about how many non-zeros it has."""
    size = {kind: kind.size(stages.demand) for kind in ([named] if named else _MODELS.values())}
    if named is None:
        flows = size[ArcFlowModel] <= max(size[CompactModel], _SMALL_FLOW)
        named = ArcFlowModel if flows else CompactModel
    if size[named] == math.inf:
        raise InputError(
            "the arcflow model needs rates with a common unit, and capacities of at most some "
            "thousand such units. Use --formulation compact"
        )
    return named, size[named]


def _solve(stages: Stages, exact: ExactModel, deadline: Deadline) -> None:
    if isinstance(exact, ArcFlowModel):
        solve_flow(stages, exact, deadline)
    else:
        stages.solve_compact(exact, deadline)


def _paper_ilp(search: Search[MaxDataRcvd]) -> None:
    instance = search.instance
    solve_paper_model(
        search,
        paper_size(instance),
        lambda: paper_model(instance),
        lambda: spread(instance.workload, greedy_schedule(instance.demand)),
    )
