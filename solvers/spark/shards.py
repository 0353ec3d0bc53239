"""Python objects spread over Spark, one to a partition.

A row holds a pickled object, which is a few large arrays. So Spark moves bytes by the megabyte, and
a kernel finds its arrays ready. Functions are shipped with what they refer to: pass a `partial` of
a module-level function, or a closure over arrays, and never one over a DataFrame. A worker's tasks
share one copy of it, so it must leave what it refers to unchanged.
"""

import gc
import threading
import uuid
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial, reduce
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

import numba
import numpy as np
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from ...core.arrow import compute, from_numpy, to_numpy
from .pickling import packed, unpacked

Item = TypeVar("Item")
Other = TypeVar("Other")
Report = TypeVar("Report")

Batches = Iterable[pa.RecordBatch]
_Inbox = dict[int, Any]
"""What has reached one shard, by sender."""
_Letter = tuple[int, int, Any]
"""The shard that it goes to, its sender, and the content."""

_ROWS = "shard long, sender long, content binary"


def _sole(shard: int, inbox: _Inbox) -> Any:
    (content,) = inbox.values()
    return content


@dataclass(frozen=True, eq=False)
class Shards(Generic[Item]):
    """Up to `count` items, numbered from 0. Nothing runs until a result is asked for."""

    _frame: DataFrame
    count: int
    _read: Callable[[int, _Inbox], Item] = _sole
    _placed: bool = True
    _sources: tuple[object, ...] = ()
    """What must outlive this, so that a lost partition can be made again."""

    @staticmethod
    def build(
        tables: Mapping[str, DataFrame],
        key: str,
        count: int,
        make: Callable[[dict[str, pa.Table]], Other],
    ) -> "Shards[Other]":
        """Share the tables' rows out by a hash of `key`, and `make` an item of each shard's rows.

        The rows come in no fixed order, and the item must not depend on it.
        """
        tagged = (own.withColumn("table", sql.lit(at)) for at, own in enumerate(tables.values()))
        rows = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), tagged)
        shared = rows.repartition(count, key).withColumn("shard", sql.spark_partition_id())
        columns = {name: own.columns for name, own in tables.items()}
        return Shards(shared.mapInArrow(_Task(partial(_build, make, columns)), _ROWS), count)

    @staticmethod
    def made(
        spark: SparkSession, count: int, make: Callable[[int], Other | None]
    ) -> "Shards[Other]":
        """A task makes each item from its number alone, or leaves it out."""
        numbers = spark.range(0, count, 1, count)
        return Shards(numbers.mapInArrow(_Task(partial(_make, make)), _ROWS), count)

    def map(self, function: Callable[[Item], Other]) -> "Shards[Other]":
        return self.map_numbered(lambda _, item: function(item))

    def map_numbered(self, function: Callable[[int, Item], Other]) -> "Shards[Other]":
        read = self._read
        return replace(self, _read=lambda shard, inbox: function(shard, read(shard, inbox)))  # pyright: ignore[reportReturnType]

    def keep(self, *sources: object) -> "Shards[Item]":
        """The same items, cached from their first use until the last reference is dropped.

        They go to the executors' disks, whose page cache is as quick as the heap and spares it.
        A view stands for them, or else Spark Connect would send their making with each query.
        """
        frame, view = self._frame, f"pubsubopt_{uuid.uuid4().hex}"
        if self._read is not _sole or not self._placed:
            frame = self._post(lambda shard, item: [(shard, 0, item)])
        frame.createTempView(view)
        spark = frame.sparkSession
        kept = Shards[Item](spark.table(view).persist(StorageLevel.DISK_ONLY), self.count)
        weakref.finalize(kept, _unwanted().put, (spark, view)).atexit = False
        return replace(kept, _sources=(kept, *sources, *self._sources))

    def step(
        self, function: Callable[[Item], tuple[Other, Report]]
    ) -> "tuple[Shards[Other], Shards[Report]]":
        """One round of an iteration, run now: each item's next state, and its report.

        The result forgets how it was made, so that a long iteration has short plans. It is held
        on two executors instead.
        """
        gc.collect()  # Spark drops an earlier round only when Python has let go of it
        frame = self._post(
            lambda shard, item: zip((shard, shard), (0, 1), function(item), strict=True)
        )
        frame = frame.localCheckpoint(storageLevel=StorageLevel.MEMORY_AND_DISK_2)
        state, report = (frame.where(sql.col("sender") == half) for half in (0, 1))
        return Shards(state, self.count), Shards(report, self.count)

    def regroup(
        self, split: Callable[[Item], Mapping[int, Other]], count: int
    ) -> "Shards[dict[int, Other]]":
        """Send each item's parts to the shards that `split` names. They arrive by sender."""
        frame = self._post(lambda shard, item: [(to, shard, p) for to, p in split(item).items()])
        return Shards(frame, count, lambda _, inbox: inbox, _placed=False, _sources=self._sources)

    def zip(self, other: "Shards[Other]") -> "Shards[tuple[Item, Other]]":
        """Each item beside the one of the same number. Both sides must have the same shards."""
        read, read_other = self._read, other._read

        def read_both(shard: int, inbox: _Inbox) -> tuple[Item, Other]:
            own = {key // 2: content for key, content in inbox.items() if key % 2 == 0}
            theirs = {key // 2: content for key, content in inbox.items() if key % 2}
            return read(shard, own), read_other(shard, theirs)

        left, right = (
            frame.withColumn("sender", 2 * sql.col("sender") + side)
            for side, frame in enumerate((self._frame, other._frame))
        )
        sources = self._sources + other._sources
        return Shards(left.union(right), self.count, read_both, _placed=False, _sources=sources)

    def collect(self) -> list[Item]:
        """All the items, on the driver and in order. They had better be small."""
        table = self._post(lambda shard, item: [(shard, 0, item)]).toArrow()
        return [item for _, item in _items(_sole, table.to_batches())]

    def rows(self, tables: Callable[[Item], Iterable[pa.Table]], schema: str) -> DataFrame:
        """The items' tables as one DataFrame. Their types must be exactly those of the `schema`."""
        unfold = _Task(partial(_unfold, self._read, tables), self._sources)
        return self._gathered().mapInArrow(unfold, schema)

    def _post(self, write: Callable[[int, Item], Iterable[_Letter]]) -> DataFrame:
        return self._gathered().mapInArrow(_Task(partial(_forward, self._read, write)), _ROWS)

    def _gathered(self) -> DataFrame:
        if self._placed:
            return self._frame
        return self._frame.repartitionById(self.count, sql.col("shard").cast("int"))


@dataclass
class _Task:
    """A function that may refer to all the topics, so a worker unpacks it once for all its tasks.

    A DataFrame of Spark Connect holds this, and through the `sources` the views that it reads.
    The token keeps Spark from taking an earlier reading of the same files out of its cache.
    """

    function: Callable[[Batches], Iterator[pa.RecordBatch]]
    sources: tuple[object, ...] = ()

    def __post_init__(self) -> None:
        self._shipped = uuid.uuid4(), packed(self.function)

    def __call__(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        return self.function(batches)

    def __reduce__(self) -> tuple[Any, ...]:
        return _function_in, self._shipped


@lru_cache(2)  # a task can pass through two functions, and each may come to any worker
def _function_in(token: uuid.UUID, data: bytes) -> Any:
    return unpacked(data)


def _build(
    make: Callable[[dict[str, pa.Table]], Any],
    columns: dict[str, list[str]],
    batches: Batches,
) -> Iterator[pa.RecordBatch]:
    if filled := [batch for batch in batches if batch.num_rows]:
        rows = pa.Table.from_batches(filled)
        tables = {
            name: rows.select(own).filter(compute.equal(rows["table"], at))
            for at, (name, own) in enumerate(columns.items())
        }
        yield _row(rows["shard"][0].as_py(), 0, make(tables))


def _make(make: Callable[[int], Any], batches: Batches) -> Iterator[pa.RecordBatch]:
    for number in (number for batch in batches for number in batch["id"].to_pylist()):
        if (item := make(number)) is not None:
            yield _row(number, 0, item)


def _forward(
    read: Callable[[int, _Inbox], Item],
    write: Callable[[int, Item], Iterable[_Letter]],
    batches: Batches,
) -> Iterator[pa.RecordBatch]:
    numba.set_num_threads(1)  # Spark gives a task one core
    for shard, item in _items(read, batches):
        for letter in write(shard, item):
            yield _row(*letter)


def _unfold(
    read: Callable[[int, _Inbox], Item],
    tables: Callable[[Item], Iterable[pa.Table]],
    batches: Batches,
) -> Iterator[pa.RecordBatch]:
    numba.set_num_threads(1)
    for _, item in _items(read, batches):
        for table in tables(item):
            yield from table.to_batches()


def _items(read: Callable[[int, _Inbox], Item], batches: Batches) -> Iterator[tuple[int, Item]]:
    """Shards and senders are in ascending order, so that no sum depends on who came first."""
    inboxes: dict[int, _Inbox] = defaultdict(dict)
    for batch in batches:
        shards, senders = (to_numpy(batch[name]).tolist() for name in ("shard", "sender"))
        for shard, sender, content in zip(shards, senders, batch["content"], strict=True):
            inboxes[shard][sender] = unpacked(content.as_buffer())
    for shard in sorted(inboxes):
        yield shard, read(shard, dict(sorted(inboxes.pop(shard).items())))


def _row(shard: int, sender: int, content: object) -> pa.RecordBatch:
    data = packed(content)
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int32)), pa.py_buffer(data)]
    numbers = [from_numpy(np.array([number], np.int64)) for number in (shard, sender)]
    columns = [*numbers, pa.Array.from_buffers(pa.binary(), 1, buffers)]
    return pa.RecordBatch.from_arrays(columns, ["shard", "sender", "content"])


@cache
def _unwanted() -> "SimpleQueue[tuple[SparkSession, str]]":
    """A thread drops these views. A finalizer must not: it may run amid a call to the JVM."""
    views = SimpleQueue[tuple[SparkSession, str]]()

    def release(spark: SparkSession, view: str) -> None:
        with suppress(Exception):  # the session may have ended, and its cache with it
            spark.catalog.dropTempView(view)

    def release_each() -> None:
        while True:
            release(*views.get())

    threading.Thread(target=release_each, daemon=True).start()
    return views
