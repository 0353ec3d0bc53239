"""Who sends what to whom: the topics, the clients, their subscriptions and their publications."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from ...core.arrays import Flags, Floats, Indices, first_of, totals
from ...core.arrow import compute, from_numpy, to_numpy, with_nulls
from ...core.numbers import TOLERANCE
from ...core.pieces import Pieces, row_blocks
from ...core.table import Column, Table
from ...core.text import show
from ..amounts import in_range, refuse_huge
from ..base import TableSource
from ..ids import number_ids, positions, unique_ids
from ..parameters import SMALLEST_AMOUNT
from ..workload import needed, pair_keys

Sparse = Any
"""A SciPy array in CSR form."""

TOPICS = (Column("topic"), Column("rate", "number"), Column("size", "number", optional=True))
SUBSCRIPTIONS = (
    Column("subscriber"),
    Column("topic"),
    Column("group", optional=True),
    Column("copies", "number", optional=True),
)
PUBLICATIONS = (Column("publisher"), Column("topic"), Column("rate", "number", optional=True))
_MOST_COPIES = 10_000


@dataclass(frozen=True)
class Messaging:
    """Each sparse array has a column for each client.

    A *queue* is one group's hold on one topic: each message goes to one of its members.

    Attributes
    ----------
    plain
        For each topic, the copies of it that each client gets outside any group.
    members
        For each queue, the subscriptions that each client has in it. Queues are in the order of
        their `queue_topic`, and `queue_ids` has the names of their groups.
    published, uncovered
        For each topic, the rate that each client publishes, and the rate that none is known to.
    """

    topic_ids: pa.Array
    rate: Floats
    size: Floats | None
    client_ids: pa.Array
    plain: Sparse
    members: Sparse
    queue_topic: Indices
    queue_ids: pa.Array
    published: Sparse
    uncovered: Floats
    repeated_rows: int = 0

    @classmethod
    def from_tables(cls, table: TableSource) -> "Messaging":
        """Clients are numbered by their first row: in clients, subscriptions, then publications."""
        topics, subscriptions = needed(table, "topics"), needed(table, "subscriptions")
        listed, publications = table("clients"), table("publications")
        topic_ids, rate = unique_ids(topics, "topic"), topics.amounts("rate")
        refuse_huge(topics, "rate", rate)
        rate[rate < SMALLEST_AMOUNT] = 0
        sized = "size" in topics.data.column_names
        named = [
            [] if listed is None else [unique_ids(listed, "client")],
            subscriptions.ids("subscriber").chunks,
            [] if publications is None else publications.ids("publisher").chunks,
        ]
        chunks = [chunk for own in named for chunk in own if len(chunk)]
        client_ids, client = number_ids(pa.chunked_array(chunks, pa.large_string()))
        ends = np.cumsum([sum(map(len, own)) for own in named])
        subscriber, publisher = client[ends[0] : ends[1]], client[ends[1] :]
        shape = len(rate), len(client_ids)
        topic = _topic_numbers(subscriptions, topic_ids, topics.source)
        plain, members, *queues = _subscriptions(subscriptions, topic, subscriber, shape)
        published, uncovered = csr_array(shape), rate
        repeats = len(subscriptions) - plain.nnz - members.nnz
        if publications is not None:
            topic = _topic_numbers(publications, topic_ids, topics.source)
            published, uncovered = _publications(publications, topic, publisher, shape, rate)
            repeats += len(publications) - published.nnz
        size = in_range(topics, "size", optional=True) if sized else None
        return cls(
            topic_ids,
            rate,
            size,
            client_ids,
            plain,
            members,
            queues[0],
            queues[1],
            published,
            uncovered,
            repeats,
        )

    @property
    def clients(self) -> int:
        return len(self.client_ids)

    @property
    def idle(self) -> Flags:
        """The clients that neither subscribe nor publish."""
        idle = np.ones(self.clients, np.bool_)
        for matrix in (self.plain, self.members, self.published):
            idle[matrix.indices] = False
        return idle

    def topic_id(self, topic: int) -> str:
        return self.topic_ids[topic].as_py()

    def client_id(self, client: int) -> str:
        return self.client_ids[client].as_py()

    def summed(self, function: Callable[..., Any], size: Floats | None) -> Any:
        """``function(messaging, size)``, a sum over topics. Spark takes it for some at a time."""
        return function(self, size)

    def describe(self) -> str:
        pairs = self.plain.nnz + self.members.nnz
        return f"{len(self.rate):,} topics, {self.clients:,} clients, {pairs:,} subscriptions"

    def tables_in_pieces(self) -> dict[str, pa.Table | Pieces]:
        topics = {"topic": self.topic_ids, "rate": from_numpy(self.rate)}
        topics |= {} if self.size is None else {"size": with_nulls(self.size)}
        pairs = Pieces(self.plain.nnz + self.members.nnz, self._subscription_rows)
        tables = {"topics": as_arrow(topics), "subscriptions": pairs}
        if self.published.nnz:
            rows = self.published.tocoo()
            ids = {"publisher": self.client_ids.take(from_numpy(rows.col))}
            ids["topic"] = self.topic_ids.take(from_numpy(rows.row))
            tables["publications"] = as_arrow(ids | {"rate": from_numpy(rows.data)})
        return tables

    def _subscription_rows(self) -> Iterator[pa.Table]:
        several = max(self.plain.data.max(initial=1), self.members.data.max(initial=1)) > 1
        nameless = pa.nulls(len(self.rate), pa.large_string())
        of_queues = self.topic_ids.take(from_numpy(self.queue_topic))
        for matrix, topics, groups in (
            (self.plain, self.topic_ids, nameless),
            (self.members, of_queues, self.queue_ids),
        ):
            for first, last in row_blocks(matrix.indptr):
                block = matrix[first:last].tocoo()
                row = from_numpy(block.row + first)
                columns = {"subscriber": self.client_ids.take(from_numpy(block.col))}
                columns["topic"] = topics.take(row)
                columns |= {"group": groups.take(row)} if self.members.nnz else {}
                columns |= {"copies": from_numpy(block.data.astype(np.int32))} if several else {}
                yield as_arrow(columns)


def as_arrow(columns: dict[str, pa.Array]) -> pa.Table:
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def optional_ids(table: Table, column: str) -> tuple[pa.Array, Indices]:
    """The distinct ids of a column, and each row's number among them: −1 for an empty cell."""
    number = np.full(len(table), -1, np.int32)
    if column not in table.data.column_names or table.data[column].null_count == len(table):
        return pa.nulls(0, pa.large_string()), number
    cells = table.ids(column, empty=True)
    rows = to_numpy(compute.indices_nonzero(compute.binary_length(cells))).astype(np.int64)
    ids, number[rows] = number_ids(cells.take(from_numpy(rows)))
    return ids, number


