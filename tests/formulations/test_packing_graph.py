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


def test_a_smaller_machine_has_its_own_fillings_and_no_others():
    rng = np.random.default_rng(1)
    for _ in range(60):
        rooms = rng.integers(0, 40, 3).tolist()
        weight = np.unique(rng.integers(1, 25, 4))[::-1].copy()
        most = rng.integers(1, 3, len(weight))
        graph = packing_graph(weight, most, 40, *rooms)
        for counts in product(*(range(n + 1) for n in most)):
            items = np.repeat(np.arange(len(weight)), counts).tolist()
            for room, entry in zip(rooms, graph.entry, strict=True):
                assert (graph.flow_of([items], entry) is not None) == (weight @ counts <= room)
