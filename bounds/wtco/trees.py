"""Minimum spanning trees of all layers at once, and the dearest edge on a path through them."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints
from ...core.union_find import find, singletons, unite
from ...problems.wtco.layers import Layers


@njit(cache=True, nogil=True)
def spanning_edges(layers: Layers, cost: Floats) -> Indices:
    """Borůvka's algorithm: each piece takes its cheapest edge out, and the pieces are renumbered.

    Ties go to the earlier edge, so the edges that are taken form no cycle.
    """
    count, size = len(cost), len(layers.topic)
    tail, head = layers.tail.astype(np.uint32), layers.head.astype(np.uint32)
    edge = np.arange(count, dtype=np.uint32)
    tree, taken = np.empty(size, np.int32), 0
    while count:
        lowest, choice = np.full(size, np.inf), np.full(size, -1, np.int32)
        for at in range(count):
            price, one, other = cost[edge[at]], tail[at], head[at]
            choice[one] = at if price < lowest[one] else choice[one]
            lowest[one] = min(price, lowest[one])
            choice[other] = at if price < lowest[other] else choice[other]
            lowest[other] = min(price, lowest[other])
        sets = singletons(size)
        for at in choice:
            if at >= 0 and unite(sets, np.int32(tail[at]), np.int32(head[at])):
                tree[taken] = edge[at]
                taken += 1
        number, size = _renumbered(sets)
        left = np.uint64(0)
        for at in range(count):
            one, other = number[tail[at]], number[head[at]]
            tail[left], head[left], edge[left] = one, other, edge[at]
            left += np.uint64(one != other)
        count = np.int64(left)
    return tree[:taken]


@njit(cache=True)
def _renumbered(sets: Indices) -> tuple[np.ndarray, int]:
    number, count = np.empty(len(sets), np.uint32), 0
    for element in range(len(sets)):
        number[element] = count
        count += sets[element] < 0
    for element in range(len(sets)):
        number[element] = number[find(sets, element)]
    return number, count


class Bottlenecks(NamedTuple):
    """The vertices in a row, in which each piece that Kruskal's algorithm forms is a run.

    The dearest edge on the tree's path between two vertices is then the widest gap between their
    places. ``widest[k, i]`` is the widest of the 2^k gaps that follow place i.
    """

    place: Indices
    widest: Floats


def bottlenecks(layers: Layers, cost: Floats, tree: Indices) -> Bottlenecks:
    tree = tree[np.argsort(cost[tree])]
    place, gap = _line_up(len(layers.topic), layers.tail[tree], layers.head[tree], cost[tree])
    widest = np.tile(gap, (int(np.bincount(layers.topic).max()).bit_length(), 1))
    for level in range(1, len(widest)):
        half, below = 1 << level - 1, widest[level - 1]
        widest[level, :-half] = np.maximum(below[:-half], below[half:])
    return Bottlenecks(place, widest)


@njit(cache=True, nogil=True)
def dearest_on_paths(paths: Bottlenecks, tail: Indices, head: Indices, level_of: Ints) -> Floats:
    """For each edge, the dearest on the tree's path between its ends. `level_of` is ⌊log₂⌋."""
    dearest = np.empty(len(tail))
    for edge in range(len(tail)):
        one, other = paths.place[tail[edge]], paths.place[head[edge]]
        first, last = min(one, other), max(one, other)
        level = level_of[last - first]
        dearest[edge] = max(paths.widest[level, first], paths.widest[level, last - (1 << level)])
    return dearest


@njit(cache=True, nogil=True)
def _line_up(size: int, tail: Indices, head: Indices, cost: Floats) -> tuple[Indices, Floats]:
    """Each vertex's place, and the gap after each place, from tree edges by ascending cost."""
    sets, following, gap = singletons(size), np.full(size, -1), np.zeros(size)
    first, last = np.arange(size), np.arange(size)
    for edge in range(len(cost)):
        left, right = find(sets, tail[edge]), find(sets, head[edge])
        following[last[left]], gap[last[left]] = first[right], cost[edge]
        unite(sets, tail[edge], head[edge])
        root = find(sets, tail[edge])
        first[root], last[root] = first[left], last[right]
    place, in_row, count = np.empty(size, np.int32), np.empty(size), 0
    for root in range(size):
        vertex = first[root] if sets[root] < 0 else -1
        while vertex >= 0:
            place[vertex], in_row[count] = count, gap[vertex]
            vertex, count = following[vertex], count + 1
    return place, in_row