def _topic_numbers(table: Table, topic_ids: pa.Array, listed_in: str) -> Indices:
    names = table.ids("topic")
    topic = positions(names, topic_ids)
    if (row := first_of(topic < 0)) is not None:
        raise table.error(row, f"topic {names[row].as_py()!r} is not in {listed_in}")
    return topic


def _subscriptions(
    table: Table, topic: Indices, client: Indices, shape: tuple[int, int]
) -> tuple[Sparse, Sparse, Any, Any]:
    """The plain ones, the queues' members, and the topic and the group of each queue."""
    copies = np.nan_to_num(table.optional_amounts("copies"), nan=1.0, copy=False)
    if (row := first_of((copies < 1) | (copies > _MOST_COPIES) | (copies % 1 > 0))) is not None:
        cause = f"must be a whole number from 1 to {_MOST_COPIES:,}"
        raise table.error(row, f"copies is {copies[row]:g}: {cause}")
    group_ids, group = optional_ids(table, "group")
    for at, name in enumerate(group_ids.to_pylist()):
        if name.lower() in ("-", "null", "nan", "n/a", "\\n"):
            cause = f"group is {name!r}. For a subscription without a group, leave the cell empty"
            raise table.error(int(np.argmax(group == at)), cause)
    order = compute.sort_indices(group_ids)
    grouped, line, group_ids = group >= 0, topic.copy(), group_ids.take(order)
    group[grouped] = np.argsort(to_numpy(order))[group[grouped]]
    queues, number = np.unique(pair_keys(topic[grouped], group[grouped]), return_inverse=True)
    line[grouped] = shape[0] + number
    both = _sparse(table, "copies", copies, line, client, (shape[0] + len(queues), shape[1]))
    names = group_ids.take(from_numpy(queues & 0xFFFFFFFF))
    return both[: shape[0]], both[shape[0] :], (queues >> 32).astype(np.int32), names


def _publications(
    table: Table, topic: Indices, client: Indices, shape: tuple[int, int], rate: Floats
) -> tuple[Sparse, Floats]:
    """Rows without a rate have equal shares of what the other rows leave of their topic's."""
    given = table.optional_amounts("rate")
    refuse_huge(table, "rate", given)
    published = _sparse(table, "rate", np.nan_to_num(given, nan=-1.0), topic, client, shape)
    of_entry, unrated = published.tocoo().row, published.data < 0
    published.data[published.data < SMALLEST_AMOUNT] = 0
    covered = totals(of_entry, published.data, len(rate))
    if (row := first_of((covered > rate * (1 + TOLERANCE))[topic])) is not None:
        name, at = table.ids("topic")[row].as_py(), int(topic[row])
        raise table.error(
            row,
            f"the publishers of {name!r} send {show(covered[at])} in all, which is more than its "
            f"rate of {show(rate[at])} in the topics table",
        )
    rest = np.where(rate - covered > TOLERANCE * rate, rate - covered, 0.0)
    sharers = totals(of_entry, unrated, len(rate))
    published.data[unrated] = (rest / np.maximum(sharers, 1))[of_entry[unrated]]
    return published, np.where(sharers > 0, 0.0, rest)


def _sparse(
    table: Table, name: str, values: Floats, line: Indices, client: Indices, shape: tuple[int, int]
) -> Sparse:
    """Rows that repeat one another count once. They must agree in their values."""
    matrix = csr_array((values, (line, client)), shape)
    if matrix.nnz == len(values):
        return matrix
    if values.min() == values.max():
        matrix.data[:] = values[0]
        return matrix
    _, first, same = np.unique(pair_keys(line, client), return_index=True, return_inverse=True)
    if (row := first_of(values != values[first[same]])) is not None:
        earlier = table.where(int(first[same[row]]))
        raise table.error(row, f"repeats {earlier}, but with another {name}. Keep one of the two")
    return csr_array((values[first], (line[first], client[first])), shape)
