"""`auto` for WTCO."""

from functools import partial

from ...problems.wtco.candidates import meetings
from ...problems.wtco.instance import Wtco
from ..search import Search
from .ilp import closes_at_once, prove
from .stages import HOT, Stages

_MOST_EDGES_TO_PROVE = 4000
_EFFORT = 3000
"""The moves for each link in the first cooling. Each further one has twice as many."""
_CHAINS = 2
_STARS_SHARE = 0.08
_PATIENCE = 2


def auto(search: Search[Wtco]) -> None:
    stages, deadline = Stages(search), search.deadline
    if search.can_try_model_first and closes_at_once(stages):
        return
    small = meetings(search.instance.workload.audience) <= _MOST_EDGES_TO_PROVE
    stages.begin(steps=100 if small else min(150 + search.instance.nodes // 2, 600))
    if small:
        prove(stages, search.while_improving())
    effort, idle = _EFFORT, 0
    searching = deadline.part(1 - _STARS_SHARE if stages.affords_stars else 1.0)
    while idle < _PATIENCE and not searching.expired:
        before = search.best.objective
        stages.anneal(effort, HOT, _CHAINS, searching)
        effort, idle = 2 * effort, 0 if search.best.objective != before else idle + 1
    search.log.cut_short(searching.expired)
    tasks = [partial(stages.tighten, 1000), partial(stages.anneal, _EFFORT / 4, HOT / 2, 1)]
    stages.parallel.run(tasks, deadline)
