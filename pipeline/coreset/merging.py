"""Merge the alike subscribers of all shards, and sample the kinds where there are too many.

Kinds meet by a hash of their pairs. A kind's priority is its weight over a uniform number, and the
highest are kept. Each of those then weighs at least the highest priority that was left out, which
keeps all sums unbiased.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints
from ...core.lots import lots_for
from ...core.random import uniform_for
from ...formulations.kinds import Kinds
from ..engine.shards import Shards
from ..engine.sums import range_count

_PAIRS_PER_KIND = 10


class Core(NamedTuple):
    """`sampled` says whether any kind was left out."""

    kinds: Kinds
    sampled: bool


def merge_and_sample(shards: Shards[Kinds], size: int, seed: int) -> Core:
    """Up to `size` kinds, with up to ten times as many pairs."""
    ranges = range_count(shards.count)
    if ranges > 1:
        met = shards.regroup(partial(_share_out, ranges), ranges)
        shards = met.map(lambda inbox: _ranked([*inbox.values()], size, seed)[0])
    kinds, priority = _ranked(shards.collect(), size, seed)
    kept = min(int(np.searchsorted(kinds.start, _PAIRS_PER_KIND * size, "right")) - 1, size)
    threshold = float(priority[kept]) if kept < len(priority) else 0.0
    kinds = kinds.pick(np.arange(kept))
    return Core(kinds._replace(weight=np.maximum(kinds.weight, threshold)), threshold > 0)


def _share_out(ranges: int, kinds: Kinds) -> dict[int, Kinds]:
    kinds, names = _merged(kinds)
    return {home: kinds.pick(np.flatnonzero(names % ranges == home)) for home in range(ranges)}


def _ranked(parts: list[Kinds], size: int, seed: int) -> tuple[Kinds, Floats]:
    """The `size` + 1 kinds of the highest priority, with their priorities."""
    kinds, names = _merged(Kinds.joined(parts))
    priority = kinds.weight / (1 - lots_for(seed, names))
    highest = np.argsort(-priority, kind="stable")[: size + 1]
    return kinds.pick(highest), priority[highest]


def _merged(kinds: Kinds) -> tuple[Kinds, Ints]:
    kinds = kinds.plainest()
    own = _names(kinds.start, kinds.topic, kinds.gives.view(np.int64), kinds.need.view(np.int64))
    names, first, kind = np.unique(own, return_index=True, return_inverse=True)
    weight = np.bincount(kind, kinds.weight, len(names)).astype(np.float64)
    return kinds.pick(first)._replace(weight=weight), names


@njit(cache=True)
def _names(start: Ints, topic: Indices, gives: Ints, need: Ints) -> Ints:
    """A hash of each kind, from the bits of its amounts. A collision could only worsen a core."""
    names = need.copy()
    for kind in range(len(names)):
        for pair in range(start[kind], start[kind + 1]):
            names[kind] = uniform_for(names[kind], int(topic[pair]), gives[pair]) * 2.0**53
    return names
