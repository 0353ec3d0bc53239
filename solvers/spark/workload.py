"""A workload in shards. A shard has all the pairs of its subscribers, as CSR arrays."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from ...core.arrays import Flags, Floats, Indices, Ints, offsets
from ...core.arrow import compute, from_numpy, to_numpy
from ...core.id_index import IdIndex
from ...core.machine import cores
from ...problems.pairs import count_pairs
from ...problems.subscribers import Traits
from ...problems.workload import Workload
from .shards import Shards
from .sums import Tally, add_up
from .tables import ShardedTable

Item = TypeVar("Item")

_PAIR = ("subscriber", "topic")
SHARD_PAIRS = 3_000_000
_WORTH_A_TASK = 100_000


@dataclass(frozen=True)
class Shard:
    """Some subscribers, and the topics that they follow.

    Topic t here is topic ``topics[t]`` of the whole workload, and `topics` ascends. If any rate
    of the whole is a fraction, one here is too, so that both have the same tolerance. One that
    was cut from a file has the `descents` of its rows' subscribers, as text and as numbers.
    """

    topics: Indices
    rate: Floats
    subscriber_ids: pa.Array
    follows: Indices
    topic: Indices
    repeated_rows: int = 0
    bad_rows: int = 0
    size: Floats | None = None
    required: Flags | None = None
    traits: Traits = field(default_factory=Traits)
    descents: tuple[int, int] = (0, 0)

    def workload(self, topic_ids: pa.Array | None = None) -> Workload:
        """Its `audience` counts this shard alone. Its topics have ids only if all are given."""
        ids = pa.nulls(len(self.topics))
        if topic_ids is not None:
            ids = compute.take(topic_ids, from_numpy(self.topics))
        audience = count_pairs(self.topic, len(self.topics))
        rows = (self.subscriber_ids.cast(pa.large_string()), offsets(self.follows), self.topic)
        return Workload(ids, self.rate, *rows, audience, 0, self.size, self.required, self.traits)

    def within(self, whole: Workload) -> Workload:
        """These subscribers with all the topics of the `whole`, under their numbers there."""
        ids, start = self.subscriber_ids.cast(pa.large_string()), offsets(self.follows)
        topic = self.topics[self.topic]
        return replace(whole, subscriber_ids=ids, start=start, topic=topic, traits=self.traits)


@dataclass(frozen=True)
class TopicIndex:
    """Finds the numbers of a workload's topics. A worker hashes them once for all its tasks."""

    workload: Workload

    @cached_property
    def ids(self) -> IdIndex:
        index = IdIndex()
        index.add(pa.chunked_array([self.workload.topic_ids]))
        return index

    @cached_property
    def fraction(self) -> Ints:
        """The first topic whose rate is not whole, if there is one."""
        return np.flatnonzero(np.floor(self.workload.rate) != self.workload.rate)[:1]


class Census(NamedTuple):
    """`topics` is the workload without its pairs: ids, rates and the whole audience."""

    topics: Workload
    subscribers: int
    bad_rows: int
    descents: int


