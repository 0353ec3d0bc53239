"""Some links as one graph with a layer for each topic.

A *vertex* is a subscription: a node in the layer of one of its topics. A link has an *edge* in the
layer of each topic that its ends share. An overlay is valid when its edges connect each layer.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Indices, Ints, offsets
from ...core.union_find import roots, singletons, unite
from ..workload import Workload
from .network import Links


class Layers(NamedTuple):
    """Link i has the edges ``start[i]:start[i + 1]``, each from a `tail` to a `head`."""

    weight: Floats
    start: Ints
    tail: Indices
    head: Indices
    topic: Indices
    """Of each vertex."""

    def link_of_edges(self) -> Indices:
        return np.repeat(np.arange(len(self.weight), dtype=np.int32), np.diff(self.start))


def layers_of(workload: Workload, links: Links) -> Layers:
    start = offsets(shared_topics(workload, links.keys))
    tail, head = _edges(workload.start, workload.topic, workload.topics, links.keys, start[-1])
    return Layers(links.weight, start, tail, head, workload.topic)


def shared_topics(workload: Workload, keys: Ints) -> Ints:
    """How many topics the ends of each link share."""
    return _shared(workload.start, workload.topic, workload.topics, keys)


@njit(cache=True, nogil=True)
def pieces(layers: Layers, chosen: Flags) -> Indices:
    """For each vertex, one that stands for all that the chosen links connect it to."""
    sets = singletons(len(layers.topic))
    for link in range(len(chosen)):
        if chosen[link]:
            for edge in range(layers.start[link], layers.start[link + 1]):
                unite(sets, layers.tail[edge], layers.head[edge])
    return roots(sets)


@njit(cache=True, nogil=True)
def _shared(start: Ints, topic: Indices, topics: int, keys: Ints) -> Ints:
    counts = np.zeros(len(keys), np.int64)
    follower, marked = np.full(topics, -1, np.int32), -1
    for link, key in enumerate(keys):
        a, b = key >> 32, key & 0xFFFFFFFF
        if a != marked:
            follower[topic[start[a] : start[a + 1]]] = marked = a
        for followed in topic[start[b] : start[b + 1]]:
            counts[link] += follower[followed] == a
    return counts


@njit(cache=True, nogil=True)
def _edges(
    start: Ints, topic: Indices, topics: int, keys: Ints, count: int
) -> tuple[Indices, Indices]:
    tail, head = np.empty(count + 1, np.int32), np.empty(count + 1, np.int32)
    vertex, marked, edge = np.full(topics, -1, np.int32), -1, 0
    for key in keys:
        a, b = key >> 32, key & 0xFFFFFFFF
        if a != marked:
            marked = a
            for pair in range(start[a], start[a + 1]):
                vertex[topic[pair]] = pair
        for pair in range(start[b], start[b + 1]):
            tail[edge], head[edge] = vertex[topic[pair]], pair
            edge += tail[edge] >= start[a]  # the keys ascend, so a stale mark is a lower one
    return tail[:count], head[:count]
