"""Public benchmarks of other problems, as B3M. docs/b3m.md gives the reductions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import pubsubopt
from pubsubopt.core.arrays import ranks_within

CLIQUES = {"MANN_a9": 16, "hamming6-4": 4, "c-fat200-2": 24, "keller4": 11, "brock200_2": 12}
KNAPSACKS = {"1_100": 9147, "2_200": 1634, "3_200": 2697, "3_1000": 14390}
SET_COVERS = {"scp41": 429, "scpa1": 253}


def _b3m(
    cost: Sequence[float], subscriber: Any, topic: Any, tau: Any, budget: float, **more: Any
) -> Any:
    """Topics are numbered from 1, and each has rate 1."""
    topics = {"topic": range(1, len(cost) + 1), "rate": [1] * len(cost), "cost": cost}
    pairs = {"subscriber": subscriber, "topic": topic}
    return pubsubopt.from_tables(
        "b3m", topics=topics, subscriptions=pairs, tau=tau, budget=budget, **more
    )


def densest_subgraph(vertices: int, edges: Sequence[Sequence[int]], k: int) -> Any:
    """A topic for each vertex, and for each edge a subscriber who needs both its ends."""
    return _b3m([1] * vertices, np.repeat(np.arange(len(edges)), 2), np.ravel(edges), 2, k)


def knapsack(profits: Sequence[int], weights: Sequence[int], capacity: int) -> Any:
    """A topic for each item, with as many subscribers of its own as its profit."""
    topic = np.repeat(np.arange(1, len(profits) + 1), profits)
    return _b3m(weights, np.arange(len(topic)), topic, 1, capacity)


def set_cover(costs: Sequence[int], covering: Sequence[Sequence[int]], budget: int) -> Any:
    """A topic for each set, and for each element a subscriber to the sets `covering` it."""
    element = np.repeat(np.arange(len(covering)), [len(sets) for sets in covering])
    return _b3m(costs, element, np.concatenate(covering), 1, budget)


def read_clique(data: Path, name: str) -> Any:
    text = (data / "dimacs-clique" / f"{name}.clq").read_text()
    lines = [line.split() for line in text.splitlines() if line.strip()]
    vertices = next(int(line[2]) for line in lines if line[0] == "p")
    edges = [(int(line[1]), int(line[2])) for line in lines if line[0] == "e"]
    return densest_subgraph(vertices, edges, CLIQUES[name])


def read_knapsack(data: Path, name: str) -> Any:
    text = (data / "pisinger-knapsack" / f"knapPI_{name}_1000_1").read_text()
    items, capacity, *rest = map(int, text.split())
    return knapsack(rest[0 : 2 * items : 2], rest[1 : 2 * items : 2], capacity)


def read_set_cover(data: Path, name: str) -> Any:
    numbers = map(int, (data / "orlib-scp" / f"{name}.txt").read_text().split())
    elements, sets = next(numbers), next(numbers)
    costs = [next(numbers) for _ in range(sets)]
    covering = [[next(numbers) for _ in range(next(numbers))] for _ in range(elements)]
    return set_cover(costs, covering, SET_COVERS[name])


def read_set_union(data: Path, file: str, written_out: bool = False) -> Any:
    """A set-union knapsack, or a budgeted maximum coverage. A weight may be so many subscribers."""
    lines = [line.split() for line in (data / "set-union" / file).read_text().splitlines()]
    budget = next(int(line[-1].split("=")[1]) for line in lines if line)
    first, second, *matrix = ([*map(int, line)] for line in lines if line and line[0].isdigit())
    knapsack, (item, element) = file.startswith("sukp"), np.nonzero(matrix)
    weight, cost = (first, second) if knapsack else (second, first)
    subscriber, topic = (item, element) if knapsack else (element, item)
    tables = {"subscribers": {"subscriber": range(len(weight)), "weight": weight}}
    if written_out:
        copies, tables = np.array(weight)[subscriber], {}
        subscriber = np.repeat(subscriber * max(weight), copies) + ranks_within(copies)
        topic = np.repeat(topic, copies)
    return _b3m(cost, subscriber, topic + 1, "all" if knapsack else 1, budget, **tables)
