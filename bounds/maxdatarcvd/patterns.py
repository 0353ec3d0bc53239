"""The Lagrangian bound of the pattern LP, with prices from column generation.

Put any prices on the LP's rows but those that count the machines. Then each machine solves a
knapsack alone, and the sum of their bounds, the fluid's profit and the priced limits bounds every
plan. The solver only proposes prices, so the bound does not rest on its word or its tolerances.

At first all topics but a few heavy ones are fluid, and the LP converges in a few rounds. Each time
it has, more topics turn solid, and the search goes on from the best prices so far.
"""

import math
from collections.abc import Iterator

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints
from ...core.backend import Backend
from ...core.choice_knapsack import best_choice
from ...core.deadline import Deadline
from ...formulations.maxdatarcvd.patterns import PatternModel, Prices
from ...problems.maxdatarcvd.demand import Demand, Filling, pairs_fitting
from .merged import capacity_price, with_margin

_FIRST_SOLIDS = 16
_GROWTH = 3
_STEP = 0.2
"""How far the prices move from the best ones towards the LP's duals, which swing widely.
The step doubles after a round that gained nothing, and the stage ends at `_STALLED`."""
_STALLED = 20
_PATTERNS_PER_ROUND = 20
_QUICK_EFFORT, _FULL_EFFORT = 200, 20_000
_CONVERGED = 0.03
"""A stage ends once the LP and the bound differ by this share of the gap to the plan."""


class ColumnGeneration:
    """Starts from the `fillings` of a plan of this `value`. Amounts are in the demand's unit."""

    def __init__(self, demand: Demand, fillings: list[Filling], value: float) -> None:
        self.demand, self.fillings, self.value = demand, fillings, value
        self.master = PatternModel(demand)
        self.centre = Prices(capacity_price(demand), *np.zeros((2, len(demand.count))))
        self.bound = math.inf
        self._estimate = math.inf  # the centre's bound, if its knapsacks found their optima
        self._solids = _FIRST_SOLIDS

    def next_stage(self, backend: Backend, deadline: Deadline) -> Iterator[float]:
        """Turn more topics solid, and yield the bound after each round until the LP is solved."""
        master = self.master
        self._solidify()
        self._try_prices(self.centre, deadline)
        step, open_before = _STEP, math.inf
        while step < _STALLED and not deadline.expired:
            model = master.build()
            outcome = backend.solve(model, deadline)
            if outcome.duals is None or outcome.values is None:
                return
            reached, duals = master.take(model, outcome.values, outcome.duals)
            if self.bound - reached <= _CONVERGED * (self.bound - self.value) + 1e-7 * self.bound:
                yield with_margin(self.bound, self.demand.whole)
                return
            step = _STEP if self.bound - reached < 0.999 * open_before else 2 * step
            open_before = self.bound - reached
            if self._estimate - reached <= open_before / 2:
                self._estimate = math.inf
                self._try_prices(self.centre, deadline, _FULL_EFFORT)
            prices = self.centre.towards(duals, min(step, 1.0))
            self._try_prices(prices, deadline, _QUICK_EFFORT if step < 1 else _FULL_EFFORT)
            yield with_margin(self.bound, self.demand.whole)

    def _solidify(self) -> None:
        """Take out of the fluid the plan's heaviest topics, and all others that are as heavy."""
        master, weight = self.master, self.demand.rate * (self.demand.count + 1)
        hosted = np.unique(np.concatenate([topics for topics, _ in self.fillings]))
        lightest = np.sort(weight[hosted])[-self._solids] if self._solids < len(hosted) else 0
        self.centre = master.solidify(master.fluid & (weight >= lightest), self.centre)
        for kind, filling in zip(master.kind, self.fillings, strict=True):
            master.add(kind, filling)
        self._estimate, self._solids = math.inf, _GROWTH * self._solids

    def _try_prices(self, prices: Prices, deadline: Deadline, effort: int = _QUICK_EFFORT) -> None:
        """Add each kind of machine's best pattern, then the best ones of the topics left over."""
        master = self.master
        bound = estimate = master.priced_limits(prices)
        for kind, (room, machines) in enumerate(zip(master.rooms, master.fleet, strict=True)):
            left = master.count * ~master.fluid
            for repeat in range(max(1, _PATTERNS_PER_ROUND // len(master.rooms))):
                if deadline.expired:
                    return
                topics, start, weight, profit = _chunks_with_profit(
                    self.demand.rate,
                    left,
                    master.rest,
                    room,
                    prices.load,
                    prices.pair,
                    prices.excess,
                )
                pairs, most = best_choice(
                    start, weight, profit, room, 1e-7 * room, _QUICK_EFFORT if repeat else effort
                )
                master.add(kind, (topics[pairs > 0], pairs[pairs > 0]))
                left[topics[pairs > 0]] = 0
                if repeat == 0:
                    bound += machines * most
                    estimate += machines * profit[start[:-1] + pairs].sum()
        self.bound = min(self.bound, bound)
        if estimate < self._estimate:
            self._estimate, self.centre = estimate, prices


@njit(cache=True)
def _chunks_with_profit(
    rate: Floats, count: Ints, rest: Ints, room: float, load: float, pair: Floats, excess: Floats
) -> tuple[Ints, Ints, Floats, Floats]:
    """The topics that have a chunk with a profit at these prices, and a machine's knapsack."""
    topics, start, groups = np.empty_like(count), np.zeros(len(count) + 1, np.int64), 0
    weight, profit = np.empty(len(count) + count.sum()), np.empty(len(count) + count.sum())
    for t in range(len(count)):
        first, most = start[groups], 0.0
        for pairs in range(pairs_fitting(room, rate[t], count[t]) + 1 if count[t] else 0):
            weight[first + pairs] = (pairs + (pairs > 0)) * rate[t]
            cost = load * weight[first + pairs] + excess[t] * max(pairs - rest[t], 0)
            profit[first + pairs] = pairs * (rate[t] - pair[t]) - cost
            if profit[first + pairs] > most:
                most, start[groups + 1] = profit[first + pairs], first + pairs + 1
        topics[groups] = t
        groups += most > 0
    return topics[:groups], start[: groups + 1], weight[: start[groups]], profit[: start[groups]]
