"""Connectivity as a set cover whose rows are learnt on the way.

A *cut* is some vertices of one layer, and a chosen link must leave it. The pool starts with the
cuts of single vertices. It keeps each link's *score*: the cuts that it would close if it were
added, or open if it were dropped. A move is judged by the pool alone, in a microsecond or two. Only
one that is about to be accepted is searched for cuts that the pool lacks, which are then added.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Flags, Indices, Ints, offsets
from ...core.kernels import bare_kernel
from ...problems.wtco.layers import Layers

OPEN, CUTS, EASED, MARK, FULL = range(5)
"""The places in `Pool.counts`."""

_ROOM = 2
"""The cuts that a link has room for, over those that it starts with."""
_ONE = 1 << 40


class Graph(NamedTuple):
    """The arcs at vertex v start at ``first[v]``. `near` has those of the `present` links."""

    first: Ints
    other: np.ndarray
    link: np.ndarray
    near: np.ndarray
    degree: Indices
    present: Flags
    mark: Ints
    queues: np.ndarray


class Pool(NamedTuple):
    """A cut's `cover` is 2^40 for each chosen link that leaves it, plus the sum of those links.

    `eased` lists the chosen links whose score has fallen since the list was last emptied.
    """

    chosen: Flags
    score: Indices
    cut_start: Ints
    cut_links: np.ndarray
    link_start: Ints
    link_end: Ints
    link_cuts: np.ndarray
    cover: Ints
    open_cuts: np.ndarray
    place: np.ndarray
    eased: np.ndarray
    is_eased: Flags
    counts: Ints


def new_pool(layers: Layers, chosen: Flags) -> tuple[Pool, Graph]:
    """For links that connect every layer. `chosen` is kept, and changes with the pool."""
    links, vertices = len(chosen), len(layers.topic)
    first = offsets(np.bincount(np.r_[layers.tail, layers.head], minlength=vertices))
    graph = Graph(
        first,
        *(np.empty(first[-1], np.uint32) for _ in range(3)),
        degree=np.zeros(vertices, np.int32),
        present=np.zeros(links, np.bool_),
        mark=np.zeros(vertices, np.int64),
        queues=np.empty((2, vertices + 1), np.uint32),
    )
    link_start = offsets(_ROOM * (2 * np.diff(layers.start) + 16))
    cuts = vertices + link_start[-1] // 8
    pool = Pool(
        chosen=chosen,
        score=np.zeros(links, np.int32),
        cut_start=np.zeros(cuts + 1, np.int64),
        cut_links=np.empty(link_start[-1] + links, np.uint32),
        link_start=link_start,
        link_end=link_start[:-1].copy(),
        link_cuts=np.empty(link_start[-1], np.uint32),
        cover=np.zeros(cuts, np.int64),
        open_cuts=np.empty(cuts, np.uint32),
        place=np.empty(cuts, np.uint32),
        eased=np.empty(links, np.uint32),
        is_eased=np.zeros(links, np.bool_),
        counts=np.zeros(5, np.int64),
    )
    _fill(layers, pool, graph)
    return pool, graph


@bare_kernel(nogil=True)
def _fill(layers: Layers, pool: Pool, graph: Graph) -> None:
    for link in range(len(pool.chosen)):
        for edge in range(layers.start[link], layers.start[link + 1]):
            tail, head = layers.tail[edge], layers.head[edge]
            for one, other in ((tail, head), (head, tail)):
                arc = graph.first[one] + graph.degree[one]
                graph.other[arc], graph.link[arc] = other, link
                graph.degree[one] += 1
    for vertex in range(len(graph.degree)):
        if graph.degree[vertex]:
            pool.counts[MARK] += 2
            graph.queues[0, 0], graph.mark[vertex] = vertex, pool.counts[MARK]
            _learn(pool, graph, 0, 1)
        graph.degree[vertex] = 0
    for link in range(len(pool.chosen)):
        mirror(layers, graph, link, pool.chosen[link])


@bare_kernel()
def add(pool: Pool, link: int) -> None:
    pool.chosen[link], cover = True, pool.cover
    for cut in pool.link_cuts[pool.link_start[link] : pool.link_end[link]]:
        before = cover[cut]
        cover[cut] = before + _ONE + link
        if before >= 2 * _ONE:
            continue
        if before == 0:
            _score_cut(pool, cut, -1)
            pool.score[link] += 1
            pool.counts[OPEN] -= 1
            last = pool.open_cuts[pool.counts[OPEN]]
            pool.open_cuts[pool.place[cut]], pool.place[last] = last, pool.place[cut]
        else:
            relieved = np.uint32(before - _ONE)
            pool.score[relieved] -= 1
            if not pool.is_eased[relieved]:
                pool.eased[pool.counts[EASED]], pool.is_eased[relieved] = relieved, True
                pool.counts[EASED] += 1


@bare_kernel()
def drop(pool: Pool, link: int) -> None:
    pool.chosen[link], cover = False, pool.cover
    for cut in pool.link_cuts[pool.link_start[link] : pool.link_end[link]]:
        after = cover[cut] = cover[cut] - _ONE - link
        if after >= 2 * _ONE:
            continue
        if after == 0:
            _open(pool, cut)
            pool.score[link] -= 1
        else:
            pool.score[np.uint32(after - _ONE)] += 1


@bare_kernel(inline="always")
def _open(pool: Pool, cut: int) -> None:
    _score_cut(pool, cut, 1)
    pool.open_cuts[pool.counts[OPEN]], pool.place[cut] = cut, pool.counts[OPEN]
    pool.counts[OPEN] += 1


@bare_kernel(inline="always")
def _score_cut(pool: Pool, cut: int, change: int) -> None:
    for link in pool.cut_links[pool.cut_start[cut] : pool.cut_start[cut + 1]]:
        pool.score[link] += change


@bare_kernel()
def mirror(layers: Layers, graph: Graph, link: int, present: bool) -> None:
    """Put a link's edges in the graph that is searched, or take them out."""
    if graph.present[link] == present:
        return
    graph.present[link] = present
    for edge in range(layers.start[link], layers.start[link + 1]):
        tail, head = layers.tail[edge], layers.head[edge]
        for one, other in ((tail, head), (head, tail)):
            arc, end = graph.first[one], graph.first[one] + graph.degree[one]
            if present:
                graph.near[end] = other
            else:
                while graph.near[arc] != other:
                    arc += 1
                graph.near[arc] = graph.near[end - 1]
            graph.degree[one] += 1 if present else -1


