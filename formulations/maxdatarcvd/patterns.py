"""The pattern LP of MaxDataRcvd: a column for each way to fill a machine.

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
from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...core.model import Model, ModelBuilder
from ...problems.maxdatarcvd.demand import Demand, Filling, pairs_fitting
from ...problems.placement import Chunks

_COLUMNS_PER_ROW = 4


@dataclass(frozen=True)
class Prices:
    """Duals, none negative: for a unit of `load`, and by topic for a `pair` and an `excess` one."""

    load: float
    pair: Floats
    excess: Floats

    def towards(self, other: "Prices", share: float) -> "Prices":
        return Prices(
            self.load + share * (other.load - self.load),
            self.pair + share * (other.pair - self.pair),
            self.excess + share * (other.excess - self.excess),
        )


class PatternModel:
    """The LP over the patterns added so far, in the demand's unit.

    `rooms` are the distinct ceilings, `fleet` their numbers of machines, and `kind` each machine's
    place among them. All topics are `fluid` at first.
    """

    def __init__(self, demand: Demand) -> None:
        self.demand, self.fluid = demand, demand.count > 0
        self.rooms, self.kind, self.fleet = np.unique(
            demand.ceiling, return_inverse=True, return_counts=True
        )
        topic, pairs = self._chunks = _fewest_chunks(
            demand.rate, demand.count, -np.sort(-demand.ceiling)
        )
        self.count, self.rest = np.zeros_like(demand.count), demand.count.copy()
        np.add.at(self.count, topic, pairs)
        np.minimum.at(self.rest, topic, pairs)
        self.excess = self.count - self.rest * np.bincount(topic, minlength=len(self.count))
        self.patterns: dict[tuple[int, bytes, bytes], tuple[int, Filling]] = {}
        self.solution: list[tuple[float, int, Filling]] = []  # the amount, kind and filling

    def solidify(self, turning: Flags, prices: Prices) -> Prices:
        """Take these topics out of the fluid, and price away the profit that they had in it."""
        self.fluid = self.fluid & ~turning
        topics = np.flatnonzero(turning & (self.count > 0))
        rate, rest = self.demand.rate[topics], self.rest[topics]
        most = self.demand.per_copy(topics, self.rooms[-1])
        pair, excess = prices.pair.copy(), prices.excess.copy()
        pair[topics] = np.maximum(rate * (1 - prices.load - prices.load / rest), 0)
        profit = most * (rate - pair[topics]) - prices.load * (most + 1) * rate
        excess[topics] = np.maximum(profit, 0) / np.maximum(most - rest, 1)
        return Prices(prices.load, pair, excess)

    def priced_limits(self, prices: Prices) -> float:
        """The limits of the priced rows at these prices, and the fluid's profit."""
        weight, value = self._fluid_segments()
        profit = np.maximum(value - prices.load * weight, 0).sum()
        limits = prices.pair @ self.count + prices.excess @ self.excess
        return float(profit + limits + prices.load * (self.fleet @ self.rooms))

    def add(self, kind: int, filling: Filling) -> None:
        topics, pairs = filling
        order = np.argsort(topics)
        order = order[~self.fluid[topics[order]]]
        key = (kind, topics[order].tobytes(), pairs[order].tobytes())
        self.patterns[key] = kind, (topics[order], pairs[order])

    def _fluid_segments(self) -> tuple[Floats, Floats]:
        """The weight and value of each chunk of the fluid. The LP may take any share of each."""
        topic, pairs = (column[self.fluid[self._chunks[0]]] for column in self._chunks)
        return (pairs + 1) * self.demand.rate[topic], pairs * self.demand.rate[topic]

    def build(self) -> Model:
        """Patterns are the first columns. For the solver's sake, the largest machine is 1."""
        rate, scale = self.demand.rate, self.rooms[-1]
        kinds, fillings = zip(*self.patterns.values(), strict=True)
        topic, pairs = (np.concatenate(parts) for parts in zip(*fillings, strict=True))
        pattern = np.repeat(np.arange(len(kinds)), [len(topics) for topics, _ in fillings])
        value = np.bincount(pattern, pairs * rate[topic], len(kinds)) / scale
        builder = ModelBuilder(maximize=True)
        used = builder.columns("patterns", len(kinds), cost=value, upper=np.inf, integer=False)
        builder.add(builder.rows(len(self.rooms), upper=self.fleet)[np.array(kinds)], used)
        load = builder.rows(1, upper=self.fleet @ self.rooms / scale)
        builder.add(load, used[pattern], (pairs + 1) * rate[topic] / scale)
        weight, value = self._fluid_segments()
        economy, segment = np.unique(value / weight, return_inverse=True)
        most = np.bincount(segment, weight, len(economy)) / scale
        builder.add(
            load, builder.columns("fluid", len(most), cost=economy, upper=most, integer=False)
        )
        self.topics, place = np.unique(topic, return_inverse=True)
        rows = builder.rows(len(self.topics), upper=self.count[self.topics])
        builder.add(rows[place], used[pattern], pairs)
        rows = builder.rows(len(self.topics), upper=self.excess[self.topics])
        builder.add(rows[place], used[pattern], np.maximum(pairs - self.rest[topic], 0))
        return replace(builder.build(), interior=True)

    def rounded(self, rng: np.random.Generator) -> Chunks:
        """A partial plan: the most used patterns, each on a machine while its pairs last."""
        left, rows = self.count.copy(), [np.empty((0, 3), np.int64)]
        idle = [np.flatnonzero(self.kind == kind).tolist() for kind in range(len(self.rooms))]
        copies = [
            ((amount - copy) * rng.uniform(0.7, 1), kind, filling)
            for amount, kind, filling in self.solution
            for copy in range(math.ceil(amount))
        ]
        for _, kind, (topics, pairs) in sorted(copies, key=lambda copy: -copy[0]):
            if idle[kind] and np.all(pairs <= left[topics]):
                left[topics] -= pairs
                machine = np.full(len(topics), idle[kind].pop())
                rows.append(np.column_stack([topics, machine, pairs]))
        return Chunks.from_rows(np.vstack(rows))

    def take(self, model: Model, values: Floats, duals: Floats) -> tuple[float, Prices]:
        """The value and the prices of the last build's solution. Drops the least useful columns."""
        kinds, scale, keys = len(self.rooms), self.rooms[-1], list(self.patterns)
        used = zip(values.tolist(), self.patterns.values(), strict=False)
        self.solution = [(amount, *pattern) for amount, pattern in used if amount > 1e-3]
        paid = np.bincount(model.index, model.value * duals[model.row_of_entries()], model.columns)
        useful = np.argsort((paid - model.cost - values)[: len(keys)])
        for column in useful[_COLUMNS_PER_ROW * (kinds + len(self.topics)) + 200 :]:
            del self.patterns[keys[column]]
        duals, by_topic = np.maximum(duals, 0), np.zeros((2, len(self.count)))
        by_topic[:, self.topics] = duals[kinds + 1 :].reshape(2, -1) * scale
        return model.objective(values) * scale, Prices(float(duals[kinds]), *by_topic)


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
