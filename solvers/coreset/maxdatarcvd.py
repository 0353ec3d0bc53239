"""MaxDataRcvd: a topic's subscribers are all alike, so Spark merges them into a count."""

from functools import partial

from ...formulations.maxdatarcvd.compact import CompactModel
from ...heuristics.maxdatarcvd.core import draw_core
from ...heuristics.maxdatarcvd.neighbourhoods import Fleet
from ...pipeline.engine.instance import ShardedMaxDataRcvd
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ..maxdatarcvd.ilp import begin
from ..search import Search
from ..spark.maxdatarcvd import on_counts
from .cores import Cores


def coreset(search: Search[ShardedMaxDataRcvd], size: int, rounds: int) -> None:
    on_counts(search, partial(_improve, Cores(search, size, rounds)))


def _improve(cores: Cores, search: Search[MaxDataRcvd]) -> None:
    stages = begin(search)
    stages.merge()
    for _ in cores.rounds():
        core = draw_core(Fleet(stages.demand, stages.chunks(), cores.rng), cores.size)
        compact, before = CompactModel(core.demand), search.objective
        values = cores.solve(compact.model, len(core.topics), compact.write(core.start))
        if values is not None:
            stages.offer(core.lift(compact.read(values)), "core")
        if search.objective != before:
            cores.improved()
