"""`ilp` for MCSS: heuristics, the relaxation, its exact packing, and only then the full model."""

import math
from collections.abc import Callable

import numpy as np

from ...bounds.mcss.measures import CostBound, most_machines
from ...core.deadline import Deadline
from ...core.errors import InputError
from ...core.model import fits_in_memory, require_room
from ...formulations.mcss.arcflow import ArcFlowModel
from ...formulations.mcss.choices import Choices
from ...formulations.mcss.compact import CompactModel
from ...formulations.mcss.merged import merged_size
from ...formulations.mcss.paper import paper_model, paper_size
from ...heuristics.mcss.selection import greedy_selection
from ...problems.mcss.checker import check_placement
from ...problems.mcss.instance import Mcss
from ...problems.placement import Placement
from ..exact import note_too_large, solve_paper_model, write_if_asked
from ..search import Search
from .paper import gsp_cbp, pack
from .stages import ExactModel, Stages

_MODELS = {kind.name: kind for kind in (CompactModel, ArcFlowModel)}
_SMALL_FLOW = 60_000
"""Up to this many non-zeros, arc flow's tight LP is worth a model larger than the compact one."""
_FEW, _SEVERAL = 8, 30
"""Patterns pay up to this many topics on a machine: with subscribers undecided, and without."""
_VERY_FEW = 3
"""Up to this many, the holes in the machines make the gap, and only patterns see those."""
_MOST_OPEN = 40_000
_TINY = 2000
"""A compact model of this many non-zeros is solved sooner than the kernels for patterns load."""


def ilp(search: Search[Mcss]) -> None:
    search.log.measure(formulation="none")
    if search.settings.formulation == "paper":
        _paper_ilp(search)
        return
    gsp_cbp(search)
    stages = Stages(search)
    named = _MODELS.get(search.settings.formulation)
    if named is None and not search.best.closed:
        require_room("smallest", merged_size(search.instance, stages.choices), "auto")
    stages.improve(stages.taken, search.deadline.part(0.25))
    if search.settings.formulation == "patterns":
        _patterns_alone(stages)
        return
    if named is not None or search.settings.write_model:
        kind, size = choose_model(stages, stages.choices, named)
        require_room(kind.name, size, "auto")
        if search.settings.write_model or search.has_time_for(size, search.deadline):
            exact = stages.build(kind)
            write_if_asked(search, exact.model)
            if named is not None:
                stages.solve_exactly(exact, search.deadline)
    if named is None:
        try_patterns(stages, search.deadline.part(0.8))
        stages.share_copies(search.deadline.part(0.3))
        stages.anneal(search.deadline.part(0.3))
        close_with_models(stages, math.inf, search.deadline.part)


def holds_few_topics(stages: Stages) -> bool:
    """Whether a machine does, in the best plan, so that patterns are worth pricing."""
    most = _FEW if stages.choices.subscribers else _SEVERAL
    return len(stages.choices.topic) <= _MOST_OPEN and _holds_at_most(stages, most)


def _holds_at_most(stages: Stages, topics: int) -> bool:
    choices, verdict = stages.choices, stages.search.best.verdict
    copies = choices.copies(choices.counts(stages.taken)).sum()
    return verdict is not None and copies <= verdict.metrics["machines"] * topics


def try_patterns(stages: Stages, deadline: Deadline) -> None:
    """Generate columns where a machine holds few topics, unless a model settles it at once."""
    if deadline.expired or not holds_few_topics(stages):
        return
    if CompactModel.size(stages.instance, stages.choices, stages.most_machines) <= _TINY:
        return
    from .patterns import PatternStage, is_manageable  # SciPy is slow to import

    if is_manageable(stages):
        if not _holds_at_most(stages, _VERY_FEW):
            stages.share_copies(deadline.part(0.05))  # far cheaper, and it may close the gap
        if not deadline.expired:
            PatternStage(stages).run(deadline)


def _patterns_alone(stages: Stages) -> None:
    from .patterns import PatternStage

    search, choices = stages.search, stages.choices
    chunks = np.minimum(choices.forced + choices.candidates, choices.per_copy).sum()
    size = merged_size(search.instance, choices) + 3 * int(chunks)
    require_room("patterns", size, "auto")
    if search.settings.write_model or search.has_time_for(size, search.deadline):
        stage = PatternStage(stages)
        stage.run(search.deadline, alone=True)
        if search.settings.write_model:
            stage.write()


def close_with_models(stages: Stages, largest: float, part: Callable[[float], Deadline]) -> None:
    """Try the models of up to `largest` non-zeros in turn, each for `part(share)` of the time."""
    search, choices = stages.search, stages.choices

    def affordable(size: float, deadline: Deadline) -> bool:
        return size <= largest and fits_in_memory(size) and search.has_time_for(size, deadline)

    if search.deadline.expired:
        return
    kind, size = choose_model(stages, choices)
    if choices.subscribers:
        relaxing = part(0.7 if size <= largest and fits_in_memory(size) else 1.0)
        if affordable(merged_size(search.instance, choices), relaxing):
            stages.solve_merged(relaxing)
        if not search.deadline.expired:
            packer, packer_size = choose_model(stages, choices.settled(stages.taken))
            if stages.packing_has_room and affordable(packer_size, packing := part(0.4)):
                stages.pack_exactly(packer, packing)
    if affordable(size, finishing := part(1.0)):
        stages.solve_exactly(stages.build(kind), finishing)
    elif size <= largest and not fits_in_memory(size) and not search.deadline.expired:
        note_too_large(search, kind.name, size)


def choose_model(
    stages: Stages, choices: Choices, named: type[ExactModel] | None = None, most: int | None = None
) -> tuple[type[ExactModel], float]:
    """The exact model to take, and about how many non-zeros it has."""
    size = {
        kind: kind.size(stages.instance, choices, most or stages.most_machines)
        for kind in ([named] if named else _MODELS.values())
    }
    if named is None:
        flows = size[ArcFlowModel] <= max(size[CompactModel], _SMALL_FLOW)
        named = ArcFlowModel if flows else CompactModel
    if size[named] == math.inf:
        raise InputError(
            "the arcflow model needs one limit, rates with a common unit, and a capacity of at "
            "most some thousand such units. Use --formulation compact"
        )
    return named, size[named]


def first_plan_and_fleet(instance: Mcss) -> tuple[Placement, int]:
    """A model needs a number of machines, which the cost of a heuristic plan limits."""
    plan = pack(instance, greedy_selection(instance), "e")
    pairs = np.where(instance.servable, instance.workload.audience, 0)
    cost = check_placement(instance, plan).objective
    return plan, most_machines(instance, pairs, CostBound(0, 0.0, 0.0), cost)


def _paper_ilp(search: Search[Mcss]) -> None:
    instance = search.instance
    fallback, machines = first_plan_and_fleet(instance)
    size = paper_size(instance, machines)
    solve_paper_model(search, size, lambda: paper_model(instance, machines), lambda: fallback)
