"""Sums over all shards, for each topic or other key.

A shard reports each of its topics once, however many subscribers that topic has. Tasks add up
ranges of the keys, and the driver receives only the result.
"""

from collections.abc import Iterable, Mapping
from functools import partial, reduce
from itertools import pairwise
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...core.arrays import Floats, Ints
from .shards import Shards

Keys = NDArray[np.int32 | np.int64]

FAN_IN = 4
"""One task adds up about as much as this many shards report."""


class Tally(NamedTuple):
    """Each of the `columns` has an entry for each of the ascending `keys`. `totals` have no key."""

    keys: Keys
    columns: Floats
    totals: Floats

    @classmethod
    def of(cls, keys: Keys, *columns: ArrayLike, totals: Iterable[float] = ()) -> "Tally":
        """Keys with nothing but zeros are left out."""
        stacked = np.array(columns, np.float64).reshape(len(columns), len(keys))
        some = np.flatnonzero(stacked.any(axis=0))
        return cls(keys[some], stacked.take(some, axis=1), np.array([*totals], np.float64))

    def dense(self, limit: int) -> Floats:
        """The columns, with an entry for each key below the limit."""
        columns = np.zeros((len(self.columns), limit))
        columns[:, self.keys] = self.columns
        return columns


def add_up(tallies: Shards[Tally], limit: int) -> Tally:
    """The sum of tallies whose keys are from 0 to below the `limit`."""
    ranges = range_count(tallies.count)
    if ranges == 1:
        return _merge(tallies.collect())
    edges = np.array([limit * i // ranges for i in range(ranges + 1)])
    parts = tallies.regroup(partial(_split, edges), ranges).map(_merge_inbox).collect()
    keys, columns = np.concatenate([p.keys for p in parts]), np.hstack([p.columns for p in parts])
    return Tally(keys, columns, parts[0].totals)


def reduced(items: Shards[Any]) -> Any:
    """The sum of items that are small: anything that has ``+``, or plain tuples of such."""
    if (ranges := range_count(items.count)) > FAN_IN:
        parts = items.map_numbered(lambda number, item: {number // FAN_IN: item})
        items = parts.regroup(dict, ranges).map(lambda inbox: reduce(_plus, inbox.values()))
    return reduce(_plus, items.collect())


def _plus(a: Any, b: Any) -> Any:
    return tuple(map(add, a, b)) if type(a) is tuple else a + b


def range_count(shards: int) -> int:
    return -(-shards // FAN_IN)


def _split(edges: Ints, tally: Tally) -> dict[int, Tally]:
    cuts = pairwise(np.searchsorted(tally.keys, edges).tolist())
    return {
        number: Tally(tally.keys[low:high], tally.columns[:, low:high], tally.totals)
        for number, (low, high) in enumerate(cuts)
    }


def _merge_inbox(inbox: Mapping[int, Tally]) -> Tally:
    return _merge(list(inbox.values()))


def _merge(tallies: list[Tally]) -> Tally:
    keys, totals = np.concatenate([t.keys for t in tallies]), np.sum([t.totals for t in tallies], 0)
    columns = np.hstack([tally.columns for tally in tallies])
    if len(keys) == 0:
        return Tally(keys, columns, totals)
    low, high = int(keys.min()), int(keys.max())
    if high - low < len(keys):
        place = np.subtract(keys, low, dtype=np.int64)
        sums = (np.bincount(place, column) for column in columns)
        return Tally.of(np.arange(low, high + 1, dtype=keys.dtype), *sums, totals=totals)
    order = np.argsort(keys, kind="stable")  # which merges the sorted runs
    keys = keys[order]
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    return Tally(keys[first], np.add.reduceat(columns.take(order, axis=1), first, axis=1), totals)
