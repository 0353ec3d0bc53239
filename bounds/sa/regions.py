"""A bound at any size: each region of the event space, times the brokers that it must reach.

An event enters every broker on the way to a subscriber who wants it. On each level of the tree,
take some of those subscribers whose choices of broker are disjoint: each needs a broker of its own.
And within each connected part of the network, they need enough brokers to hold them all. A level
counts only the subscribers who cannot join a leaf above it.

The event space is cut into cells, and a cell counts the subscribers who want all of it. A cell that
nobody wants whole counts the union of the interests in it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ...core.arrays import Flags, Floats, Ints, offsets
from ...core.deadline import Deadline
from ...problems.sa.instance import Sa
from .union import union_within

_ROUNDING = 1e-12
_UNION_WORK = 1600
"""For each rectangle in a cell: the faces that may be looked at before its union is cut short."""
_MOST_WORK, _HURRIED_WORK = 50_000_000, 500_000
"""The same for a whole cell, before the deadline and after it."""
_MOST_GROUPS = 2000
_PIVOTS = 64


class _Level(NamedTuple):
    """For the `groups` that must pass this level, those with the fewest choices first.

    Each has packed bits for its `choices`. Every group has a `part`, or −1 if it need not pass,
    and ``room[p, k]`` is what the k largest brokers of part p hold.
    """

    groups: Ints
    choices: NDArray[np.uint8]
    part: Ints
    room: Ints


def regions_bound(instance: Sa, limits: Ints, cells: int, deadline: Deadline) -> float:
    """For plans that keep the leaves' load `limits`. The deadline leaves out levels and cuts."""
    if len(instance.interests) == 0:
        return 0.0
    regions = _Regions(instance, limits, deadline)
    boxes, nobody = instance.interests.distinct[0], np.zeros(len(instance.reach.allowed), np.int64)
    total = regions.bound(boxes.max(axis=0), np.arange(len(boxes)), nobody, cells)
    return total * (1 - _ROUNDING)


