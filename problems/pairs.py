"""From the rows of a subscriptions table to CSR arrays, a batch of rows at a time.

Rows that are grouped by subscriber take 4 bytes each, and rows in any other order up to 16.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import njit

from ..core.arrays import Indices, Ints, offsets
from ..core.id_index import IdIndex
from ..core.pieces import row_blocks
from ..core.table import Table

_FEW = 48


class Runs(NamedTuple):
    """Stretches of consecutive rows that have the same subscriber."""

    subscriber: Indices
    length: Indices

    @classmethod
    def of(cls, subscriber: Indices | Ints) -> "Runs":
        changes = np.ones(len(subscriber) + 1, np.bool_)
        np.not_equal(subscriber[1:], subscriber[:-1], out=changes[1:-1])
        edges = np.flatnonzero(changes)
        return cls(subscriber[edges[:-1]].astype(np.int32), np.diff(edges).astype(np.int32))


def read_pairs(
    rows: Table, topics: IdIndex, listed_in: str
) -> tuple[pa.Array, list[Runs], Indices]:
    """The subscribers' ids, and the subscribers and topics of the rows."""
    subscribers, runs = IdIndex(), []
    topic, done = np.empty(len(rows), np.int32), 0

    def number_subscribers(batch: Table) -> Runs:
        return Runs.of(subscribers.add(batch.ids("subscriber")))

    with ThreadPoolExecutor(1) as beside:
        for batch in rows.batches():
            numbering = beside.submit(number_subscribers, batch)
            names = batch.ids("topic")
            topic[done : done + len(batch)] = found = topics.find(names)
            if found.min(initial=0) < 0:
                row = int(np.argmin(found))
                raise batch.error(row, f"topic {names[row].as_py()!r} is not in {listed_in}")
            runs.append(numbering.result())
            done += len(batch)
    return subscribers.ids(), runs, topic


def group_pairs(runs: list[Runs], topic: Indices, subscribers: int) -> tuple[Ints, Indices]:
    """Each subscriber's topics in ascending order, without repeats. `topic` is overwritten."""
    rows, latest = np.zeros(subscribers, np.int64), 0
    for batch in runs:
        latest = _count_rows(*batch, rows, latest)
    start = offsets(rows)
    if latest < 0:
        grouped, free, done = np.empty_like(topic), start[:-1].copy(), 0
        for batch in runs:
            done = _place_rows(*batch, topic, done, free, grouped)
        topic = grouped
    for first, last in row_blocks(start):
        _sort_block(start[first : last + 1], topic)
    return start, topic[: _drop_repeats(start, topic)]


def _sort_block(start: Ints, topic: Indices) -> None:
    """NumPy sorts a long row many times as fast as a kernel does."""
    for row in _sort_short_rows(start, topic).tolist():
        topic[start[row] : start[row + 1]].sort()


@njit(cache=True)
def count_pairs(topic: Indices, topics: int) -> Ints:
    """As ``np.bincount``, which would copy the pairs to twice their size."""
    count = np.zeros(topics, np.int32)
    for t in topic:
        count[t] += 1
    return count.astype(np.int64)


@njit(cache=True)
def _count_rows(subscriber: Indices, length: Indices, rows: Ints, latest: int) -> int:
    """Returns the last subscriber, or −1 once one has come out of order."""
    for run, v in enumerate(subscriber):
        rows[v] += length[run]
        latest = v if 0 <= latest <= v else -1
    return latest


@njit(cache=True)
def _place_rows(
    subscriber: Indices, length: Indices, topic: Indices, row: int, free: Ints, grouped: Indices
) -> int:
    for run, v in enumerate(subscriber):
        for i in range(length[run]):
            grouped[free[v] + i] = topic[row + i]
        free[v] += length[run]
        row += int(length[run])
    return row


@njit(cache=True)
def _sort_short_rows(start: Ints, topic: Indices) -> Ints:
    """Insertion sort. Returns the long rows that are out of order."""
    unsorted, count = np.empty(len(start), np.int64), 0
    for row in range(len(start) - 1):
        low, high = start[row], start[row + 1]
        for pair in range(low + 1, high):
            t, hole = topic[pair], pair
            if high - low > _FEW and topic[pair - 1] > t:
                unsorted[count], count = row, count + 1
                break
            while hole > low and topic[hole - 1] > t:
                topic[hole] = topic[hole - 1]
                hole -= 1
            topic[hole] = t
    return unsorted[:count]


@njit(cache=True)
def _drop_repeats(start: Ints, topic: Indices) -> int:
    """Close up the sorted rows in place, and return the number of pairs that are left."""
    kept, low = 0, 0
    for row in range(1, len(start)):
        previous = -1
        for pair in range(low, start[row]):
            if topic[pair] != previous:
                topic[kept] = previous = topic[pair]
                kept += 1
        low, start[row] = start[row], kept
    return kept
