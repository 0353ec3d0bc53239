"""Parts of an overlay that can be searched side by side, each with the rest held fixed."""

import numpy as np
from numba import njit

from ...core.arrays import Flags, Ints
from ...core.deadline import Deadline
from ...problems.wtco.instance import Wtco
from ...problems.wtco.layers import Layers, pieces
from ...problems.wtco.network import Links, ends_of, graph_of
from .growth import Growth, Rule

_LONG = 3
"""A link of more than so many times the usual weight is in no region's neighbourhood."""


def split_links(
    links: Links, chosen: Flags, nodes: int, count: int, rng: np.random.Generator
) -> list[Flags]:
    """The links inside each of `count` regions. The first also has the long ones between."""
    from scipy.sparse.csgraph import dijkstra

    a, b = ends_of(links.keys)
    graph = graph_of(a[chosen], b[chosen], links.weight[chosen], nodes)
    region, waiting = np.zeros(nodes, np.int64), [(np.arange(nodes), 0, count)]
    while waiting:
        members, first, parts = waiting.pop()
        region[members] = first
        if parts == 1 or len(members) < 2:
            continue
        near = np.nan_to_num(dijkstra(graph, False, rng.choice(members))[members], posinf=1e300)
        far = np.nan_to_num(dijkstra(graph, False, members[np.argmax(near)])[members], posinf=1e300)
        half, members = parts // 2, members[np.argsort(near - far)]
        cut = int(len(members) * half / parts * rng.uniform(0.8, 1.2))
        waiting += [(members[:cut], first, half), (members[cut:], first + half, parts - half)]
    long = links.weight > _LONG * np.median(links.weight[chosen])
    owner = np.where(region[a] == region[b], region[a], np.where(long, 0, -1))
    return [owner == part for part in range(count)]


def contracted(layers: Layers, chosen: Flags, free: Flags) -> Layers:
    """The free links alone, with each piece that the other chosen links form as one vertex."""
    return Layers(*_contract(layers, pieces(layers, chosen & ~free), np.flatnonzero(free)))


def mended(instance: Wtco, links: Links, chosen: Flags) -> Flags:
    """Add links greedily where two regions each dropped what the other relied on."""
    growth = Growth(instance)
    growth.take(links.keys[chosen])
    growth.grow(links, Rule.GREEDY, Deadline())
    result = np.zeros_like(chosen)
    result[np.searchsorted(links.keys, growth.overlay)] = True
    return result


@njit(cache=True, nogil=True)
def _contract(layers: Layers, piece: np.ndarray, free: Ints) -> tuple[np.ndarray, ...]:
    room = np.sum(layers.start[free + 1] - layers.start[free])
    ends, start = np.empty((2, room), np.int32), np.zeros(len(free) + 1, np.int64)
    number, topic = np.full(len(piece), -1, np.int32), np.empty(len(piece), np.int32)
    edges = vertices = 0
    for at, link in enumerate(free):
        for edge in range(layers.start[link], layers.start[link + 1]):
            both = piece[layers.tail[edge]], piece[layers.head[edge]]
            if both[0] == both[1]:
                continue
            for side, vertex in enumerate(both):
                if number[vertex] < 0:
                    number[vertex], topic[vertices] = vertices, layers.topic[vertex]
                    vertices += 1
                ends[side, edges] = number[vertex]
            edges += 1
        start[at + 1] = edges
    return layers.weight[free], start, ends[0, :edges], ends[1, :edges], topic[:vertices]
