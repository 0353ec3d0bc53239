"""The compact model: in each topic, the first subscriber sends a unit to each of the others."""

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from ...core.arrays import Flags, Floats, Ints
from ...core.model import ModelBuilder
from ...problems.workload import Workload
from ...problems.wtco.layers import layers_of
from ...problems.wtco.network import Links, ends_of, graph_of
from .partitions import first_rows

NONZEROS_PER_EDGE = 10


class FlowModel:
    """A column for each link, and then two for each edge: the flows along it and against it."""

    def __init__(self, workload: Workload, links: Links) -> None:
        self.layers = layers = layers_of(workload, links)
        self._keys, (a, b) = links.keys, ends_of(links.keys)
        link, owner = layers.link_of_edges(), workload.subscriber_of_pairs()
        edges = {"a": a[link], "b": b[link], "topic": layers.topic[layers.tail]}
        _, self._sources, audience = np.unique(layers.topic, return_index=True, return_counts=True)
        most = audience[layers.topic[layers.tail]] - 1
        builder = ModelBuilder()
        taken = builder.columns("link", len(layers.weight), cost=layers.weight, a=a, b=b)
        flow = np.stack(
            [builder.columns(way, len(most), upper=most, **edges) for way in ("along", "against")]
        )
        arriving = np.ones(len(layers.topic))
        arriving[self._sources] = 1 - audience
        balance = builder.rows(
            len(arriving),
            "reached",
            lower=arriving,
            upper=arriving,
            subscriber=owner,
            topic=layers.topic,
        )
        builder.add(balance[np.stack([layers.head, layers.tail])], flow)
        builder.add(balance[np.stack([layers.tail, layers.head])], flow, -1)
        capacity = builder.rows(len(most), "linked", upper=0, **edges)
        builder.add(capacity, flow)
        builder.add(capacity, taken[link], -most)
        first_rows(layers).add_to(builder, taken)
        self.model = builder.build()

    def read(self, values: Floats) -> Ints:
        return self._keys[values[: len(self._keys)] > 0.5]

    def write(self, taken: Flags) -> Floats:
        """The solution of a valid overlay, with flows down a tree of each topic."""
        tail, head, top = self.layers.tail, self.layers.head, len(self.layers.topic)
        used = taken[self.layers.link_of_edges()]
        ends = np.r_[tail[used], np.full_like(self._sources, top)], np.r_[head[used], self._sources]
        graph = graph_of(*ends, np.ones(len(ends[0])), top + 1)
        order, parent = breadth_first_order(graph, top, directed=False)
        below = np.ones(top + 1)
        for vertex in order[:0:-1]:
            below[parent[vertex]] += below[vertex]
        flows = (parent[head] == tail) * below[head], (parent[tail] == head) * below[tail]
        return np.concatenate([taken, *flows]).astype(np.float64)
