"""Hypergraphs, and coarser ones in which vertices that share heavy nets are merged."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.deadline import Deadline

_SAMPLED = 6
"""The members of a net that are considered for a merge."""
_BATCH = 1 << 16


class Hypergraph(NamedTuple):
    """Net e has ``member[net_start[e]:net_start[e + 1]]``, and vertex v is in its slice of `net`.

    Vertices of the same `kind` may go to the same blocks, so only those are merged.
    """

    net_start: Ints
    member: Indices
    weight: Floats
    start: Ints
    net: Indices
    size: Floats
    kind: Indices


def contracted(
    net_start: Ints, member: Indices, weight: Floats, size: Floats, kind: Indices, most_nets: int
) -> Hypergraph:
    """Repeated members are merged. Of the nets with two or more, the heaviest are kept."""
    ones = np.ones(len(member), np.bool_)
    pins: Any = csr_array((ones, member, net_start), (len(weight), len(size)), copy=True)
    pins.sum_duplicates()
    kept = np.flatnonzero((np.diff(pins.indptr) > 1) & (weight > 0))
    if len(kept) > most_nets:
        kept = np.sort(kept[np.argsort(-weight[kept], kind="stable")[:most_nets]])
    by_net = pins[kept]
    by_vertex = by_net.tocsc()
    return Hypergraph(*_lists(by_net), weight[kept], *_lists(by_vertex), size, kind)


def coarser(
    graph: Hypergraph, largest: float, deadline: Deadline, seed: int
) -> tuple[Hypergraph, Indices]:
    """With each vertex's number there. No merged vertex has a size above `largest`."""
    vertices = len(graph.size)
    leader, size = np.arange(vertices, dtype=np.int32), graph.size.copy()
    led, rating = np.zeros(vertices, np.bool_), np.zeros(vertices)
    for first in range(0, vertices, _BATCH):
        if not deadline.expired:
            _merge(graph, leader, led, size, rating, largest, first, seed + first)
    leads = leader == np.arange(vertices)
    number = (np.cumsum(leads, dtype=np.int32) - 1)[leader]
    nets = graph.net_start, number[graph.member], graph.weight
    return contracted(*nets, size[leads], graph.kind[leads], len(graph.weight)), number


def _lists(matrix: Any) -> tuple[Ints, Indices]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)


@njit(cache=True, nogil=True)
def _merge(
    graph: Hypergraph,
    leader: Indices,
    led: Flags,
    size: Floats,
    rating: Floats,
    largest: float,
    first: int,
    seed: int,
) -> None:
    """Each vertex that leads nobody joins the cluster with the largest sum of w(e) / (|e| − 1)."""
    np.random.seed(seed % 2**32)
    rated = np.empty(_SAMPLED * np.diff(graph.start[first : first + _BATCH + 1]).max(), np.int32)
    for v in range(first, min(first + _BATCH, len(leader))):
        if led[v]:
            continue
        count = 0
        for e in graph.net[graph.start[v] : graph.start[v + 1]]:
            low, members = graph.net_start[e], graph.net_start[e + 1] - graph.net_start[e]
            sampled = min(members, _SAMPLED)
            low += int(np.random.random() * (members - sampled + 1))
            for other in graph.member[low : low + sampled]:
                rated[count] = leader[other]
                rating[leader[other]] += graph.weight[e] / (members - 1)
                count += 1
        best, highest = v, 0.0
        for cluster in rated[:count]:
            fits = size[cluster] + size[v] <= largest and graph.kind[cluster] == graph.kind[v]
            if rating[cluster] > highest and cluster != v and fits:
                best, highest = cluster, rating[cluster]
            rating[cluster] = 0.0
        if best != v:
            leader[v], led[best] = best, True
            size[best] += size[v]
