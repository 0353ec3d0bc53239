"""MaxDataRcvd: a topic's subscribers are all alike, so Spark merges them into a count."""

from functools import partial

from ....formulations.maxdatarcvd.compact import CompactModel
from ....heuristics.maxdatarcvd.core import draw_core
from ....heuristics.maxdatarcvd.neighbourhoods import Fleet
from ....problems.maxdatarcvd.instance import MaxDataRcvd
from ...maxdatarcvd.ilp import begin
from ...search import Search
from ..instance import ShardedMaxDataRcvd
from ..maxdatarcvd import on_counts
from .cores import Cores


def coreset(search: Search[ShardedMaxDataRcvd], size: int, rounds: int) -> None:
    on_counts(search, partial(_improve, Cores(search, size, rounds)))


def _improve(cores: Cores, search: Search[MaxDataRcvd]) -> None:
    stages, cores.search = begin(search), search
    stages.merge()
    for _ in cores.rounds():
        core = draw_core(Fleet(stages.demand, stages.chunks(), cores.rng), cores.size)
        compact, before = CompactModel(core.demand), search.best.objective
        values = cores.solve(compact.model, len(core.topics), compact.write(core.start))
        if values is not None:
            stages.offer(core.lift(compact.read(values)), "core")
        if search.best.objective != before:
            cores.improved()
