"""`auto` for B3M and F-B3M on Spark: the sweeps of the local one, with rounds of rebalancing."""

import numpy as np

from ...bounds.b3m.lagrangian import Lagrangian
from ...core.arrays import Flags
from ...core.deadline import Deadline, clock
from ...core.numbers import PLAN_SHARE
from ...heuristics.b3m.rebalancing import rebalance
from ...heuristics.b3m.repair import round_demand
from ..b3m import stages
from ..search import Search
from .b3m_shards import ShardedCoverage, ShardedLagrangian
from .instance import ShardedB3m, keeping_back

_FIRST_MOVES = (1.0, 0.5, 0.4, 0.3)
_LATER_MOVES = (0.4, 0.3, 0.3, 0.2, 0.2, 0.1, 0.1, 0.05)
"""For each round of rebalancing, the share of the topics that move."""


def auto(search: Search[ShardedB3m]) -> None:
    search.bound_quickly()
    begun = Stages(search)
    deadline = keeping_back(search, 2 * begun.round_seconds).deadline
    search.log.cut_short(not (begun.share_costs(deadline) or deadline.stopped))


class Stages(stages.Stages):
    """Begins with a first plan, whose last topics give the first price."""

    most_rounds, most_sweeps = 5, 160

    def __init__(self, search: Search[ShardedB3m]) -> None:
        on_driver = search.instance.on_driver
        self._whole, self.round_seconds = ShardedCoverage.of(search.instance), 0.0
        self._begin(search, self._whole.on_driver, 1 / (on_driver.budget or 1.0))
        budget = on_driver.budget * (1 + PLAN_SHARE * on_driver.cost_tolerance)
        self._for_plans = self.coverage._replace(budget=budget)
        nothing = np.zeros(self.coverage.topics, np.bool_)
        self._price = (
            self._rebalance(nothing, _FIRST_MOVES, search.deadline.part(0.2)) or self._price
        )

    def _lagrangian_between(self, lowest: float, highest: float, deadline: Deadline) -> Lagrangian:
        core = self._whole.settled(lowest, highest, deadline.part(0.2))
        return ShardedLagrangian(core, self._price, lowest, highest)

    def _round(self, lagrangian: Lagrangian, passes: int, deadline: Deadline) -> None:
        if lagrangian.sweeps == 0 or deadline.stopped:
            return
        self.demand = demand = lagrangian.coverage.taken.astype(np.float64)
        demand[lagrangian.coverage.origin] = lagrangian.demand
        selected = round_demand(self._for_plans, demand[self.coverage.origin])
        self._rebalance(selected, _LATER_MOVES, deadline)

    def _rebalance(self, selected: Flags, moves: tuple[float, ...], deadline: Deadline) -> float:
        """Offer the best selection that is met, after one move at least. Returns the last price."""
        coverage, price = self._for_plans, 0.0
        best, (value, gains) = selected, self._whole.appraise(selected)
        for share in moves:
            began, moving = clock(), self._rng.random(coverage.topics) < share
            selected, price = rebalance(coverage.cost, coverage.budget, selected, gains, moving)
            found, gains = self._whole.appraise(selected)
            if found > value:
                best, value = selected, found
            self.round_seconds = clock() - began
            if deadline.expired:
                break
        if self.search.best.improves(value):
            self.search.best.offer(coverage.lift(best), "rebalancing")
        return price
