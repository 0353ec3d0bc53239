"""The plan of both placement problems: a machine for each pair that is served."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numba import njit

from ..core.arrays import Indices, Ints
from ..core.arrow import compute, from_numpy, numbered
from ..core.table import Column, Table
from .base import name_each
from .ids import number_ids, positions
from .workload import Workload, pair_keys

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


def chunks_of(workload: Workload, plan: Placement) -> Chunks:
    """Count the pairs of each topic on each machine."""
    keys, counts = _runs(workload.topic, plan.machine, workload.topics)
    order = np.argsort(keys, kind="stable")
    first = np.flatnonzero(np.diff(keys[order], prepend=-1))
    keys, counts = (
        keys[order[first]],
        np.add.reduceat(counts[order], first) if len(first) else counts,
    )
    return Chunks(keys >> 32, keys & 0xFFFFFFFF, counts)


@njit(cache=True)
def _runs(topic: Indices, machine: Indices, topics: int) -> tuple[Ints, Ints]:
    """The key (topic, machine) and length of each run of a topic's pairs on one machine."""
    latest = np.zeros((topics, 2), np.int32)  # the machine of a topic's open run, and its length
    keys, counts = [0][:0], [0][:0]
    for pair in range(len(topic)):
        t, served = topic[pair], machine[pair] != UNSERVED
        if served & (latest[t, 0] != machine[pair]) & (latest[t, 1] > 0):
            keys.append(int(t) << 32 | int(latest[t, 0]))
            counts.append(int(latest[t, 1]))
            latest[t, 1] = 0
        latest[t, 0] = machine[pair] if served else latest[t, 0]
        latest[t, 1] += served
    for t in range(topics):
        if latest[t, 1] > 0:
            keys.append(t << 32 | int(latest[t, 0]))
            counts.append(int(latest[t, 1]))
    return np.array(keys), np.array(counts)


def assignments_table(workload: Workload, machine: Indices, machine_ids: pa.Array) -> pa.Table:
    served = machine != UNSERVED
    columns = [
        compute.take(workload.subscriber_ids, from_numpy(workload.subscriber_of_pairs()[served])),
        compute.take(workload.topic_ids, from_numpy(workload.topic[served])),
        compute.take(machine_ids, from_numpy(machine[served])),
    ]
    return pa.Table.from_arrays(columns, ["subscriber", "topic", "machine"])


def read_assignments(
    workload: Workload, table: Table, fleet: pa.Array | None = None
) -> tuple[Placement, list[str]]:
    """The placement of the table's sound rows, and a violation for each other row.

    Without a `fleet`, any name is a machine.
    """
    ids = {name: table.ids(name) for name in ("subscriber", "topic", "machine")}
    subscriber = positions(ids["subscriber"], workload.subscriber_ids)
    topic = positions(ids["topic"], workload.topic_ids)
    machine_ids, machine = (
        number_ids(ids["machine"]) if fleet is None else (fleet, positions(ids["machine"], fleet))
    )
    pair = _find_pairs(workload, subscriber, topic)
    rows = np.flatnonzero((pair >= 0) & (machine >= 0))
    first_row = np.full(workload.pairs, len(table))
    np.minimum.at(first_row, pair[rows], rows)
    repeats = first_row[pair[rows]] != rows
    placed = np.full(workload.pairs, UNSERVED, np.int32)
    placed[pair[rows[~repeats]]] = machine[rows[~repeats]]

    def faults(culprits: Ints, cause: str, kind: str) -> list[str]:
        def sentence(row: int) -> str:
            cells = {name: repr(column[row].as_py()) for name, column in ids.items()}
            return f"{table.where(row)}: {cause.format(**cells)}"

        return name_each(culprits, sentence, kind)

    unfollowed = (subscriber >= 0) & (topic >= 0) & (pair < 0)
    return Placement(placed, machine_ids), [
        *faults(np.flatnonzero(subscriber < 0), "unknown subscriber {subscriber}", "such rows"),
        *faults(np.flatnonzero(topic < 0), "unknown topic {topic}", "such rows"),
        *faults(np.flatnonzero(machine < 0), "unknown machine {machine}", "such rows"),
        *faults(np.flatnonzero(unfollowed), "{subscriber} does not follow {topic}", "such rows"),
        *faults(rows[repeats], "{subscriber} gets {topic} a second time", "repeated pairs"),
    ]


def _find_pairs(workload: Workload, subscriber: Indices, topic: Indices) -> Ints:
    """The position of each (subscriber, topic) in the workload, or −1."""
    known = np.append(pair_keys(workload.subscriber_of_pairs(), workload.topic), 2**63 - 1)
    wanted = pair_keys(subscriber, topic)  # negative where an id is unknown
    pair = np.searchsorted(known, wanted)
    return np.where(known[pair] == wanted, pair, -1)
