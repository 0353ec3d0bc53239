"""The arc-flow model of MaxDataRcvd: one flow cuts the topics into chunks, another packs these.

The cutting graph of a rate has a node for each number of pairs. A topic enters at its count, and
an arc from j to j − k cuts off a chunk of k pairs, which earns k · rate and weighs (k + 1) · rate.
Each weight needs as many arcs of the packing graph as it has chunks. Neither a topic nor a machine
has a number, so the model has no symmetry. A smaller machine starts further along the same graph.

Two chunks of a topic on one machine are charged a copy too many. That excludes no plan, since a
plan has one chunk for each topic and machine.
"""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from ...core.arrays import Flags, Floats, Ints, offsets, ranks_within, totals
from ...core.model import Model, ModelBuilder
from ...problems.maxdatarcvd.demand import Demand
from ...problems.placement import Chunks
from ..packing_graph import SLACK, TABLE_CELLS, PackingGraph, packing_graph


class ArcFlowModel:
    """Exact for rates with a common unit. It grows with the capacity, not with the fleet."""

    name = "arcflow"

    @staticmethod
    def size(demand: Demand) -> float:
        """Infinite where the model does not apply."""
        capacity = demand.ceiling.max(initial=0)
        if not demand.whole or capacity > TABLE_CELLS:
            return math.inf
        cutting = _Cutting(demand)
        if cutting.largest.sum() > TABLE_CELLS:
            return math.inf
        packing = _Packing(demand, cutting)
        if len(packing.weights) * capacity > TABLE_CELLS:
            return math.inf
        arcs = (cutting.longest - (cutting.largest - 1) / 2) @ cutting.largest
        return 3 * (float(arcs) + len(packing.graph().item))

    def __init__(self, demand: Demand) -> None:
        self.demand, self.cutting = demand, _Cutting(demand)
        self.packing = _Packing(demand, self.cutting)
        self.graph = self.packing.graph()
        builder = ModelBuilder(maximize=True)
        packed = builder.rows(len(self.packing.weights), lower=0)
        self._add_cutting(builder, packed)
        self._add_packing(builder, packed)
        self.model = builder.build()

    def _add_cutting(self, builder: ModelBuilder, packed: Ints) -> None:
        cutting = self.cutting
        self.tail, self.pairs, rate = cutting.arcs()
        self.item = self.packing.item[offsets(cutting.largest)[rate] + self.pairs - 1]
        gain = cutting.rates[rate] * self.pairs * self.demand.unit
        self.cut = builder.columns("chunks", len(rate), cost=gain, upper=cutting.sharing[rate])
        entering = np.bincount(cutting.node, minlength=cutting.first[-1])
        balance = builder.rows(len(entering), upper=entering)
        builder.add(balance[self.tail], self.cut)
        builder.add(balance[self.tail - self.pairs], self.cut, -1.0)
        builder.add(packed[self.item], self.cut, -1.0)

    def _add_packing(self, builder: ModelBuilder, packed: Ints) -> None:
        """Every machine is a path, if only of slack, and it is slack up to the machine's entry."""
        graph, machines = self.graph, len(self.demand.ceiling)
        self.fleet = builder.columns("machines", 1, upper=machines)
        builder.add(builder.rows(1, lower=machines), self.fleet)
        self.flow = graph.add_flow(builder, self.fleet, packed, machines)
        waiting = machines - np.cumsum(np.bincount(graph.entry[self.packing.kind]))[:-1]
        slack = self.flow[graph.item == SLACK]
        builder.add(builder.rows(len(waiting), lower=waiting), slack[: len(waiting)])

    def relaxed(self, allowed: Flags) -> Model:
        """The LP on the `allowed` columns. Arcs have no limits, which would take up duals."""
        upper = np.where(allowed, np.inf, 0.0)
        upper[self.fleet] = len(self.demand.ceiling)
        cost, integer = self.model.cost / self.demand.unit, np.zeros_like(allowed)
        return replace(self.model, cost=cost, upper=upper, integer=integer, interior=True)

    def prices(self, duals: Floats) -> Floats:
        """The price of each weight, in the demand's unit, from the LP's duals."""
        return -duals[: len(self.packing.weights)]

    def served(self, values: Floats) -> Floats:
        """The pairs of each topic in a fractional solution. Topics of one rate share theirs."""
        cutting, count = self.cutting, self.demand.count[self.cutting.topics]
        rate = np.searchsorted(cutting.rates, self.demand.rate[cutting.topics])
        of_rate = np.bincount(cutting.arcs()[2], values[self.cut] * self.pairs, len(cutting.rates))
        share = of_rate[rate] / np.bincount(rate, count)[rate]
        return totals(cutting.topics, share * count, len(self.demand.count))

    def read(self, values: Floats) -> Chunks:
        """The fillings go to the machines in the order of their weights."""
        waiting, weights = self._cut_chunks(values), self.packing.weights
        fillings = sorted(self.graph.fillings(values[self.flow]), key=lambda f: weights[f].sum())
        rows = []
        for machine, items in zip(np.argsort(self.demand.ceiling), fillings, strict=False):
            for item in items:
                if waiting[item]:
                    topic, pairs = waiting[item].pop()
                    rows.append((topic, machine, pairs))
        return Chunks.from_rows(np.array(rows, np.int64))

    def _cut_chunks(self, values: Floats) -> dict[int, list[tuple[int, int]]]:
        """Walk each topic down its graph. Returns the (topic, pairs) of each item."""
        leaving, chunks = defaultdict(list), defaultdict(list)
        for arc in np.repeat(np.arange(len(self.cut)), values[self.cut].astype(np.int64)):
            leaving[self.tail[arc]].append(arc)
        for topic, node in zip(self.cutting.topics, self.cutting.node, strict=True):
            while leaving[node]:
                arc = leaving[node].pop()
                chunks[self.item[arc]].append((topic, self.pairs[arc]))
                node -= self.pairs[arc]
        return chunks


