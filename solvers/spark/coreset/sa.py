"""SLP with its weighted sampling and its cover tests on Spark. The flows stay on the driver."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from ....core.arrays import Flags, Floats, Ints, any_in_rows
from ....core.arrow import from_numpy, to_numpy
from ....core.random import random_keys
from ....heuristics.sa.covering import Bits, inside_bits
from ....heuristics.sa.filters import Filters
from ....heuristics.sa.preliminary import LEAST_WEIGHT, Split, valid_doublings
from ....problems.sa.instance import Sa
from ....problems.workload import pair_keys
from ...sa import PROBLEM
from ...sa.slp import slp
from ...search import Search
from ..instance import OnSpark
from ..shards import Shards
from ..workload import shard_count


def coreset(search: Search[OnSpark[Sa]], **options: Any) -> None:
    weights = partial(sharded_weights, search.instance.spark)
    slp(search.child(problem=PROBLEM, instance=search.instance.on_driver), weights, **options)


class _SubscriberGroups(NamedTuple):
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


def sharded_weights(spark: SparkSession, split: Split) -> "ShardedWeights":
    rows, count = spark.createDataFrame(subscriber_rows(split)), shard_count(len(split.subscribers))
    groups = Shards.build({"rows": rows}, "group", count, lambda own: merge_rows(own["rows"]))
    return ShardedWeights(groups.keep(), split)


def subscriber_rows(split: Split) -> pa.Table:
    interests, subscribers = split.instance.interests, split.subscribers
    group = pair_keys(interests.distinct[1][subscribers], split.group)
    columns = [group, subscribers, *interests.faces[subscribers].T]
    names = ["group", "subscriber", *(f"face{face}" for face in range(len(columns) - 2))]
    return pa.Table.from_arrays([*map(from_numpy, columns)], names)


class ShardedWeights:
    """The `Weights` of a split."""

    def __init__(self, groups: Shards[_SubscriberGroups], split: Split) -> None:
        self._kinds = groups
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


def merge_rows(rows: pa.Table) -> _SubscriberGroups:
    group, subscriber, *faces = (to_numpy(column) for column in rows.columns)
    order = np.argsort(subscriber)
    groups, first, count = np.unique(group[order], return_index=True, return_counts=True)
    row, nothing = order[first], np.zeros(len(groups), np.int64)
    boxes = np.column_stack(faces)[row]
    return _SubscriberGroups(
        subscriber[row], count, boxes, groups & 0xFFFFFFFF, nothing, nothing > 0
    )


def _draw(size: int, seed: int, groups: _SubscriberGroups) -> tuple[Floats, Ints]:
    exponential = 1e-300 - np.log1p(-random_keys(seed, groups.first))
    keys = np.log(exponential / groups.members) - math.log(2) * groups.doublings
    least = np.lexsort((groups.first, keys))[:size]
    return keys[least].astype(np.float64), groups.first[least]


def _test(
    judge: Ints, allowed: Bits, filters: Filters, groups: _SubscriberGroups
) -> tuple[_SubscriberGroups, _Tested]:
    inside = inside_bits(filters, judge, groups.faces, np.ones(len(groups.faces), np.bool_))
    missed, scale = ~any_in_rows(inside & allowed[groups.group]), int(groups.doublings.max())
    weight = groups.members * np.exp2(groups.doublings - scale)
    weights = float(weight[missed].sum()), float(weight[~missed].sum())
    return groups._replace(missed=missed), _Tested(
        int(groups.members[missed].sum()), scale, weights
    )


def _double(doublings: int, groups: _SubscriberGroups) -> _SubscriberGroups:
    return groups._replace(doublings=groups.doublings + doublings * groups.missed)
