"""MaxDataRcvd: a topic's subscribers are all alike, so Spark merges them into a count."""

from functools import partial

import numpy as np

from ....core.arrays import Floats
from ....formulations.maxdatarcvd.compact import CompactModel
from ....heuristics.cores import Core
from ....heuristics.maxdatarcvd.core import draw_core
from ....heuristics.maxdatarcvd.neighbourhoods import Fleet
from ....problems.maxdatarcvd.instance import MaxDataRcvd
from ...cores import Cores
from ...maxdatarcvd.ilp import begin
from ...search import Search
from ..instance import ShardedMaxDataRcvd
from ..maxdatarcvd import on_counts


def coreset(search: Search[ShardedMaxDataRcvd], size: int, rounds: int) -> None:
    on_counts(search, partial(_improve, Cores(search, size, rounds)))


def _improve(cores: Cores, search: Search[MaxDataRcvd]) -> None:
    stages, cores.search = begin(search), search
    stages.merge()

    def draw(size: int, _: int, rng: np.random.Generator) -> list[Core]:
        """One at a time, since all machines compete for the subscribers that are left."""
        core = draw_core(Fleet(stages.demand, stages.chunks(), rng), size)
        compact = CompactModel(core.demand)

        def adopt(values: Floats) -> bool:
            before = search.best.objective
            stages.offer(core.lift(compact.read(values)), "core")
            return search.best.objective != before

        start = compact.write(core.start)
        return [] if start is None else [Core(compact.model, start, len(core.topics), adopt)]

    cores.improve(draw)
