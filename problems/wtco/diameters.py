"""Topic diameters: the longest of the shortest paths among a topic's subscribers."""

from typing import Any

import numpy as np

from ...core.numbers import plain
from ..workload import Workload
from .network import Links, ends_of

_CHEAP_WORK = 1_000_000
_WORK_OF_A_TOPIC = 2_000
_BATCH = 32


def is_cheap(workload: Workload) -> bool:
    """Whether the diameters take no more than a few tenths of a second."""
    return np.sum(np.square(workload.audience) + _WORK_OF_A_TOPIC) <= _CHEAP_WORK


def diameter_metrics(workload: Workload, overlay: Links) -> dict[str, Any]:
    """The mean and the largest over the topics, by weight and in hops, of a valid overlay."""
    from scipy.sparse import csr_array

    a, b = ends_of(overlay.keys)
    size = max(workload.subscribers, b.max(initial=0) + 1)
    graph = csr_array((overlay.weight, (a, b)), shape=(size, size))
    by_topic = workload.subscriber_of_pairs()[np.argsort(workload.topic, kind="stable")]
    found = np.zeros((max(workload.topics, 1), 2))
    for topic, members in enumerate(np.split(by_topic, np.cumsum(workload.audience)[:-1])):
        if len(members) > 1:
            own = graph[members][:, members]
            found[topic] = _diameter(own, hops=False), _diameter(own, hops=True)
    return {
        f"{name}_{kind}": plain(value)
        for name, values in (("average", found.mean(axis=0)), ("largest", found.max(axis=0)))
        for kind, value in zip(("weighted_diameter", "diameter"), values, strict=True)
    }


def _diameter(graph: Any, hops: bool) -> float:
    """Search from a batch of nodes at a time, until no other can be the end of a longer path.

    No node is farther from anything than its distance to a source plus that source's farthest.
    """
    from scipy.sparse.csgraph import dijkstra

    reach, longest = np.full(graph.shape[0], np.inf), 0.0
    while len(doubtful := np.flatnonzero(reach > longest)):
        by_reach = doubtful[np.argsort(reach[doubtful])]
        spread = np.linspace(0, len(by_reach) - 1, min(len(by_reach), _BATCH)).astype(np.int64)
        distance = dijkstra(graph, directed=False, indices=by_reach[spread], unweighted=hops)
        farthest = distance.max(axis=1, keepdims=True)
        longest = max(longest, float(farthest.max()))
        reach = np.minimum(reach, (distance + farthest).min(axis=0))
    return longest
