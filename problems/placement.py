"""The plan of both placement problems: a machine for each pair that is served."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numba import njit

from ..core.arrays import Flags, Indices, Ints, offsets
from ..core.arrow import compute, from_numpy, numbered
from ..core.kernels import STRIDE, flagged, prefetch
from ..core.pieces import Pieces
from ..core.table import Column, Table
from .base import row_faults
from .ids import number_ids, positions
from .workload import Workload

ASSIGNMENTS = {"assignments": (Column("subscriber"), Column("topic"), Column("machine"))}
UNSERVED = -1


@dataclass(frozen=True)
class Placement:
    """`machine` has an entry for each pair of the workload: a number from 0, or `UNSERVED`.

    `machine_ids` names the machines of a plan that was read from tables.
    """

    machine: Indices
    machine_ids: pa.Array | None = None

    def names(self) -> pa.Array:
        if self.machine_ids is not None:
            return self.machine_ids
        return numbered("m", int(self.machine.max(initial=UNSERVED)) + 1)


@dataclass(frozen=True)
class Chunks:
    """A plan without subscribers: `machine` hosts `topic` and serves `count` of its pairs."""

    topic: Ints
    machine: Ints
    count: Ints

    @classmethod
    def from_rows(cls, rows: Ints) -> "Chunks":
        """From an array with a row (topic, machine, count) for each chunk."""
        return cls(*(np.ascontiguousarray(column) for column in rows.reshape(-1, 3).T))

    @classmethod
    def from_matrix(cls, topics: Ints, counts: Ints) -> "Chunks":
        """From the counts of the given topics (rows) on each machine (columns)."""
        row, machine = np.nonzero(counts)
        return cls(topics[row], machine, counts[row, machine])

    @classmethod
    def merged(cls, keys: Ints, counts: Ints) -> "Chunks":
        """In the order of the keys (topic, machine), with each key once."""
        order = np.argsort(keys, kind="stable")
        first = np.flatnonzero(np.diff(keys[order], prepend=-1))
        counts = np.add.reduceat(counts[order], first) if len(first) else counts
        keys = keys[order[first]]
        return cls(keys >> 32, keys & 0xFFFFFFFF, counts)

    def __getitem__(self, which: Flags | Ints) -> "Chunks":
        return Chunks(self.topic[which], self.machine[which], self.count[which])

    def stretches(self) -> "tuple[Chunks, Ints]":
        """These chunks by topic, and for each the pairs that its topic's earlier ones take."""
        ordered = self[np.argsort(self.topic, kind="stable")]
        place = offsets(ordered.count)
        return ordered, place[:-1] - place[np.searchsorted(ordered.topic, ordered.topic)]


def chunks_of(workload: Workload, plan: Placement) -> Chunks:
    """Count the pairs of each topic on each machine."""
    return Chunks.merged(*_runs(workload.topic, plan.machine, workload.topics))


@njit(cache=True)
def _runs(topic: Indices, machine: Indices, topics: int) -> tuple[Ints, Ints]:
    """The key (topic, machine) and length of each run of a topic's pairs on one machine."""
    latest = np.zeros((topics, 2), np.int32)  # the machine of a topic's open run, and its length
    keys, counts = [0][:0], [0][:0]
    for first in range(0, len(topic), STRIDE):
        pairs = first + flagged(machine[first : first + STRIDE] != UNSERVED, 0)
        for pair in pairs:
            prefetch(latest, 2 * np.int64(topic[pair]))
        for pair in pairs:
            t = topic[pair]
            if (latest[t, 0] != machine[pair]) & (latest[t, 1] > 0):
                keys.append(int(t) << 32 | int(latest[t, 0]))
                counts.append(int(latest[t, 1]))
                latest[t, 1] = 0
            latest[t, 0] = machine[pair]
            latest[t, 1] += 1
    for t in range(topics):
        if latest[t, 1] > 0:
            keys.append(t << 32 | int(latest[t, 0]))
            counts.append(int(latest[t, 1]))
    return np.array(keys, np.int64), np.array(counts, np.int64)


def assignments_table(workload: Workload, machine: Indices, machine_ids: pa.Array) -> Pieces:
    def make() -> Iterator[pa.Table]:
        for pairs, owner in workload.blocks():
            served = np.flatnonzero(machine[pairs] != UNSERVED)
            names = compute.take(machine_ids, from_numpy(machine[pairs][served]))
            table = workload.pairs_table(owner[served], workload.topic[pairs][served])
            yield table.append_column("machine", names)

    return Pieces(int(np.count_nonzero(machine != UNSERVED)), make)


def read_assignments(
    workload: Workload, table: Table, fleet: pa.Array | None = None
) -> tuple[Placement, list[str]]:
    """The placement of the table's sound rows, and a violation for each other row.

    Without a `fleet`, any name is a machine.
    """
    ids = {name: table.ids(name) for name in ("subscriber", "topic", "machine")}
    plan, causes = place_rows(workload, ids, fleet)
    return plan, row_faults(table, ids, causes)


def place_rows(
    workload: Workload, ids: Mapping[str, pa.ChunkedArray], fleet: pa.Array | None
) -> tuple[Placement, dict[str, Flags]]:
    """The placement of the sound rows, and the other rows by their cause."""
    subscriber = positions(ids["subscriber"], workload.subscriber_ids)
    topic = positions(ids["topic"], workload.topic_ids)
    machine_ids, machine = (
        number_ids(ids["machine"]) if fleet is None else (fleet, positions(ids["machine"], fleet))
    )
    placed = np.full(workload.pairs, UNSERVED, np.int32)
    unfollowed, repeated = _place(
        workload.start, workload.topic, subscriber, topic, machine, placed
    )
    causes = {
        "unknown subscriber {subscriber}": subscriber < 0,
        "unknown topic {topic}": topic < 0,
        "unknown machine {machine}": machine < 0,
        "{subscriber} does not follow {topic}": unfollowed,
        "{subscriber} gets {topic} a second time": repeated,
    }
    return Placement(placed, machine_ids), causes


@njit(cache=True)
def _place(
    start: Ints,
    followed: Indices,
    subscriber: Indices,
    topic: Indices,
    machine: Indices,
    placed: Indices,
) -> tuple[Flags, Flags]:
    """Give each pair the machine of its first row. Flags rows of no pair, and later rows."""
    unfollowed, repeated = np.zeros(len(topic), np.bool_), np.zeros(len(topic), np.bool_)
    for row, v in enumerate(subscriber):
        if v < 0 or topic[row] < 0:
            continue
        pair = start[v] + np.searchsorted(followed[start[v] : start[v + 1]], topic[row])
        if pair == start[v + 1] or followed[pair] != topic[row]:
            unfollowed[row] = True
        elif placed[pair] == UNSERVED:
            placed[pair] = machine[row]
        else:
            repeated[row] = machine[row] >= 0
    return unfollowed, repeated
