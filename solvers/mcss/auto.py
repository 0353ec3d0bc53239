"""`auto` for MCSS: the stages of `ilp` that fit the instance, for as long as they pay."""

import numpy as np

from ...core.machine import memory_bytes
from ...formulations.mcss.choices import OPEN, Choices, classify
from ...formulations.mcss.thinning import Thinned, set_aside, thinned
from ...problems.mcss.instance import Mcss
from ..search import Search
from .ilp import close_with_models, try_patterns
from .paper import gsp_cbp, gsp_ffbp, rsp_cbp, rsp_ffbp
from .stages import Stages

_LARGEST_MODEL = 1_500_000
_FEW_PAIRS = 1_000_000
_MANY_CHOICES = 15_000_000
_BYTES_PER_CHOICE, _BYTES_PER_PAIR = 60, 20


def auto(search: Search[Mcss]) -> None:
    gsp_cbp(search)
    small = search.instance.workload.pairs <= _FEW_PAIRS
    if small:
        _other_heuristics(search)
    if (choices := _choices(search)) is None:
        return
    stages = Stages(search, choices)
    stages.improve(stages.taken, search.deadline.part(0.25))
    if not isinstance(choices, Thinned):
        try_patterns(stages, search.while_wide_or_improving(0.8))
    stages.share_copies(search.while_improving())
    stages.anneal(search.deadline.part(0.8))
    if not small:
        _other_heuristics(search)
    if not isinstance(choices, Thinned):
        stages.solve_cores(search.deadline.part(0.85))
        close_with_models(stages, _LARGEST_MODEL, search.while_wide_or_improving)


def _choices(search: Search[Mcss]) -> Choices | None:
    """Thinned where they are many. None where there is no time or memory for that many."""
    instance, pairs = search.instance, search.instance.workload.pairs
    if pairs > _MANY_CHOICES and search.deadline.expired:
        return None
    classes = classify(instance)
    if np.count_nonzero(classes.state == OPEN) <= _MANY_CHOICES:
        return classes.choices(instance)
    aside = set_aside(instance, classes, search.deadline)
    if search.deadline.expired:
        return None
    left = np.count_nonzero(classes.state == OPEN)
    if left * _BYTES_PER_CHOICE + pairs * _BYTES_PER_PAIR > memory_bytes():
        search.log.note(
            f"the search was left out: {left:,} open pairs are too many for this machine's memory. "
            "Use --engine spark"
        )
        return None
    return thinned(instance, classes, aside)


def _other_heuristics(search: Search[Mcss]) -> None:
    for heuristic in (gsp_ffbp, rsp_cbp, rsp_ffbp):
        if not search.deadline.expired:
            heuristic(search)
