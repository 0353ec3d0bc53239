"""`auto` for subscriber assignment: ever longer price searches, and a proof if one is near."""

from ...problems.sa.instance import Sa
from ..search import Search
from .ilp import SMALL_MODEL, TINY_MODEL, close_if_within
from .stages import Stages

_SWEEPS = (500, 1500, 4500, 13_500)
_WORTHWHILE = 0.003
_HANDFUL, _FEW = 50, 20_000


def auto(search: Search[Sa]) -> None:
    stages, few = Stages(search), len(search.instance.interests) <= _FEW
    if search.can_try_model_first and len(search.instance.interests) <= _HANDFUL:
        close_if_within(TINY_MODEL, stages, 0.5)
    if few:
        stages.baselines()
    stages.grow_and_prune(0.2)
    stages.search_prices(12, 0.3)
    refined = stages.refine_bound(search.deadline.part(0.05))
    for run, sweeps in enumerate(_SWEEPS):
        search.log.unfinished = False  # a stage that used up its share has left time for this run
        saved, hurried = stages.search_prices(sweeps), search.log.unfinished
        if run == 0:
            close_if_within(SMALL_MODEL, stages, 0.7)
        if hurried or search.deadline.expired or (run > 0 and saved < _WORTHWHILE):
            break
    if not few:
        stages.baselines()
    if not (refined or search.log.unfinished):
        stages.refine_bound(search.deadline)
