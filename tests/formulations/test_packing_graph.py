"""The graph's paths are the fillings of a machine: none too heavy, none missing."""

from itertools import product

import numpy as np

from pubsubopt.formulations.packing_graph import SLACK, packing_graph


def test_paths_and_fillings_agree():
    rng = np.random.default_rng(0)
    for _ in range(80):
        capacity = int(rng.integers(5, 60))
        weight = np.unique(rng.integers(1, capacity + 1, 5))[::-1].copy()
        most = rng.integers(1, 4, len(weight))
        graph = packing_graph(weight, most, capacity)
        heaviest = np.zeros(graph.nodes)
        for arc in np.argsort(graph.tail):
            placed = 0 if graph.item[arc] == SLACK else weight[graph.item[arc]]
            heaviest[graph.head[arc]] = max(
                heaviest[graph.head[arc]], heaviest[graph.tail[arc]] + placed
            )
        assert heaviest.max() <= capacity
        for counts in product(*(range(n + 1) for n in most)):
            if weight @ counts <= capacity:
                items = np.repeat(np.arange(len(weight)), counts).tolist()
                assert graph.fillings(graph.flow_of([items])) == [items]