class _Regions:
    def __init__(self, instance: Sa, limits: Ints, deadline: Deadline) -> None:
        self._boxes, number = instance.interests.distinct
        self._start = offsets(np.bincount(number))
        self._group = instance.reach.group[np.argsort(number)]
        levels = [_level(instance, limits, 1)]
        while len(levels) < instance.tree.depth.max() and not deadline.expired:
            levels.append(_level(instance, limits, len(levels) + 1))
        self._levels = [level for level in levels if len(level.groups)]
        self._fewest_hops = sum(bool(np.all(level.part >= 0)) for level in levels)
        self._deadline = deadline

    def bound(self, cell: Floats, rows: Ints, whole: Ints, cells: int) -> float:
        """`rows` may meet the cell, and `whole` counts, by group, others who want all of it."""
        whole = whole.copy()
        rows = _absorb(cell, self._boxes, rows, self._start, self._group, whole)
        if len(rows) and cells > 1 and not self._deadline.expired:
            halves = _halves(cell, self._boxes[rows[:: 1 + len(rows) // _PIVOTS]])
            return sum(self.bound(half, rows, whole, cells // 2) for half in halves)
        if whole.any():
            brokers = sum(_brokers_needed(level, whole) for level in self._levels)
            return brokers * float(np.prod(cell.reshape(2, -1).sum(axis=0)))
        most = _HURRIED_WORK if self._deadline.expired else _MOST_WORK
        work = min(_UNION_WORK * (len(rows) + _PIVOTS), most) / len(cell)
        return self._fewest_hops * union_within(cell, self._boxes, rows, work)


def _halves(cell: Floats, boxes: Floats) -> tuple[Floats, Floats]:
    """Cut at the median of the boxes' faces, on the axis where most of them lie inside the cell."""
    dimensions, inside = len(cell) // 2, boxes < cell
    axis = int(np.argmax(inside.sum(axis=0).reshape(2, -1).sum(axis=0)))
    low, high = axis, axis + dimensions
    cuts = np.sort(np.r_[-boxes[inside[:, low], low], boxes[inside[:, high], high]])
    below, above = cell.copy(), cell.copy()
    below[high], above[low] = cuts[len(cuts) // 2], -cuts[len(cuts) // 2]
    return below, above


def _level(instance: Sa, limits: Ints, depth: int) -> _Level:
    brokers = np.flatnonzero(instance.tree.depth == depth)
    above = np.searchsorted(brokers, instance.tree.above_leaves(depth))
    passes = instance.tree.depth[instance.tree.leaves] >= depth
    choices, count, label, part = _choices(instance.reach.allowed, above, passes, len(brokers))
    holds = np.bincount(above[passes], limits[passes], len(brokers)).astype(np.int64)
    used, part[count > 0] = np.unique(part[count > 0], return_inverse=True)
    room = np.zeros((len(used), np.bincount(label).max() + 1), np.int64)
    for number, root in enumerate(used):
        sizes = np.sort(holds[label == root])[::-1]
        room[number, 1 : len(sizes) + 1] = sizes
    fewest = np.argsort(count, kind="stable")[np.count_nonzero(count == 0) :][:_MOST_GROUPS]
    return _Level(fewest, choices[fewest], part, room.cumsum(axis=1))


@njit(cache=True)
def _choices(
    allowed: Flags, above: Ints, passes: Flags, brokers: int
) -> tuple[NDArray[np.uint8], Ints, Ints, Ints]:
    """Each group's choices as bits, and their count; then each broker's part, and each group's.

    A leaf that `passes` the level lies below the broker `above` it. A group that may join any
    other leaf has the count 0 and the part −1. A part is named after one of its brokers.
    """
    bits = np.zeros((len(allowed), brokers // 8 + 1), np.uint8)
    count, first = np.zeros(len(allowed), np.int64), np.full(len(allowed), -1)
    label = np.arange(brokers)
    for group in range(len(allowed)):
        leaves = np.flatnonzero(allowed[group])
        if not passes[leaves].all():
            continue
        for broker in above[leaves]:
            count[group] += bits[group, broker >> 3] >> (broker & 7) & 1 == 0
            bits[group, broker >> 3] |= 1 << (broker & 7)
            first[group] = broker if first[group] < 0 else first[group]
            if label[broker] != label[first[group]]:
                label = np.where(label == label[broker], label[first[group]], label)
    return bits, count, label, np.where(first < 0, -1, label[first])


@njit(cache=True)
def _absorb(cell: Floats, boxes: Floats, rows: Ints, start: Ints, group: Ints, whole: Ints) -> Ints:
    """Count in `whole` those who want all of the cell, and return the boxes that only meet it."""
    dimensions, partial, count = len(cell) // 2, np.empty_like(rows), 0
    for row in rows:
        meets = fills = True
        for low in range(dimensions):
            high = low + dimensions
            meets &= min(cell[low], boxes[row, low]) + min(cell[high], boxes[row, high]) > 0
            fills &= (boxes[row, low] >= cell[low]) & (boxes[row, high] >= cell[high])
        partial[count] = row
        count += meets & ~fills
        for subscriber in range(start[row], start[row + 1] if fills else 0):
            whole[group[subscriber]] += 1
    return partial[:count]


@njit(cache=True)
def _brokers_needed(level: _Level, whole: Ints) -> int:
    groups, choices, part, room = level
    wanting, apart = np.zeros(len(room), np.int64), np.zeros(len(room), np.int64)
    for group in range(len(whole)):
        if part[group] >= 0:
            wanting[part[group]] += whole[group]
    taken = np.zeros(choices.shape[1], np.uint8)
    for position, group in enumerate(groups):
        free = whole[group] > 0
        for byte in range(len(taken) if free else 0):
            free &= taken[byte] & choices[position, byte] == 0
        for byte in range(len(taken) if free else 0):
            taken[byte] |= choices[position, byte]
        apart[part[group]] += free
    needed = 0
    for number in range(len(room)):
        needed += max(apart[number], np.searchsorted(room[number], wanting[number]))
    return needed
