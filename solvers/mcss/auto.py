"""`auto` for MCSS: the stages of `ilp` that fit the instance, for as long as they pay."""

from ...problems.mcss.instance import Mcss
from ..search import Search
from .ilp import close_with_models
from .paper import gsp_cbp, gsp_ffbp, rsp_cbp, rsp_ffbp
from .stages import Stages

_LARGEST_MODEL = 1_500_000
_FEW_PAIRS = 1_000_000


def auto(search: Search[Mcss]) -> None:
    gsp_cbp(search)
    small = search.instance.workload.pairs <= _FEW_PAIRS
    if small:
        _other_heuristics(search)
    stages = Stages(search)
    stages.improve(stages.taken, search.deadline.part(0.25))
    stages.share_copies(search.while_improving())
    stages.anneal(search.deadline.part(0.8))
    if not small:
        _other_heuristics(search)
    close_with_models(stages, _LARGEST_MODEL, search.while_improving)


def _other_heuristics(search: Search[Mcss]) -> None:
    for heuristic in (gsp_ffbp, rsp_cbp, rsp_ffbp):
        if not search.deadline.expired:
            heuristic(search)
