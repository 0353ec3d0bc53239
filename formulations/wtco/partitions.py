"""Partition rows: where a topic is split into k parts, at least k − 1 links run between parts.

A *cut* is the case of two parts. Those of single subscribers are in every model from the start, and
the others are added when a solution breaks them.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Indices, Ints, offsets
from ...problems.wtco.layers import Layers, pieces
from .rows import Rows

MOST_MEMBERS = 500
"""The search for a row that fractions break takes time and memory in the square of the members."""

_VIOLATION = 1e-3


class ByTopic(NamedTuple):
    """The vertices and the edges of some layers, a topic after another."""

    members: Ints
    first_member: Ints
    tail: Indices
    head: Indices
    link: Indices
    first_edge: Ints


def by_topic(layers: Layers) -> ByTopic:
    audience, topic = np.bincount(layers.topic), layers.topic[layers.tail]
    order = np.argsort(topic, kind="stable")
    edges = layers.tail[order], layers.head[order], layers.link_of_edges()[order]
    first_edge = offsets(np.bincount(topic, minlength=len(audience)))
    return ByTopic(np.argsort(layers.topic, kind="stable"), offsets(audience), *edges, first_edge)


def first_rows(layers: Layers) -> Rows:
    alone = np.arange(len(layers.topic), dtype=np.int32)
    return partition_rows(layers, alone) + cut_rows(layers, alone)


def rows_against(layers: Layers, taken: Flags) -> Rows:
    """Rows that a set of links breaks: none, if it is a valid overlay."""
    part = pieces(layers, taken)
    return partition_rows(layers, part, fewest=3) + cut_rows(layers, part)


def rows_against_fractions(layers: Layers, x: Floats) -> Rows:
    """For each topic, the partition that x breaks most among those of a greedy merging."""
    return partition_rows(layers, weakest_partitions(by_topic(layers), x))


def partition_rows(layers: Layers, part: Indices, fewest: int = 2) -> Rows:
    """A row for each topic with at least the `fewest` parts. A part is named by a vertex of it."""
    parts = np.bincount(layers.topic[np.unique(part)])
    across = part[layers.tail] != part[layers.head]
    topic, link = layers.topic[layers.tail[across]], layers.link_of_edges()[across]
    return Rows.of(topic, link, parts - 1, len(layers.weight))[parts >= fewest]


def cut_rows(layers: Layers, part: Indices) -> Rows:
    """A row for each part that is not all of its topic: a link leaves it."""
    across = part[layers.tail] != part[layers.head]
    sides = np.r_[part[layers.tail[across]], part[layers.head[across]]]
    names, row = np.unique(sides, return_inverse=True)
    link = np.tile(layers.link_of_edges()[across], 2)
    return Rows.of(row, link, np.ones(len(names)), len(layers.weight))


@njit(cache=True, nogil=True)
def weakest_partitions(topics: ByTopic, x: Floats) -> Indices:
    """The part of each vertex. A topic is one part if it is too large, or not found broken."""
    part = np.empty(len(topics.members), np.int32)
    place = np.empty(len(topics.members), np.int64)
    for topic in range(len(topics.first_member) - 1):
        own = topics.members[topics.first_member[topic] : topics.first_member[topic + 1]]
        for at, vertex in enumerate(own):
            place[vertex], part[vertex] = at, own[0]
        if len(own) > MOST_MEMBERS:
            continue
        between = np.zeros((len(own), len(own)))
        for edge in range(topics.first_edge[topic], topics.first_edge[topic + 1]):
            one, other = place[topics.tail[edge]], place[topics.head[edge]]
            between[one, other] = between[other, one] = max(x[topics.link[edge]], 0.0)
        for at, leader in enumerate(_weakest_partition(between)):
            part[own[at]] = own[leader]
    return part


@njit(cache=True)
def _weakest_partition(between: Floats) -> Ints:
    """Merge the two parts with the most between them, and keep the stage that falls shortest."""
    size = len(between)
    part, weakest, shortest = np.arange(size), np.zeros(size, np.int64), _VIOLATION
    across, partner = between.sum() / 2, np.zeros(size, np.int64)
    for one in range(size):
        partner[one] = np.argmax(between[one])
    for parts in range(size, 1, -1):
        if parts - 1 - across > shortest:
            shortest, weakest = parts - 1 - across, part.copy()
        kept = 0
        for one in range(size):
            kept = one if between[one, partner[one]] > between[kept, partner[kept]] else kept
        gone = partner[kept]
        if between[kept, gone] == 0:
            break
        across -= between[kept, gone]
        for one in range(size):
            total = 0.0 if one in (kept, gone) else between[one, kept] + between[one, gone]
            between[one, kept] = between[kept, one] = total
            between[one, gone] = between[gone, one] = 0.0
            partner[one] = kept if total > between[one, partner[one]] else partner[one]
            part[one] = kept if part[one] == gone else part[one]
        partner[kept] = np.argmax(between[kept])
    return weakest