@bare_kernel()
def bypassed(layers: Layers, pool: Pool, graph: Graph, link: int) -> bool:
    """Whether the graph connects the ends of all of a link's edges. If not, cuts are learnt."""
    connected = True
    for edge in range(layers.start[link], layers.start[link + 1]):
        pool.counts[MARK] += 2
        side, size = _lone_side(graph, layers.tail[edge], layers.head[edge], pool.counts[MARK])
        if size:
            _learn(pool, graph, side, size)
            connected = False
    return connected


@bare_kernel(inline="always")
def _lone_side(graph: Graph, tail: int, head: int, mark: int) -> tuple[int, int]:
    """Search from both vertices. If one runs out before they meet: its queue and its size."""
    queues, marks = graph.queues, graph.mark
    queues[0, 0], queues[1, 0], marks[tail], marks[head] = tail, head, mark, mark + 1
    side, done, size, other_done, other_size = 0, 0, 1, 0, 1
    while done < size:
        if other_size - other_done < size - done:
            side, done, size, other_done, other_size = 1 - side, other_done, other_size, done, size
        vertex, done = queues[side, done], done + 1
        first = graph.first[vertex]
        for neighbour in graph.near[first : first + graph.degree[vertex]]:
            seen = marks[neighbour]
            if seen == mark + 1 - side:
                return 0, 0
            queues[side, size], marks[neighbour] = neighbour, mark + side
            size += seen < mark
    return side, int(size)


@bare_kernel()
def _learn(pool: Pool, graph: Graph, side: int, size: int) -> None:
    """Add the cut of a queue's vertices, which bear their side's mark, unless the pool is full."""
    cut, inside = pool.counts[CUTS], pool.counts[MARK] + side
    first = last = pool.cut_start[cut]
    pool.counts[FULL] |= cut == len(pool.cover)
    for vertex in graph.queues[side, :size]:
        for arc in range(graph.first[vertex], graph.first[vertex + 1]):
            if graph.mark[graph.other[arc]] != inside:
                link = pool.cut_links[last] = graph.link[arc]
                pool.counts[FULL] |= pool.link_end[link] == pool.link_start[link + 1]
                last += 1
    if pool.counts[FULL]:
        return
    pool.cut_start[cut + 1], pool.counts[CUTS] = last, cut + 1
    for link in pool.cut_links[first:last]:
        pool.link_cuts[pool.link_end[link]] = cut
        pool.link_end[link] += 1
        pool.cover[cut] += pool.chosen[link] * (_ONE + link)
    if pool.cover[cut] == 0:
        _open(pool, cut)
    elif pool.cover[cut] < 2 * _ONE:
        pool.score[pool.cover[cut] - _ONE] += 1
