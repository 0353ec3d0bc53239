"""How an overlay carries each topic: its forwarding tree, and its diameter.

An overlay often connects a topic in several ways, and bridged brokers that forward the topic over
all of them would loop. A diameter is the longest of the shortest paths among the subscribers.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from ...core.arrays import Ints
from ...core.arrow import compute, from_numpy
from ...core.numbers import plain
from ..workload import Workload
from .layers import layers_of
from .network import Links, Network, ends_of, graph_of

_CHEAP_WORK = 1_000_000
_WORK_OF_A_TOPIC = 2_000
_BATCH = 32


def trees_table(workload: Workload, network: Network, overlay: Ints) -> pa.Table:
    """Each topic's lightest spanning tree within the overlay: one forest over all the layers.

    An edge weighs its link's rank, which tells the link afterwards and is never the 0 of no edge.
    """
    from scipy.sparse.csgraph import minimum_spanning_tree

    links = network.links(overlay[ends_of(overlay)[1] < workload.subscribers])
    layers, by_weight = layers_of(workload, links), np.argsort(links.weight, kind="stable")
    rank = np.argsort(by_weight)[layers.link_of_edges()].astype(np.float64) + 1
    forest = minimum_spanning_tree(
        graph_of(layers.tail, layers.head, rank, workload.pairs + 1)
    ).tocoo()
    topic, keys = workload.topic[forest.row], links.keys[by_weight[forest.data.astype(int) - 1]]
    order = np.lexsort((keys, topic))
    topics = compute.take(workload.topic_ids, from_numpy(topic[order]))
    return network.ends_table(keys[order]).add_column(0, "topic", topics)


def diameters_are_cheap(workload: Workload) -> bool:
    """Whether the diameters take no more than a few tenths of a second."""
    return np.sum(np.square(workload.audience) + _WORK_OF_A_TOPIC) <= _CHEAP_WORK


def diameter_metrics(workload: Workload, overlay: Links) -> dict[str, Any]:
    """The mean and the largest over the topics, by weight and in hops, of a valid overlay."""
    a, b = ends_of(overlay.keys)
    graph = graph_of(a, b, overlay.weight, max(workload.subscribers, b.max(initial=0) + 1))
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
