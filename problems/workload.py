"""Topics with rates and their subscribers: the input that the topic-based problems share."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from ..core.arrays import Flags, Floats, Indices, Ints, first_of
from ..core.arrow import compute, from_numpy
from ..core.errors import InputError
from ..core.id_index import IdIndex
from ..core.numbers import LARGEST_EXACT, TOLERANCE, is_whole, tolerance_for
from ..core.pieces import Pieces, row_blocks, whole
from ..core.table import Column, Table
from .amounts import in_range
from .base import TableSource
from .ids import unique_ids
from .pairs import Runs, count_pairs, group_pairs, read_pairs
from .parameters import LARGEST_AMOUNT, SMALLEST_AMOUNT
from .subscribers import Traits

TOPICS = (
    Column("topic"),
    Column("rate", "number"),
    Column("size", "number", optional=True),
    Column("required", optional=True),
)
SUBSCRIPTIONS = (Column("subscriber"), Column("topic"))


@dataclass(frozen=True)
class Workload:
    """Subscriber v follows ``topic[start[v]:start[v + 1]]``; a position there is a *pair*.

    Topics are numbered by their row, and subscribers by their first row. Each subscriber's topics
    are in ascending order, without repeats. Where a topic has no `size` it is NaN, and either
    that or `required` is None if no topic has it.
    """

    topic_ids: pa.Array
    rate: Floats
    subscriber_ids: pa.Array
    start: Ints
    topic: Indices
    audience: Ints
    repeated_rows: int = 0
    size: Floats | None = None
    required: Flags | None = None
    traits: Traits = field(default_factory=Traits)

    @classmethod
    def from_tables(cls, table: TableSource) -> "Workload":
        topics, subscriptions = needed(table, "topics"), needed(table, "subscriptions")
        index = IdIndex()
        index.add(topics.ids("topic"))
        topic_ids = index.ids() if len(index) == len(topics) else unique_ids(topics, "topic")
        rate = topics.amounts("rate")
        rate[rate < SMALLEST_AMOUNT] = 0  # the moving average of an idle meter decays to 3e-314
        workload = cls.from_runs(topic_ids, rate, *read_pairs(subscriptions, index, topics.source))
        workload.require_exact_sums(topics)
        sized = "size" in topics.data.column_names
        size = in_range(topics, "size", optional=True) if sized else None
        marked = topics.optional_flags("required")
        return replace(workload, size=size, required=marked if marked.any() else None)

    def with_traits(self, subscribers: Table | None) -> "Workload":
        if subscribers is None:
            return self
        return replace(self, traits=Traits.read(subscribers, self.subscriber_ids))

    @classmethod
    def from_pairs(
        cls,
        topic_ids: pa.Array,
        rate: Floats,
        subscriber_ids: pa.Array,
        subscriber: Indices | Ints,
        topic: Indices | Ints,
    ) -> "Workload":
        """From numbered pairs in any order. Repeats are merged."""
        runs = [Runs.of(subscriber)]
        return cls.from_runs(topic_ids, rate, subscriber_ids, runs, topic.astype(np.int32))

    @classmethod
    def from_runs(
        cls,
        topic_ids: pa.Array,
        rate: Floats,
        subscriber_ids: pa.Array,
        runs: list[Runs],
        topic: Indices,
    ) -> "Workload":
        """As `from_pairs`, but `topic` is taken over."""
        start, merged = group_pairs(runs, topic, len(subscriber_ids))
        audience, repeats = count_pairs(merged, len(rate)), len(topic) - len(merged)
        return cls(topic_ids, rate, subscriber_ids, start, merged, audience, repeats)

    @property
    def topics(self) -> int:
        return len(self.rate)

    @property
    def subscribers(self) -> int:
        return len(self.start) - 1

    @property
    def pairs(self) -> int:
        return len(self.topic)

    @cached_property
    def full_cost(self) -> float:
        """The sum of the rates of all pairs."""
        return float(np.sum(self.rate * self.audience))

    def need_tolerance(self, tau: Floats) -> float:
        """The relative allowance when what a subscriber gets is held against its need."""
        return tolerance_for(self.rate, tau) if self.traits.whole_taus else TOLERANCE

    @cached_property
    def must_serve(self) -> Flags:
        """For a kernel: the required topics that carry messages, or empty if there are none."""
        return np.zeros(0, np.bool_) if self.required is None else self.required & (self.rate > 0)

    def with_columns_of(self, whole: "Workload", topics: Ints | Indices) -> "Workload":
        """With the sizes and marks of these `topics` of a larger workload."""
        size, required = (None if of is None else of[topics] for of in (whole.size, whole.required))
        return replace(self, size=size, required=required)

    def refuse_required(self, problem: str) -> None:
        if (topic := first_of(self.must_serve)) is not None:
            raise InputError(
                f"topic {self.topic_id(topic)!r} is required, and {problem} cannot promise a "
                "topic. Use mcss, or remove the required column from the topics table"
            )

    def subscriber_of_pairs(self) -> Indices:
        return np.repeat(np.arange(self.subscribers, dtype=np.int32), np.diff(self.start))

    def id_lists(self) -> dict[str, pa.Array]:
        return {"topic": self.topic_ids, "subscriber": self.subscriber_ids}

    def topic_id(self, topic: int) -> str:
        return self.topic_ids[topic].as_py()

    def subscriber_id(self, subscriber: int) -> str:
        return self.subscriber_ids[subscriber].as_py()

    def blocks(self) -> Iterator[tuple[slice, Indices]]:
        """Consecutive ranges of the pairs, at least one, with the subscriber of each pair."""
        for first, last in row_blocks(self.start):
            start = self.start[first : last + 1]
            owner = np.repeat(np.arange(first, last, dtype=np.int32), np.diff(start))
            yield slice(start[0], start[-1]), owner

    def pairs_table(self, subscriber: Indices, topic: Indices) -> pa.Table:
        columns = [
            compute.take(self.subscriber_ids, from_numpy(subscriber)),
            compute.take(self.topic_ids, from_numpy(topic)),
        ]
        return pa.Table.from_arrays(columns, ["subscriber", "topic"])

    def topics_table(self) -> pa.Table:
        columns = {"topic": self.topic_ids, "rate": from_numpy(self.rate)}
        if self.size is not None:
            columns["size"] = pa.array(self.size, mask=np.isnan(self.size))
        if self.required is not None:
            columns["required"] = pa.array(self.required)
        return pa.Table.from_arrays(list(columns.values()), list(columns))

    def tables(self) -> dict[str, pa.Table]:
        return whole(self.tables_in_pieces())

    def tables_in_pieces(self) -> dict[str, pa.Table | Pieces]:
        def make() -> Iterator[pa.Table]:
            return (self.pairs_table(owner, self.topic[pairs]) for pairs, owner in self.blocks())

        tables = {"topics": self.topics_table(), "subscriptions": Pieces(self.pairs, make)}
        return tables | self.traits.tables(self.subscriber_ids)

    def describe(self) -> str:
        return f"{self.topics:,} topics, {self.subscribers:,} subscribers, {self.pairs:,} pairs"

    @property
    def notes(self) -> list[str]:
        merged = f"subscriptions: rows that repeat an earlier one, merged: {self.repeated_rows:,}"
        return ([merged] if self.repeated_rows else []) + self.traits.notes

    def require_exact_sums(self, topics: Table) -> None:
        """No plan carries more than twice the full cost; that must be a sum we can rely on."""
        limit = LARGEST_EXACT if is_whole(self.rate) else LARGEST_AMOUNT
        if self.topics and (self.rate.max() > LARGEST_AMOUNT or 2 * self.full_cost >= limit):
            row = int(np.argmax(self.rate))
            raise topics.error(
                row,
                f"with rate {self.rate[row]:g}, the rates of all pairs add up to more than "
                f"{limit / 2:.3g}, which cannot be summed exactly. Use a larger unit",
            )


def needed(table: TableSource, name: str) -> Table:
    found = table(name)
    if found is None:
        raise InputError(f"the instance has no {name} table ({name}.csv or {name}.parquet)")
    return found


def pair_keys(high: Indices | Ints, low: Indices | Ints) -> Ints:
    """Two numbers in one, which sorts by the first and then by the second."""
    keys = high.astype(np.int64)
    keys <<= 32
    keys |= low
    return keys
