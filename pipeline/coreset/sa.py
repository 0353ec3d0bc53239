"""SLP's weights, draws and cover tests on Spark.

Subscribers with the same interest and the same leaves in reach are one kind. A draw is without
replacement: the kinds with the least exponential number over their weight. That number depends
on the kind alone, so the draw is the same for any number of shards.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from ...core.arrays import Flags, Floats, Ints, any_in_rows
from ...core.arrow import from_numpy, to_numpy
from ...core.lots import lots_for
from ...heuristics.sa.covering import Bits, inside_bits
from ...heuristics.sa.filters import Filters
from ...heuristics.sa.preliminary import LEAST_WEIGHT, Split, valid_doublings
from ...problems.workload import pair_keys
from ..engine.shards import Shards
from ..engine.workload import shard_count


class _Kinds(NamedTuple):
    """Each weighs its `members` × 2 ** `doublings`, and is named after its `first` subscriber."""

    first: Ints
    members: Ints
    faces: Floats
    group: Ints
    doublings: Ints
    missed: Flags


class _Tested(NamedTuple):
    """The weights are in units of 2 ** `scale`."""

    missed: int
    scale: int
    weights: tuple[float, float]


def spread_weights(spark: SparkSession, split: Split) -> "SpreadWeights":
    rows, count = spark.createDataFrame(subscriber_rows(split)), shard_count(len(split.subscribers))
    return SpreadWeights(Shards.build(rows, "kind", count, merge_rows).keep(), split)


def subscriber_rows(split: Split) -> pa.Table:
    interests, subscribers = split.instance.interests, split.subscribers
    kind = pair_keys(interests.distinct[1][subscribers], split.group)
    columns = [kind, subscribers, *interests.faces[subscribers].T]
    names = ["kind", "subscriber", *(f"face{face}" for face in range(len(columns) - 2))]
    return pa.Table.from_arrays([*map(from_numpy, columns)], names)


class SpreadWeights:
    """The `Weights` of a split."""

    def __init__(self, kinds: Shards[_Kinds], split: Split) -> None:
        self._kinds = kinds
        self._covering = partial(_test, split.judge, np.packbits(split.allowed, axis=1))
        self._weights = (0.0, 0.0)

    def draw(self, size: int, rng: np.random.Generator) -> Ints:
        drawn = self._kinds.map(partial(_draw, size, int(rng.integers(2**62)))).collect()
        keys, first = (np.concatenate(column) for column in zip(*drawn, strict=True))
        return np.sort(first[np.lexsort((first, keys))[:size]])

    def test(self, filters: Filters) -> int:
        self._kinds, reports = self._kinds.step(partial(self._covering, filters))
        tested = reports.collect()
        top = max(own.scale for own in tested)
        weights = np.sum([np.ldexp(own.weights, own.scale - top) for own in tested], axis=0)
        self._weights = tuple(np.maximum(weights, LEAST_WEIGHT).tolist())
        return sum(own.missed for own in tested)

    def reweight(self) -> int:
        doublings = valid_doublings(*self._weights)
        self._kinds = self._kinds.map(partial(_double, doublings))
        return doublings


def merge_rows(rows: pa.Table) -> _Kinds:
    kind, subscriber, *faces = (to_numpy(column) for column in rows.columns)
    order = np.argsort(subscriber)
    kinds, first, count = np.unique(kind[order], return_index=True, return_counts=True)
    row, nothing = order[first], np.zeros(len(kinds), np.int64)
    boxes = np.column_stack(faces)[row]
    return _Kinds(subscriber[row], count, boxes, kinds & 0xFFFFFFFF, nothing, nothing > 0)


def _draw(size: int, seed: int, kinds: _Kinds) -> tuple[Floats, Ints]:
    exponential = 1e-300 - np.log1p(-lots_for(seed, kinds.first))
    keys = np.log(exponential / kinds.members) - math.log(2) * kinds.doublings
    least = np.lexsort((kinds.first, keys))[:size]
    return keys[least].astype(np.float64), kinds.first[least]


def _test(judge: Ints, allowed: Bits, filters: Filters, kinds: _Kinds) -> tuple[_Kinds, _Tested]:
    inside = inside_bits(filters, judge, kinds.faces, np.ones(len(kinds.faces), np.bool_))
    missed, scale = ~any_in_rows(inside & allowed[kinds.group]), int(kinds.doublings.max())
    weight = kinds.members * np.exp2(kinds.doublings - scale)
    weights = float(weight[missed].sum()), float(weight[~missed].sum())
    return kinds._replace(missed=missed), _Tested(int(kinds.members[missed].sum()), scale, weights)


def _double(doublings: int, kinds: _Kinds) -> _Kinds:
    return kinds._replace(doublings=kinds.doublings + doublings * kinds.missed)
