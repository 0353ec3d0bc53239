"""The methods find counts of pairs on machines. This is the way between those and a plan."""

import numpy as np

from ...heuristics.spread import spread
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.placement import Chunks, chunks_of
from ...problems.workload import pair_keys
from ..search import Search


class Counted(MaxDataRcvd):
    """An instance whose workload has audiences and no pairs. Its plans are the counts."""


def offer_chunks(search: Search[MaxDataRcvd], chunks: Chunks, source: str) -> None:
    """A topic's chunks get its pairs in turn, for as long as it has any."""
    instance = search.instance
    if not isinstance(instance, Counted):
        search.best.offer(spread(instance.workload, chunks), source)
        return
    chunks, before = chunks.stretches()
    count = np.minimum(chunks.count, instance.workload.audience[chunks.topic] - before)
    keys = pair_keys(chunks.topic, chunks.machine)
    search.best.offer(Chunks.merged(keys[count > 0], count[count > 0]), source)


def best_chunks(search: Search[MaxDataRcvd]) -> Chunks:
    counted = isinstance(search.instance, Counted)
    return search.best.plan if counted else chunks_of(search.instance.workload, search.best.plan)
