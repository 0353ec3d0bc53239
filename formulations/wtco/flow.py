"""The compact model: in each topic, the first subscriber sends a unit to each of the others."""

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from ...core.arrays import Flags, Floats
from ...core.model import ModelBuilder
from ...problems.wtco.layers import Layers
from ...problems.wtco.network import graph_of
from .partitions import first_rows

NONZEROS_PER_EDGE = 10


class FlowModel:
    """A column for each link, and then two for each edge: the flows along it and against it."""

    def __init__(self, layers: Layers) -> None:
        self.layers = layers
        _, self._sources, audience = np.unique(layers.topic, return_index=True, return_counts=True)
        most = audience[layers.topic[layers.tail]] - 1
        builder = ModelBuilder()
        links = builder.columns("link", len(layers.weight), cost=layers.weight)
        flow = builder.columns("flow", (2, len(most)), upper=most)
        arriving = np.ones(len(layers.topic))
        arriving[self._sources] = 1 - audience
        balance = builder.rows(len(arriving), lower=arriving, upper=arriving)
        builder.add(balance[np.stack([layers.head, layers.tail])], flow)
        builder.add(balance[np.stack([layers.tail, layers.head])], flow, -1)
        capacity = builder.rows(len(most), upper=0)
        builder.add(capacity, flow)
        builder.add(capacity, links[layers.link_of_edges()], -most)
        first_rows(layers).add_to(builder, links)
        self.model = builder.build()

    def read(self, values: Floats) -> Flags:
        return values[: len(self.layers.weight)] > 0.5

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
