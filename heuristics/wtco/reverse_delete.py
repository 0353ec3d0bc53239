"""Reverse delete: from the last link to the first, drop each that the others can do without.

When a link's turn comes, the others are all the earlier links and the later ones that were kept.
So the order is halved again and again: with a range's first half in a union-find, decide its second
half; then take the first half out, put in what was kept of the second, and decide the first. Each
edge goes in about log(links) times, where a search for each link would cross the whole overlay.
"""

import numpy as np
from numba import njit

from ...core.arrays import Flags, Indices, Ints
from ...core.deadline import Deadline
from ...core.union_find import singletons
from ...problems.workload import Workload
from ...problems.wtco.layers import Layers, layers_of
from ...problems.wtco.network import Links

_SLICE = 4096


def reverse_delete(workload: Workload, in_order: Ints, deadline: Deadline) -> Ints:
    """What is left of a valid overlay. The links that the deadline leaves undecided stay."""
    keys, order = np.unique(in_order, return_inverse=True)
    layers = layers_of(workload, Links(keys, np.zeros(len(keys))))
    kept, sets = np.ones(len(keys), np.bool_), singletons(workload.pairs)
    undo = np.zeros((workload.pairs + 1, 2), np.int32)
    marks = np.zeros((len(keys).bit_length() + 1, 2), np.int64)
    for last in range(len(keys), 0, -_SLICE):
        if not deadline.expired:
            _decide(layers, order, kept, sets, undo, marks, max(last - _SLICE, 0), last)
    return keys[kept]


@njit(cache=True, nogil=True)
def _decide(
    layers: Layers,
    order: Ints,
    kept: Flags,
    sets: Indices,
    undo: Indices,
    marks: Ints,
    first: int,
    last: int,
) -> None:
    """Decide the places from `last` − 1 down to `first`, whose bits spell their ways down.

    ``marks[level]`` holds the number of unions before and after that level's half went in.
    """
    for place in range(last - 1, first - 1, -1):
        top = len(marks) - 2
        while place + 1 < len(order) and place >> top == (place + 1) >> top:
            top -= 1
        unions = marks[top, 0]
        _take_back(sets, undo, unions, marks[0, 1])
        for level in range(top, -1, -1):
            marks[level, 0] = unions
            sibling = (place >> level ^ 1) << level
            for link in order[sibling : sibling + (1 << level)]:
                if kept[link]:
                    unions = _put_in(layers, link, sets, undo, unions)
        marks[0, 1] = _put_in(layers, order[place], sets, undo, unions)
        kept[order[place]] = marks[0, 1] > unions


@njit(cache=True)
def _put_in(layers: Layers, link: int, sets: Indices, undo: Indices, unions: int) -> int:
    """Unite the ends of a link's edges, with no path compression, so that it can be undone."""
    for edge in range(layers.start[link], layers.start[link + 1]):
        large, small = layers.tail[edge], layers.head[edge]
        while sets[large] >= 0:
            large = sets[large]
        while sets[small] >= 0:
            small = sets[small]
        if large != small:
            if sets[large] > sets[small]:
                large, small = small, large
            undo[unions, 0], undo[unions, 1] = small, sets[small]
            sets[large] += sets[small]
            sets[small] = large
            unions += 1
    return unions


@njit(cache=True)
def _take_back(sets: Indices, undo: Indices, keep: int, unions: int) -> None:
    for union in range(unions - 1, keep - 1, -1):
        small, size = undo[union, 0], undo[union, 1]
        sets[sets[small]] -= size
        sets[small] = size
