"""The links worth a look: those that may be used, between nodes that may share a topic."""

from collections.abc import Iterable, Iterator

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints, offsets, ranks_within
from ...core.deadline import Deadline
from ...core.slices import slices
from ..workload import Workload, pair_keys
from .instance import Wtco
from .layers import shared_topics
from .network import Links, ends_of


def pairs_of(workload: Workload, nodes: Ints) -> tuple[Ints, Ints]:
    """The pairs of these nodes, one node after another, and where each node's start."""
    sizes = workload.start[nodes + 1] - workload.start[nodes]
    return np.repeat(workload.start[nodes], sizes) + ranks_within(sizes), offsets(sizes)


def meetings(audience: Ints) -> float:
    """How often two subscribers meet in a topic."""
    return float(np.sum(audience * (audience - 1.0)) / 2)


def candidate_count(instance: Wtco, nodes: Ints | None = None) -> float:
    """At least the number of candidates among the nodes."""
    workload, listed = instance.workload, instance.network.listed
    count, audience = instance.nodes, workload.audience
    if nodes is not None:
        count, audience = len(nodes), np.bincount(workload.topic[pairs_of(workload, nodes)[0]])
    return min(count * (count - 1) / 2, meetings(audience) if listed is None else len(listed))


def candidates(instance: Wtco, deadline: Deadline, nodes: Ints | None = None) -> Links | None:
    """The candidates among some ascending `nodes`, or all. None if the deadline comes first."""
    listed = instance.network.listed
    if nodes is None:
        nodes = np.arange(instance.nodes)
    if listed is not None:
        return _listed_among(listed, nodes, len(instance.network.node_ids))
    room = int(candidate_count(instance, nodes))
    links, filled = Links(np.empty(room, np.int64), np.empty(room)), 0
    dense = room == len(nodes) * (len(nodes) - 1) // 2
    for keys in _every_pair(nodes, deadline) if dense else _sharing(instance, nodes, deadline):
        links.keys[filled : filled + len(keys)] = keys
        links.weight[filled : filled + len(keys)] = instance.network.weigh(keys)
        filled += len(keys)
    return None if deadline.expired else links[:filled]


def _listed_among(listed: Links, nodes: Ints, every: int) -> Links:
    if len(nodes) == every:
        return listed
    first = np.searchsorted(listed.keys, nodes << 32)
    sizes = np.searchsorted(listed.keys, (nodes + 1) << 32) - first
    rows = np.repeat(first, sizes) + ranks_within(sizes)
    inside = np.zeros(every, np.bool_)
    inside[nodes] = True
    return listed[rows[inside[ends_of(listed.keys[rows])[1]]]]


def _every_pair(nodes: Ints, deadline: Deadline) -> Iterator[Ints]:
    later = np.arange(len(nodes))[::-1]
    for first, last in slices(offsets(later), deadline):
        yield np.concatenate([nodes[at] << 32 | nodes[at + 1 :] for at in range(first, last)])


def _sharing(instance: Wtco, nodes: Ints, deadline: Deadline) -> Iterator[Ints]:
    from scipy.sparse import csr_array

    pairs, start = pairs_of(instance.workload, nodes)
    topic = instance.workload.topic[pairs]
    follows = csr_array((np.ones(len(pairs), np.bool_), topic, start))
    members = follows.T.tocsr()
    for first, last in slices(offsets(np.bincount(topic)[topic])[start], deadline):
        a, b = (follows[first:last] @ members).nonzero()
        a += first
        yield np.sort(pair_keys(nodes[a[a < b]], nodes[b[a < b]]))


def shortlist(workload: Workload, groups: Iterable[Links], count: int, deadline: Deadline) -> Ints:
    """The keys of the `count` best links at each node, of those seen by the deadline.

    The best are those of the least weight for each topic that their ends share.
    """
    keys = np.full((workload.subscribers, count), -1)
    prices = np.full(keys.shape, np.inf)
    for links in groups:
        for chunk in links.chunks():
            if deadline.expired:
                break
            some = links[chunk]
            _admit(keys, prices, some.keys, some.weight, shared_topics(workload, some.keys))
    return np.unique(keys[keys >= 0])


@njit(cache=True, nogil=True)
def _admit(best: Ints, prices: Floats, keys: Ints, weight: Floats, shared: Ints) -> None:
    """Insert each link in the ascending rows of its two nodes."""
    for link, key in enumerate(keys):
        price = weight[link] / shared[link] if shared[link] else np.inf
        for node in (key >> 32, key & 0xFFFFFFFF):
            at = best.shape[1] - 1
            if price < prices[node, at]:
                while at > 0 and price < prices[node, at - 1]:
                    prices[node, at], best[node, at] = prices[node, at - 1], best[node, at - 1]
                    at -= 1
                prices[node, at], best[node, at] = price, key
