"""Merge the alike subscribers of all shards, and sample the kinds where there are too many.

A kind's priority is its weight over a uniform number, and the highest are kept. Each of those then
weighs at least the highest priority that was left out, which keeps all sums unbiased.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as sql

from ...core.arrays import offsets
from ...core.arrow import compute, from_numpy, to_numpy
from ...formulations.kinds import Kinds
from ..engine.shards import Shards

_SCHEMA = "topic array<int>, gives array<double>, need double, weight double"
_ALIKE = ("topic", "gives", "need")
_PAIRS_PER_KIND = 10


class Core(NamedTuple):
    """`sampled` says whether any kind was left out."""

    kinds: Kinds
    sampled: bool


def merge_and_sample(shards: Shards[Kinds], size: int, seed: int) -> Core:
    """Up to `size` kinds, with up to ten times as many pairs."""
    merged = shards.rows(_rows, _SCHEMA).groupBy(*_ALIKE).agg(sql.sum("weight").alias("weight"))
    uniform = (sql.shiftrightunsigned(sql.xxhash64(sql.lit(seed), *_ALIKE), 11) + 1) / 2.0**53
    ranked = merged.withColumn("priority", sql.col("weight") / uniform)
    rows = ranked.orderBy(sql.desc("priority"), *_ALIKE).limit(size + 1).toArrow()
    start = offsets(to_numpy(compute.list_value_length(rows["topic"])))
    kept = min(int(np.searchsorted(start, _PAIRS_PER_KIND * size, "right")) - 1, size)
    threshold = rows["priority"][kept].as_py() if kept < rows.num_rows else 0.0
    rows = rows.slice(0, kept)
    topic, gives = (to_numpy(compute.list_flatten(rows[name])) for name in ("topic", "gives"))
    need, weight = to_numpy(rows["need"]).copy(), np.maximum(to_numpy(rows["weight"]), threshold)
    return Core(Kinds(start[: kept + 1], topic.copy(), gives.copy(), need, weight), threshold > 0)


def _rows(kinds: Kinds) -> Iterator[pa.Table]:
    kinds = kinds.plainest()
    start = from_numpy(kinds.start.astype(np.int32))
    lists = [pa.ListArray.from_arrays(start, from_numpy(own)) for own in (kinds.topic, kinds.gives)]
    amounts = [from_numpy(kinds.need), from_numpy(kinds.weight)]
    yield pa.Table.from_arrays([*lists, *amounts], [*_ALIKE, "weight"])