def shard_count(rows: int) -> int:
    """Shards of at most about `SHARD_PAIRS`, and one for each core if that is worth it."""
    return max(-(-rows // SHARD_PAIRS), min(cores(), rows // _WORTH_A_TASK), 1)


def shard_workload(
    tables: Mapping[str, DataFrame], topics: Workload, count: int, *sources: Any
) -> Shards[Shard]:
    """The table ``subscriptions`` has the text columns ``subscriber`` and ``topic``.

    It may repeat a row. One with a null, or with a topic that is not among the `topics`, counts as
    bad. The table ``subscribers``, if there is one, is that of `read_subscribers`.
    """
    make = partial(make_shard, TopicIndex(topics))
    return Shards.build(tables, "subscriber", count, make).keep(*sources)


def shards_beside(
    shards: Shards[Shard],
    whole: Workload,
    frames: Mapping[str, DataFrame],
    make: Callable[[Shard, dict[str, pa.Table]], Item],
) -> Shards[Item]:
    """Share the subscribers out anew, each with its rows of some further tables."""
    index = TopicIndex(whole)
    own = {"subscriptions": ShardedTable(shards, partial(_pairs, whole), _PAIR)}
    if len(whole.traits.tau) == 0:  # there is a table of subscribers, and the driver has none
        own["subscribers"] = ShardedTable(shards, _traits, ("subscriber",), ("tau", "weight"))
    everything = {name: table.frame() for name, table in own.items()} | dict(frames)
    return Shards.build(
        everything, "subscriber", shards.count, lambda rows: make(make_shard(index, rows), rows)
    )


def _pairs(whole: Workload, shard: Shard) -> Iterator[pa.Table]:
    own = shard.within(whole)
    return (own.pairs_table(owner, own.topic[pairs]) for pairs, owner in own.blocks())


def _traits(shard: Shard) -> Iterator[pa.Table]:
    yield shard.traits.rows(shard.subscriber_ids, np.arange(len(shard.follows)))


def take_census(shards: Shards[Shard], topics: Workload) -> Census:
    tally = add_up(shards.map(_count), topics.topics)
    subscribers, repeated, bad, unmatched, *descents = map(int, tally.totals)
    audience = tally.dense(topics.topics)[0].astype(np.int64)
    traits = replace(topics.traits, unmatched=unmatched)
    whole = replace(topics, audience=audience, repeated_rows=repeated, traits=traits)
    return Census(whole, subscribers, bad, min(descents))


def _count(shard: Shard) -> Tally:
    totals = (len(shard.follows), shard.repeated_rows, shard.bad_rows, shard.traits.unmatched)
    return Tally.of(shard.topics, shard.workload().audience, totals=totals + shard.descents)


def make_shard(index: TopicIndex, tables: Mapping[str, pa.Table]) -> Shard:
    """Its subscribers are in the order of their ids, whatever that of the rows."""
    rows = tables["subscriptions"].drop_null()
    ids, subscriber = _number_in_order(rows["subscriber"].cast(pa.large_string()))
    shard = shard_of(index, ids, subscriber, rows["topic"])
    shard = replace(shard, bad_rows=shard.bad_rows + len(tables["subscriptions"]) - len(rows))
    listed = tables.get("subscribers")
    return shard if listed is None else replace(shard, traits=shard.traits.of(listed, ids))


def shard_of(
    index: TopicIndex, ids: pa.Array, subscriber: Indices, topic_ids: pa.ChunkedArray
) -> Shard:
    """From rows whose subscribers are numbered among the `ids`."""
    on_driver, rate = index.workload, index.workload.rate
    topic = index.ids.find(topic_ids.cast(pa.large_string()))
    subscriber, topic = subscriber[topic >= 0], topic[topic >= 0]
    present, number = np.zeros(len(rate), np.bool_), np.empty(len(rate), np.int32)
    present[topic] = present[index.fraction] = True
    topics = np.flatnonzero(present).astype(np.int32)
    number[topics] = np.arange(len(topics), dtype=np.int32)
    own = number[topic]
    workload = Workload.from_pairs(pa.nulls(len(topics)), rate[topics], ids, subscriber, own)
    pairs = (ids.cast(pa.string()), np.diff(workload.start).astype(np.int32), workload.topic)
    workload = workload.with_columns_of(on_driver, topics)
    counts = (workload.repeated_rows, len(topic_ids) - len(topic))
    columns = (workload.size, workload.required, on_driver.traits)
    return Shard(topics, workload.rate, *pairs, *counts, *columns)


def _number_in_order(ids: pa.ChunkedArray) -> tuple[pa.Array, Indices]:
    """The distinct ids in ascending order, and each row's number among them."""
    index = IdIndex()
    arrival = index.add(ids)
    order = compute.sort_indices(index.ids())
    rank = np.empty(len(index), np.int32)
    rank[to_numpy(order)] = np.arange(len(index), dtype=np.int32)
    return compute.take(index.ids(), order), rank[arrival]
