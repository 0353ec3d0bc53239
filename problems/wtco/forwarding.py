"""Forwarding trees: for each topic, the links of an overlay that carry it, without a cycle.

An overlay connects each topic, often in several ways. Bridged brokers that forward a topic over
all of them would loop.
"""

import numpy as np
import pyarrow as pa

from ...core.arrays import Ints
from ...core.arrow import compute, from_numpy
from ...core.table import Column, Table
from ..base import name_each
from ..ids import positions
from ..workload import Workload, pair_keys
from .layers import layers_of
from .network import ENDS, Network, ends_of, link_keys

TREES = (Column("topic"), *ENDS)


def trees_table(workload: Workload, network: Network, overlay: Ints) -> pa.Table:
    """Each topic's lightest spanning tree within the overlay: one forest over all the layers.

    An edge weighs its link's rank, which tells the link afterwards and is never the 0 of no edge.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    links = network.links(overlay[ends_of(overlay)[1] < workload.subscribers])
    layers, by_weight = layers_of(workload, links), np.argsort(links.weight, kind="stable")
    rank = np.argsort(by_weight)[layers.link_of_edges()] + 1.0
    graph = csr_array((rank, (layers.tail, layers.head)), shape=(workload.pairs + 1,) * 2)
    forest = minimum_spanning_tree(graph).tocoo()
    topic, keys = workload.topic[forest.row], links.keys[by_weight[forest.data.astype(int) - 1]]
    order = np.lexsort((keys, topic))
    topics = compute.take(workload.topic_ids, from_numpy(topic[order]))
    return network.ends_table(keys[order]).add_column(0, "topic", topics)


def check_trees(workload: Workload, network: Network, overlay: Ints, trees: Table) -> list[str]:
    """A violation for each row that is no use of the overlay, and each topic that is no tree."""
    names = [trees.ids(column.name) for column in TREES]
    topic = positions(names[0], workload.topic_ids)
    a, b = (positions(column, network.node_ids) for column in names[1:])
    pairs = np.append(pair_keys(workload.subscriber_of_pairs(), workload.topic), 2**63 - 1)
    tail, head = (np.searchsorted(pairs, pair_keys(end, topic)) for end in (a, b))
    follow = (pairs[tail] == pair_keys(a, topic)) & (pairs[head] == pair_keys(b, topic))
    linked = np.isin(link_keys(a, b), overlay)

    def faults(rows: Ints, cause: str) -> list[str]:
        def sentence(row: int) -> str:
            return f"{trees.where(row)}: {cause.format(*(name[row].as_py() for name in names))}"

        return name_each(rows, sentence, "such rows")

    return [
        *faults(np.flatnonzero(~follow), "{1!r} and {2!r} do not both subscribe to {0!r}"),
        *faults(np.flatnonzero(follow & ~linked), "the overlay does not link {1!r} and {2!r}"),
        *_not_trees(workload, tail[follow & linked], head[follow & linked]),
    ]


def _not_trees(workload: Workload, tail: Ints, head: Ints) -> list[str]:
    """Without a cycle, a graph has as many vertices as edges and pieces together."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    graph = csr_array((np.ones(len(tail)), (tail, head)), shape=(workload.pairs,) * 2)
    piece = connected_components(graph, directed=False)[1]
    heads = np.unique(piece, return_index=True)[1]
    pieces, edges = (
        np.bincount(workload.topic[some], minlength=workload.topics) for some in (heads, tail)
    )
    return [
        *name_each(
            np.flatnonzero(pieces > 1),
            lambda t: f"the tree of topic {workload.topic_id(t)!r} is in {pieces[t]:,} pieces",
            "trees in pieces",
        ),
        *name_each(
            np.flatnonzero(edges + pieces > workload.audience),
            lambda t: f"the tree of topic {workload.topic_id(t)!r} has a cycle",
            "trees with a cycle",
        ),
    ]
