"""Merge the alike subscribers of all shards, and sample the groups where there are too many.

Groups meet by a hash of their pairs. A group's priority is its weight over a uniform number, and
the highest are kept. Each of those then weighs at least the highest priority that was left out,
which keeps all sums unbiased.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numba import njit

from ....core.arrays import Floats, Indices, Ints
from ....core.random import random_keys, uniform_for
from ....formulations.groups import SubscriberGroups
from ..shards import Shards
from ..sums import range_count

_PAIRS_PER_GROUP = 10


class Core(NamedTuple):
    """`sampled` says whether any group was left out."""

    groups: SubscriberGroups
    sampled: bool


def merge_and_sample(shards: Shards[SubscriberGroups], size: int, seed: int) -> Core:
    """Up to `size` groups, with up to ten times as many pairs."""
    ranges = range_count(shards.count)
    if ranges > 1:
        met = shards.regroup(partial(_share_out, ranges), ranges)
        shards = met.map(lambda inbox: _ranked([*inbox.values()], size, seed)[0])
    groups, priority = _ranked(shards.collect(), size, seed)
    kept = min(int(np.searchsorted(groups.start, _PAIRS_PER_GROUP * size, "right")) - 1, size)
    threshold = float(priority[kept]) if kept < len(priority) else 0.0
    groups = groups.pick(np.arange(kept))
    return Core(groups._replace(weight=np.maximum(groups.weight, threshold)), threshold > 0)


def _share_out(ranges: int, groups: SubscriberGroups) -> dict[int, SubscriberGroups]:
    groups, names = _merged(groups)
    return {home: groups.pick(np.flatnonzero(names % ranges == home)) for home in range(ranges)}


def _ranked(parts: list[SubscriberGroups], size: int, seed: int) -> tuple[SubscriberGroups, Floats]:
    """The `size` + 1 groups of the highest priority, with their priorities."""
    groups, names = _merged(SubscriberGroups.joined(parts))
    priority = groups.weight / (1 - random_keys(seed, names))
    highest = np.argsort(-priority, kind="stable")[: size + 1]
    return groups.pick(highest), priority[highest]


def _merged(groups: SubscriberGroups) -> tuple[SubscriberGroups, Ints]:
    groups = groups.plainest()
    own = _names(
        groups.start, groups.topic, groups.gives.view(np.int64), groups.need.view(np.int64)
    )
    names, first, group = np.unique(own, return_index=True, return_inverse=True)
    weight = np.bincount(group, groups.weight, len(names)).astype(np.float64)
    return groups.pick(first)._replace(weight=weight), names


@njit(cache=True)
def _names(start: Ints, topic: Indices, gives: Ints, need: Ints) -> Ints:
    """A hash of each group, from the bits of its amounts. A collision could only worsen a core."""
    names = need.copy()
    for group in range(len(names)):
        for pair in range(start[group], start[group + 1]):
            names[group] = uniform_for(names[group], int(topic[pair]), gives[pair]) * 2.0**53
    return names
