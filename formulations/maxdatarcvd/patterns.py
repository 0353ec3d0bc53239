"""The pattern model of MaxDataRcvd: a column for each way to fill a machine.

maximise    Σ value[p] · x[p] + the value of the fluid
subject to  Σ x[p] ≤ the machines of p's capacity
            Σ pairs[p, t] · x[p] ≤ n[t]
            Σ max(pairs[p, t] − rest[t], 0) · x[p] ≤ excess[t]
            Σ weight[p] · x[p] + the weight of the fluid ≤ the fleet's capacity

The third row keeps the LP from buying a fraction of a topic's last copy. Let the q largest machines
hold K[1], ..., K[q] pairs of t and leave a `rest` that the next one holds. With up to q chunks
larger than the rest, the sum is at most excess = Σ (K[i] − rest). With more, it is at most
n − (q + 1) · rest, which is the same.

Light topics can be left out of the patterns as fluid, which fills any gap and keeps the LP small.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...core.model import ModelBuilder
from ...problems.maxdatarcvd.demand import Demand, Filling, pairs_fitting
from ...problems.placement import Chunks
from ..chunk_cuts import Pairs, chunk_cuts
from ..patterns import Cuts, Machines, Packing, Pattern, PatternModel


class Prices(NamedTuple):
    """In the demand's unit: for a unit of `load`, and by topic for a `pair` and an `excess` one.

    The last two are NaN for a topic that has no price yet.
    """

    load: float
    pair: Floats
    excess: Floats


class FleetPatterns:
    """The patterns have the `solid` topics. The model minimises the value received, times −1.

    Machines of equal capacity are of one `kind`. The search for duals starts from the `prices`.
    """

    def __init__(self, demand: Demand, solid: Flags, prices: Prices) -> None:
        self.demand = demand
        rooms, self.kind, fleet = np.unique(demand.ceiling, return_inverse=True, return_counts=True)
        topic, pairs = _fewest_chunks(demand.rate, demand.count, -np.sort(-demand.ceiling))
        count, rest = np.zeros_like(demand.count), demand.count.copy()
        np.add.at(count, topic, pairs)
        np.minimum.at(rest, topic, pairs)
        excess = count - rest * np.bincount(topic, minlength=len(count))
        topics = np.flatnonzero(solid & (count > 0))
        self.topics = topics = topics[np.argsort(-demand.rate[topics], kind="stable")]
        self.place = np.full(len(count), -1)
        self.place[topics] = np.arange(len(topics))
        rate, rest, largest = demand.rate[topics], rest[topics], demand.per_copy(topics, rooms[-1])
        self.packing = packing = Packing(
            rate[:, None], rate[:, None], count[topics], largest, rooms[:, None]
        )

        builder, self._scale = ModelBuilder(), rooms[-1] or 1.0
        machines = builder.rows(len(rooms), upper=fleet)
        self._load = builder.rows(1, upper=fleet @ rooms / self._scale * (1 + 1e-13))
        self._served = builder.rows(len(topics), upper=count[topics])
        self._excess = builder.rows(len(topics), upper=excess[topics])
        self._add_fluid(builder, topic[~solid[topic]], pairs[~solid[topic]])
        value = packing.pairs * rate[packing.topic] * demand.unit
        upper = packing.count[packing.topic] // packing.pairs
        chunks = builder.columns("chunks", packing.chunks, cost=-value, upper=upper)
        builder.add(self._load, chunks, packing.load[:, 0] / self._scale)
        builder.add(self._served[packing.topic], chunks, packing.pairs)
        over = np.maximum(packing.pairs - rest[packing.topic], 0)
        builder.add(self._excess[packing.topic], chunks, over)
        builder.add(machines, builder.columns("kinds", len(rooms), upper=fleet))
        whole = builder.build()
        step = demand.unit if demand.whole else None
        self.model = PatternModel(whole, packing, self._duals(prices, rest, whole.rows), step)

    def prices(self, duals: Floats) -> Prices:
        duals, by_topic = -duals / self.demand.unit, np.full((2, len(self.place)), np.nan)
        by_topic[:, self.topics] = duals[self._served], duals[self._excess]
        return Prices(float(duals[self._load[0]]) / self._scale, *by_topic)

    def multipliers(self, duals: Floats, value: Floats) -> dict[str, Floats]:
        """For a certificate: the price of load, and rows of (topic, pairs, its chunk's value)."""
        rows = np.column_stack([self.topics[self.packing.topic], self.packing.pairs, value])
        return {
            "load": np.array([self.prices(duals).load]),
            "chunks": rows[value > 0].astype(np.float64),
        }

    def pattern(self, kind: int, filling: Filling) -> Pattern:
        """Without the fluid."""
        place, pairs = self.place[filling[0]], filling[1]
        return self.packing.pattern(kind, place[place >= 0], pairs[place >= 0])

    def filling(self, pattern: Pattern) -> tuple[int, Filling]:
        """The pattern's kind, and what it serves."""
        packing, chunks = self.packing, list(pattern[:-1])
        topics = self.topics[packing.topic[chunks]]
        return pattern[-1] - packing.chunks, (topics, packing.pairs[chunks])

    def chunks(self, machines: Machines) -> Chunks:
        """Give each pattern to idle machines of its kind, for as long as its pairs last."""
        left, rows = self.demand.count.copy(), [np.empty((0, 3), np.int64)]
        idle = [np.flatnonzero(self.kind == kind).tolist() for kind in range(self.model.kinds)]
        for pattern in machines.elements():
            kind, (topics, pairs) = self.filling(pattern)
            if idle[kind] and np.all(pairs <= left[topics]):
                left[topics] -= pairs
                machine = np.full(len(topics), idle[kind].pop())
                rows.append(np.column_stack([topics, machine, pairs]))
        return Chunks.from_rows(np.vstack(rows))

    def rounded(self, patterns: list[Pattern], amounts: Floats, rng: np.random.Generator) -> Chunks:
        """A partial plan from a solution of the LP, with the most used patterns first."""
        order = np.argsort(-np.minimum(amounts, 1) * rng.uniform(0.7, 1, len(amounts))).tolist()
        rounded = {patterns[i]: max(math.floor(amounts[i] + rng.uniform(0, 0.5)), 1) for i in order}
        return self.chunks(Counter(rounded))

    def cuts(self, point: Floats) -> Cuts:
        """The most violated chunk cut of each topic. What its chunks leave goes unserved."""
        count, served = self.packing.count, self.model.matrix[self._served]
        none = np.zeros(len(count) + 1, np.int64)
        pairs = Pairs(count, count - served @ point, none, np.zeros(0))
        topics, _, cuts = chunk_cuts(self.model, point, pairs)
        return Cuts(cuts.matrix - served[topics], cuts.least - count[topics])

    def _add_fluid(self, builder: ModelBuilder, topic: Ints, pairs: Ints) -> None:
        """The LP may take any share of each of these chunks. Those of one size share a column."""
        sizes, column = np.unique(pairs, return_inverse=True)
        weight = np.bincount(column, (pairs + 1) * self.demand.rate[topic], len(sizes))
        value = sizes / (sizes + 1) * self._scale * self.demand.unit
        most = weight / self._scale * (1 + 1e-12)
        fluid = builder.columns("fluid", len(sizes), cost=-value, upper=most, integer=False)
        builder.add(self._load, fluid)

    def _duals(self, prices: Prices, rest: Ints, rows: int) -> Floats:
        """A topic that was fluid gets the prices that take away the profit it had there."""
        rate, most = self.demand.rate[self.topics], self.packing.largest
        pair = np.maximum(rate * (1 - prices.load - prices.load / rest), 0)
        profit = most * (rate - pair) - prices.load * (most + 1) * rate
        excess = np.maximum(profit, 0) / np.maximum(most - rest, 1)
        duals, new = np.zeros(rows), np.isnan(prices.pair[self.topics])
        duals[self._load] = prices.load * self._scale
        duals[self._served] = np.where(new, pair, prices.pair[self.topics])
        duals[self._excess] = np.where(new, excess, prices.excess[self.topics])
        return -duals * self.demand.unit


@njit(cache=True)
def _fewest_chunks(rate: Floats, count: Ints, rooms: Floats) -> tuple[Ints, Ints]:
    """The topic and the pairs of each chunk, if each topic had the falling `rooms` to itself."""
    topics, pairs, size = np.empty(count.sum(), np.int64), np.empty(count.sum(), np.int64), 0
    for topic in range(len(rate)):
        left = count[topic]
        for room in rooms:
            if left == 0 or room < 2 * rate[topic]:
                break
            topics[size], pairs[size] = topic, pairs_fitting(room, rate[topic], left)
            left -= pairs[size]
            size += 1
    return topics[:size], pairs[:size]