class _Cutting:
    """The cutting graphs. The nodes of the i-th of the `rates` count the pairs from `first[i]` on.

    `topics` enter at their `node`. For each rate, `sharing` is its number of topics, `longest` the
    most pairs of one, and `largest` the most pairs of a chunk.
    """

    def __init__(self, demand: Demand) -> None:
        self.topics = np.flatnonzero(demand.count)
        self.rates, rate = np.unique(demand.rate[self.topics], return_inverse=True)
        self.sharing = np.bincount(rate, minlength=len(self.rates))
        self.longest, self.largest = np.zeros((2, len(self.rates)), np.int64)
        np.maximum.at(self.longest, rate, demand.count[self.topics])
        self.largest[:] = demand.ceiling.max(initial=0) // self.rates - 1
        self.largest = np.clip(self.largest, 0, self.longest)
        self.first = offsets(self.longest + 1)
        self.node = self.first[rate] + demand.count[self.topics]

    def arcs(self) -> tuple[Ints, Ints, Ints]:
        """The tail, the pairs and the rate's place of each arc, by tail and then by pairs."""
        rate = np.repeat(np.arange(len(self.rates)), self.longest + 1)
        leaving = np.minimum(ranks_within(self.longest + 1), self.largest[rate])
        tail = np.repeat(np.arange(len(rate)), leaving)
        return tail, ranks_within(leaving) + 1, rate[tail]


class _Packing:
    """The falling `weights` of the chunks, and the `item` among them of each rate and size."""

    def __init__(self, demand: Demand, cutting: _Cutting) -> None:
        rate = np.repeat(np.arange(len(cutting.rates)), cutting.largest)
        weight = (cutting.rates[rate] * (ranks_within(cutting.largest) + 2)).astype(np.int64)
        negated, self.item = np.unique(-weight, return_inverse=True)
        self.weights = -negated
        self.most = np.bincount(self.item, cutting.sharing[rate]).astype(np.int64)
        self.rooms, self.kind = np.unique(demand.ceiling.astype(np.int64), return_inverse=True)

    def graph(self) -> PackingGraph:
        return packing_graph(self.weights, self.most, int(self.rooms.max(initial=0)), *self.rooms)
