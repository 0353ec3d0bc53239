"""`auto` for B3M and F-B3M: the stages that fit the instance, for as long as they pay."""

from ...core.model import fits_in_memory
from ...formulations.b3m.models import model_size
from ...problems.b3m.instance import B3m
from ..search import Search
from .paper import start_greedily
from .stages import Stages

_LARGEST_MODEL = 1_000_000


def auto(search: Search[B3m]) -> None:
    greedy = start_greedily(search)
    if search.deadline.expired:
        return
    stages = Stages(search, greedy)
    small = model_size(stages.coverage) <= _LARGEST_MODEL
    finished = stages.share_costs(search.deadline.part(0.5 if small else 0.95))
    search.log.cut_short(not (finished or small))
    stages.tighten(search.deadline)
    stages.bound_spectrally(search.deadline)
    stages.swap(search.while_improving(0.5))
    stages.walk(search.while_improving(0.4))
    stages.solve_core(search.while_improving(0.5))
    stages.tighten(search.deadline)
    size, finishing = model_size(stages.coverage), search.while_improving()
    if size <= _LARGEST_MODEL and fits_in_memory(size) and search.has_time_for(size, finishing):
        stages.solve(stages.build(stages.coverage), finishing)
    if search.settings.timeout_given:
        _keep_searching(search, stages)


def _keep_searching(search: Search[B3m], stages: Stages) -> None:
    while stages.is_hard and not search.deadline.expired:
        if not stages.sets_suffice:
            stages.walk(search.deadline.part(at_most=5))
            stages.reheat(search.deadline)
        stages.swap(search.deadline, patience=20 if stages.sets_suffice else 2)
