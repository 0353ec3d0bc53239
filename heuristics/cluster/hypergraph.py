"""Hypergraphs, and coarser ones in which vertices that share heavy nets are merged."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from ...core.arrays import Flags, Floats, Indices, Ints, offsets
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
    wanted = (np.diff(net_start) > 1) & (weight > 0)
    if wanted.sum() > most_nets:
        wanted[np.argsort(-weight * wanted, kind="stable")[most_nets:]] = False
    sizes, member = _distinct(net_start, member, wanted, len(size))
    net_start, ones = offsets(sizes[sizes > 0]), np.ones(len(member), np.bool_)
    shape = len(net_start) - 1, len(size)
    by_vertex: Any = csr_array((ones, member, net_start.astype(np.int32)), shape).tocsc()
    lists = by_vertex.indptr.astype(np.int64), by_vertex.indices.astype(np.int32, copy=False)
    return Hypergraph(net_start, member, weight[sizes > 0], *lists, size, kind)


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


@njit(cache=True, nogil=True)
def _distinct(
    net_start: Ints, member: Indices, wanted: Flags, vertices: int
) -> tuple[Ints, Indices]:
    """The different members of each wanted net, if it has two or more, and their numbers."""
    sizes, kept = np.zeros(len(wanted), np.int64), np.empty(len(member), np.int32)
    last_in, count = np.full(vertices, -1, np.int32), 0
    for e in range(len(wanted)):
        first = count
        for v in member[net_start[e] : net_start[e + wanted[e]]]:
            kept[count] = v
            count += last_in[v] != e
            last_in[v] = e
        count = count if count > first + 1 else first
        sizes[e] = count - first
    return sizes, kept[:count]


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
