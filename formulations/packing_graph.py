"""Arc flow: the ways to fill a machine, as the paths of a graph.

Nodes are loads. An arc places one item and leads to a load at least that much higher, and a slack
arc leads from each node to the next. So any path from the first node to the last is a filling that
fits, a flow of M is M machines, and no machine has a number that could make the model symmetric.

Items are placed from the heaviest down, and each load is lifted to the highest one that leaves the
same room for the items still to come. This merges nodes and loses no filling.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numba import njit

from ..core.arrays import Floats, Indices, Ints, offsets
from ..core.model import ModelBuilder

TABLE_CELLS = 20_000_000
"""The most distinct weights × capacity for which a graph is built."""

SLACK = -1


@dataclass(frozen=True)
class PackingGraph:
    """Arc a leads from node `tail[a]` to `head[a]`, and places `item[a]` or is `SLACK`.

    The fillings of the i-th smaller machine are the paths that begin with slack up to `entry[i]`.
    """

    nodes: int
    tail: Ints
    head: Ints
    item: Ints
    entry: Ints

    def add_flow(self, builder: ModelBuilder, machines: Ints, item_rows: Ints, most: int) -> Ints:
        """Add a flow of the size of the column `machines`, and each item's arcs to its row."""
        flow = builder.columns("flow", len(self.item), upper=most)
        balance = builder.rows(self.nodes, lower=0, upper=0)
        builder.add(balance[self.tail], flow, -1.0)
        builder.add(balance[self.head], flow)
        builder.add(balance[[0, -1]], machines, np.array([1.0, -1.0]))
        placing = self.item != SLACK
        builder.add(item_rows[self.item[placing]], flow[placing])
        return flow

    def fillings(self, flow: Floats) -> list[list[int]]:
        """Split a whole flow into paths: the items of each machine."""
        leaving: list[list[int]] = [[] for _ in range(self.nodes)]
        for arc in np.repeat(np.arange(len(flow)), flow.astype(np.int64)).tolist():
            leaving[self.tail[arc]].append(arc)
        machines = []
        while leaving[0]:
            node, items = 0, []
            while leaving[node]:
                arc = leaving[node].pop()
                node = self.head[arc]
                items += [] if self.item[arc] == SLACK else [int(self.item[arc])]
            machines.append(items)
        return machines

    def flow_of(self, machines: list[list[int]], entry: int = 0) -> Floats | None:
        """The flow of these fillings, or None if one of them is no path.

        From each node, the arc of the next item that ends first is never a worse choice.
        """
        flow, slack = np.zeros(len(self.item)), np.flatnonzero(self.item == SLACK)
        for items, times in Counter(tuple(sorted(items)) for items in machines).items():
            node = entry
            flow[slack[:entry]] += times
            for item in items:
                arcs = np.flatnonzero((self.item == item) & (self.tail >= node))
                if len(arcs) == 0:
                    return None
                arc = arcs[np.argmin(self.head[arcs])]
                flow[slack[node : self.tail[arc]]] += times
                flow[arc] += times
                node = self.head[arc]
            flow[slack[node:]] += times
        return flow


def packing_graph(weight: Ints, most: Ints, capacity: int, *smaller: int) -> PackingGraph:
    """The graph for items of falling `weight`, with at least the fillings that keep to `most`."""
    most = np.minimum(most, capacity // weight)
    blocked = capacity - np.array(smaller, np.int64)
    tail, head, item = _arcs(weight, most, capacity, _fullest(weight, most, capacity), blocked)
    used = np.zeros(capacity + 1, np.bool_)
    used[tail] = used[head] = used[capacity] = True
    node = offsets(used)  # for each load, the first node that is no lower
    chain = np.arange(max(node[-1], 2))
    return PackingGraph(
        len(chain),
        np.concatenate([node[tail], chain[:-1]]),
        np.concatenate([node[head], chain[1:]]),
        np.concatenate([item, np.full(len(chain) - 1, SLACK)]),
        node[blocked],
    )


@njit(cache=True)
def _fullest(weight: Ints, most: Ints, capacity: int) -> Indices:
    """``table[i, room]``: the most of that room that the items from i on can fill."""
    table = np.zeros((len(weight) + 1, capacity + 1), np.int32)
    for item in range(len(weight) - 1, -1, -1):
        table[item] = table[item + 1]
        left, bundle = most[item], 1
        while left > 0:
            size = min(bundle, left) * weight[item]
            for room in range(capacity, size - 1, -1):
                table[item, room] = max(table[item, room], table[item, room - size] + size)
            left, bundle = left - bundle, 2 * bundle
    return table


@njit(cache=True)
def _arcs(
    weight: Ints, most: Ints, capacity: int, fullest: Indices, blocked: Ints
) -> tuple[Ints, Ints, Ints]:
    """Item by item, extend each load that the heavier items reach."""
    tails, heads, items = [0][:0], [0][:0], [0][:0]
    reached = np.zeros(capacity + 1, np.bool_)
    reached[0] = True
    for load in blocked:
        reached[load] = True
    for item in range(len(weight)):
        copies = np.zeros(capacity + 1, np.int64)  # that may still be placed from each load
        for load in np.flatnonzero(reached):
            copies[capacity - fullest[item, capacity - load]] = most[item]
        for load in range(capacity - weight[item] + 1):
            if copies[load] > 0:
                level = item if copies[load] > 1 else item + 1
                head = capacity - fullest[level, capacity - load - weight[item]]
                tails.append(load)
                heads.append(head)
                items.append(item)
                reached[head] = True
                copies[head] = max(copies[head], copies[load] - 1)
    return np.array(tails, np.int64), np.array(heads, np.int64), np.array(items, np.int64)
