"""A bound at any size: each region of the event space, times the brokers that it must reach.

An event enters every broker on the way to a subscriber who wants it. On each level of the tree,
take some of those subscribers whose choices of broker are disjoint: each needs a broker of its own.
And within each connected part of the network, they need enough brokers to hold them all. A level
counts only the subscribers who cannot join a leaf above it.

The event space is cut into cells, and a cell counts the subscribers who want all of it. A cell that
nobody wants whole counts the union of the interests in it.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ...core.arrays import Floats, Ints, offsets
from ...core.deadline import Deadline
from ...problems.sa.instance import Sa
from .union import union_within

_ROUNDING = 1e-12
_UNION_WORK = 400
"""For each rectangle in a cell: how many may be looked at before its union is underestimated."""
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
    """For plans that keep the leaves' load `limits`. At the deadline no further cell is cut."""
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
        depths = range(1, instance.tree.depth.max() + 1)
        levels = [_level(instance, limits, depth) for depth in depths]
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
        work = _UNION_WORK * (len(rows) + _PIVOTS)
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
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    tree, allowed = instance.tree, instance.reach.allowed
    below = tree.below[tree.depth == depth]
    passing = np.flatnonzero(~allowed[:, ~below.any(axis=0)].any(axis=1))
    choices: Any = csr_array(allowed[passing]) @ csr_array(below.T)
    first = choices.indices[choices.indptr[:-1]]
    joined = (choices.data, (np.repeat(first, np.diff(choices.indptr)), choices.indices))
    parts, label = connected_components(csr_array(joined, shape=(len(below),) * 2), directed=False)
    part, holds = np.full(len(allowed), -1), below @ limits
    part[passing] = label[first]
    room = np.zeros((parts, np.bincount(label).max() + 1), np.int64)
    for number in range(parts):
        sizes = np.sort(holds[label == number])[::-1]
        room[number, 1 : len(sizes) + 1] = sizes
    fewest = np.argsort(np.diff(choices.indptr), kind="stable")[:_MOST_GROUPS]
    bits = np.packbits(choices[fewest].toarray(), axis=1)
    return _Level(passing[fewest], np.ascontiguousarray(bits), part, room.cumsum(axis=1))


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
