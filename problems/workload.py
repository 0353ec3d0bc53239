"""Topics with rates and their subscribers: the input that the topic-based problems share."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from ..core.arrays import Floats, Indices, Ints, offsets
from ..core.arrow import compute, from_numpy
from ..core.errors import InputError
from ..core.numbers import LARGEST_EXACT, is_whole
from ..core.table import Column, Table
from .base import TableSource
from .ids import number_ids, positions, unique_ids
from .parameters import LARGEST_AMOUNT, SMALLEST_AMOUNT

TOPICS = (Column("topic"), Column("rate", "number"))
SUBSCRIPTIONS = (Column("subscriber"), Column("topic"))


@dataclass(frozen=True)
class Workload:
    """Subscriber v follows ``topic[start[v]:start[v + 1]]``; a position there is a *pair*.

    Topics are numbered by their row, and subscribers by their first row. Each subscriber's topics
    are in ascending order, without repeats.
    """

    topic_ids: pa.Array
    rate: Floats
    subscriber_ids: pa.Array
    start: Ints
    topic: Indices
    audience: Ints
    repeated_rows: int = 0

    @classmethod
    def from_tables(cls, table: TableSource) -> "Workload":
        topics, subscriptions = needed(table, "topics"), needed(table, "subscriptions")
        with ThreadPoolExecutor(1) as beside:
            numbering = beside.submit(lambda: number_ids(subscriptions.ids("subscriber")))
            topic_ids, rate = unique_ids(topics, "topic"), topics.amounts("rate")
            topic = _topic_numbers(subscriptions, topic_ids, topics.source)
            subscriber_ids, subscriber = numbering.result()
        workload = cls.from_pairs(topic_ids, rate, subscriber_ids, subscriber, topic)
        workload.require_exact_sums(topics)
        return workload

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
        keys = pair_keys(subscriber, topic)
        if not np.all(keys[1:] > keys[:-1]):
            keys.sort()
            keys = keys[np.r_[True, keys[1:] != keys[:-1]]]
        start = offsets(np.bincount(keys >> 32, minlength=len(subscriber_ids)))
        in_order = keys.astype(np.int32)  # the low half of a key
        audience = np.bincount(in_order, minlength=len(rate))
        repeats = len(topic) - len(keys)
        return cls(topic_ids, rate, subscriber_ids, start, in_order, audience, repeats)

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

    def subscriber_of_pairs(self) -> Indices:
        return np.repeat(np.arange(self.subscribers, dtype=np.int32), np.diff(self.start))

    def topic_id(self, topic: int) -> str:
        return self.topic_ids[topic].as_py()

    def subscriber_id(self, subscriber: int) -> str:
        return self.subscriber_ids[subscriber].as_py()

    def tables(self) -> dict[str, pa.Table]:
        pairs = [
            compute.take(self.subscriber_ids, from_numpy(self.subscriber_of_pairs())),
            compute.take(self.topic_ids, from_numpy(self.topic)),
        ]
        topics = [self.topic_ids, from_numpy(self.rate)]
        return {
            "topics": pa.Table.from_arrays(topics, ["topic", "rate"]),
            "subscriptions": pa.Table.from_arrays(pairs, ["subscriber", "topic"]),
        }

    def describe(self) -> str:
        return f"{self.topics:,} topics, {self.subscribers:,} subscribers, {self.pairs:,} pairs"

    @property
    def notes(self) -> list[str]:
        merged = f"subscriptions: rows that repeat an earlier one, merged: {self.repeated_rows:,}"
        return [merged] if self.repeated_rows else []

    def require_exact_sums(self, topics: Table) -> None:
        """No plan carries more than twice the full cost; that must be a sum we can rely on."""
        for row in np.flatnonzero((self.rate > 0) & (self.rate < SMALLEST_AMOUNT))[:1].tolist():
            raise topics.error(row, f"rate {self.rate[row]:g} is too small. Use 0, or another unit")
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


def _topic_numbers(subscriptions: Table, topic_ids: pa.Array, source: str) -> Indices:
    names = subscriptions.ids("topic")
    topic = positions(names, topic_ids)
    if len(topic) and topic.min() < 0:
        row = int(np.argmin(topic))
        raise subscriptions.error(row, f"topic {names[row].as_py()!r} is not in {source}")
    return topic
