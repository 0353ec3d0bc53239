"""Cores: small sets of topics, connected through subscribers, on which a model improves a plan.

Topics that are drawn independently hardly interact, and a model gains nothing on them. So a core
grows from a seed, breadth first. No subscriber belongs to two cores, so they can be solved apart.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import njit

from ..core.arrays import Flags, Floats, Indices, Ints
from ..core.model import Model
from ..formulations.b3m.coverage import Followers

_FREE = -1


class Core(NamedTuple):
    """The plan is the `start` of the model. `adopt` takes a solution, and says if that gained."""

    model: Model
    start: Floats
    subscribers: int
    adopt: Callable[[Floats], bool]


class Graph(NamedTuple):
    """Who follows what, in both directions. A core grows only through the `binding` subscribers."""

    start: Ints
    topic: Indices
    followers: Followers
    binding: Flags


def grow_cores(graph: Graph, seeds: Ints, size: int, count: int, least: int = 2) -> list[Ints]:
    """Up to `count` cores of up to `size` subscribers, each as its ascending topics.

    Only the `seeds` can be in a core, and the earlier ones start them. A topic takes the room of
    so many subscribers at `least`.
    """
    label = np.full(len(graph.followers.start) - 1, count)
    label[seeds] = _FREE
    _grow(graph, seeds, label, size, count, least)
    topics = np.flatnonzero((label != _FREE) & (label < count))
    topics = topics[np.argsort(label[topics], kind="stable")]
    return np.split(topics, np.flatnonzero(np.diff(label[topics])) + 1) if len(topics) else []


def followers_of_any(followers: Followers, topics: Ints) -> Ints:
    """Each subscriber of these topics once, in order."""
    start, subscriber = followers
    rows = [subscriber[start[t] : start[t + 1]] for t in topics.tolist()]
    return np.unique(np.concatenate(rows)).astype(np.int64)


@njit(cache=True)
def _grow(graph: Graph, seeds: Ints, label: Ints, size: int, count: int, least: int) -> None:
    """A core whose neighbours run out goes on from the next seed."""
    owner, queue = np.full(len(graph.binding), _FREE), np.empty(len(graph.topic) + 1, np.int64)
    core, room = 0, size
    for seed in seeds:
        queue[0], head, tail = seed, 0, 1
        while head < tail and room > 0:
            topic, head = queue[head], head + 1
            followers = graph.followers.subscriber[
                graph.followers.start[topic] : graph.followers.start[topic + 1]
            ]
            new = _newcomers(followers, owner, core) if label[topic] == _FREE else size + 1
            if new > room:
                continue
            label[topic], room = core, room - max(new, least)
            for subscriber in followers:
                if owner[subscriber] == _FREE and graph.binding[subscriber]:
                    own = graph.topic[graph.start[subscriber] : graph.start[subscriber + 1]]
                    queue[tail : tail + len(own)], tail = own, tail + len(own)
                owner[subscriber] = core
        if room <= size // 20:
            core, room = core + 1, size
            if core == count:
                return


@njit(cache=True)
def _newcomers(followers: Indices, owner: Ints, core: int) -> int:
    """How many of these subscribers the core lacks, or a huge number if another core has one."""
    new = 0
    for subscriber in followers:
        if owner[subscriber] != _FREE and owner[subscriber] != core:
            return 1 << 60
        new += owner[subscriber] == _FREE
    return new
