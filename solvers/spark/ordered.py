"""Shards without a shuffle, from Parquet files whose rows are in the order of their subscribers.

Each task reads a range of the rows with Arrow, and a subscriber belongs to the range in which its
first row is. The order is never taken on trust: the tasks compare each row with the one before it.
Two orders will do: that of text, which `ingest` writes, and that of numbers, with s9 before s10.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from ...core.arrays import Flags
from ...core.arrow import compute, from_numpy, to_numpy
from ...core.errors import InputError
from ...instances.parquet import count_parquet, parquet_batches
from ...problems.workload import SUBSCRIPTIONS, Workload
from .shards import Shards
from .workload import Census, Shard, TopicIndex, make_shard, shard_count, shard_of, take_census

_BATCH = 1 << 17
_NO_ROWS = pa.schema(dict.fromkeys(("subscriber", "topic"), pa.large_string()))


class _File(NamedTuple):
    path: Path
    rows: int
    stamp: tuple[int, int] | None


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (found := path.stat()).st_size, found.st_mtime_ns
    return None


def shard_in_order(
    spark: SparkSession, paths: list[Path], topics: Workload, count: int | None
) -> tuple[Shards[Shard], Census] | None:
    """None if the rows are in neither order, or if one is bad. A shuffle then sees to that."""
    files = [_File(path, count_parquet(path, SUBSCRIPTIONS), _stamp(path)) for path in paths]
    if not (rows := sum(file.rows for file in files)):
        return None
    count = int(count or shard_count(rows))
    shards = Shards.made(spark, count, partial(_cut, TopicIndex(topics), files, count)).keep()
    census = take_census(shards, topics)
    return None if census.descents or census.bad_rows else (shards.map(_sound), census)


def _sound(shard: Shard) -> Shard:
    """A shard that was lost is read again, and that must not fail in silence."""
    if shard.bad_rows:
        raise InputError("the subscriptions have changed or cannot be read. Load them again")
    return shard


def _cut(index: TopicIndex, files: list[_File], count: int, number: int) -> Shard | None:
    total = sum(file.rows for file in files)
    low, high = (total * edge // count for edge in (number, number + 1))
    if low == high:
        return None
    before = min(low, 1)
    try:
        rows = _read(files, low - before, high - low + before)
    except (InputError, pa.ArrowInvalid):
        return _refused(index)
    ids = rows["subscriber"]
    changes, descents = _compare(ids[:-1], ids[1:])
    begins = np.r_[low == 0, changes]
    if min(descents):
        return _refused(index)
    if not begins.any():
        return None
    first = int(np.argmax(begins))
    own = compute.take(ids, from_numpy(np.flatnonzero(begins))).combine_chunks()
    subscriber = np.cumsum(begins[first:], dtype=np.int32) - 1
    return replace(shard_of(index, own, subscriber, rows["topic"][first:]), descents=descents)


def _refused(index: TopicIndex) -> Shard:
    return replace(make_shard(index, {"subscriptions": _NO_ROWS.empty_table()}), bad_rows=1)


def _read(files: list[_File], skip: int, count: int) -> pa.Table:
    """So many rows, and those after them that have the subscriber of the last."""
    held, last = [], None
    for batch in _batches(files, skip):
        end = min(count, len(batch))
        if count := count - end:
            held.append(batch)
            continue
        last = batch["subscriber"][end - 1] if last is None else last
        others = compute.index(compute.equal(batch["subscriber"][end:], last), False).as_py()
        held.append(batch if others < 0 else batch[: end + others])
        if others >= 0:
            break
    return pa.concat_tables(held)


def _batches(files: list[_File], skip: int) -> Iterator[pa.Table]:
    for file in files:
        if skip < file.rows:
            if _stamp(file.path) != file.stamp:
                raise InputError(f"{file.path}: has changed")
            for batch in parquet_batches(file.path, SUBSCRIPTIONS, _BATCH, skip):
                rows = pa.Table.from_arrays([*map(batch.ids, _NO_ROWS.names)], schema=_NO_ROWS)
                rows.validate(full=True)  # that it is UTF-8
                yield rows
        skip = max(skip - file.rows, 0)


def _compare(earlier: pa.ChunkedArray, later: pa.ChunkedArray) -> tuple[Flags, tuple[int, int]]:
    """Which ids differ, and how many descend: as text, and as numbers."""
    changes, falls = (
        to_numpy(compare(earlier, later).cast(pa.uint8())) == 1
        for compare in (compute.not_equal, compute.greater)
    )
    growth = to_numpy(compute.binary_length(later)) - to_numpy(compute.binary_length(earlier))
    as_numbers = np.where(growth == 0, falls, growth < 0)
    return changes, (int(falls.sum()), int(as_numbers.sum()))
