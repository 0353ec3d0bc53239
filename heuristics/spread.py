"""From counts per topic and machine to a machine for each pair."""

import numpy as np
from numba import njit

from ..core.arrays import Flags, Indices, Ints
from ..core.kernels import STRIDE, flagged, prefetch
from ..problems.placement import UNSERVED, Chunks, Placement
from ..problems.workload import Workload


def spread(workload: Workload, chunks: Chunks, selected: Flags | None = None) -> Placement:
    """Deal each topic's pairs, in order, to its chunks, in order.

    Only the `selected` pairs are dealt (by default all); those left over go unserved.
    """
    if selected is None:
        selected = np.ones(workload.pairs, np.bool_)
    columns = (chunks.topic, chunks.machine, chunks.count)
    return Placement(_deal(workload.topic, selected, workload.topics, *columns))


@njit(cache=True)
def _deal(
    pair_topic: Indices, selected: Flags, topics: int, topic: Ints, machine: Ints, count: Ints
) -> Indices:
    """Each topic's chunks are a linked list; `current` has the head's machine and pairs left."""
    head = np.full(topics, -1, np.int32)
    following = np.empty(len(topic), np.int32)
    current = np.zeros((topics, 2), np.int32)
    current[:, 0] = UNSERVED
    for chunk in range(len(topic) - 1, -1, -1):
        if count[chunk] > 0:
            t = topic[chunk]
            following[chunk], head[t] = head[t], chunk
            current[t, 0], current[t, 1] = machine[chunk], count[chunk]
    placed = np.full(len(pair_topic), UNSERVED, np.int32)
    for first in range(0, len(pair_topic), STRIDE):
        pairs = flagged(selected, first)
        for pair in pairs:
            prefetch(current, 2 * np.int64(pair_topic[pair]))
        for pair in pairs:
            t = pair_topic[pair]
            placed[pair] = current[t, 0]
            current[t, 1] -= 1
            if current[t, 1] == 0 and head[t] >= 0:
                head[t] = chunk = following[head[t]]
                current[t, 0] = machine[chunk] if chunk >= 0 else UNSERVED
                current[t, 1] = count[chunk] if chunk >= 0 else 0
    return placed


@njit(cache=True)
def as_rows(chunks: list[tuple[int, int, int]]) -> Ints:
    """A kernel's list of (topic, machine, count), as the array that `Chunks.from_rows` takes."""
    rows = np.empty((len(chunks), 3), np.int64)
    for row, (topic, machine, count) in enumerate(chunks):
        rows[row, 0], rows[row, 1], rows[row, 2] = topic, machine, count
    return rows
