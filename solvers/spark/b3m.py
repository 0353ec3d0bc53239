"""`auto` for B3M and F-B3M on Spark: the sweeps of the local one, with rounds of rebalancing."""

import numpy as np

from ...bounds.b3m.sharing import Sharing
from ...core.arrays import Flags
from ...core.deadline import Deadline, clock
from ...core.numbers import PLAN_SHARE
from ...heuristics.b3m.rebalancing import rebalance
from ...heuristics.b3m.repair import round_demand
from ...pipeline.engine.b3m import SpreadCoverage, SpreadSharing, quick_bounds
from ...pipeline.engine.instance import ShardedB3m
from ..b3m import stages
from ..search import Search
from .driver import keeping_back

__all__ = ["auto", "quick_bounds"]

_FIRST_MOVES = (1.0, 0.5, 0.4, 0.3)
_LATER_MOVES = (0.4, 0.3, 0.3, 0.2, 0.2, 0.1, 0.1, 0.05)
"""For each round of rebalancing, the share of the topics that move."""


def auto(search: Search[ShardedB3m]) -> None:
    search.bound_quickly()
    begun = Stages(search)
    with keeping_back(search, 2 * begun.round_seconds) as deadline:
        search.cut_short = not (begun.share_costs(deadline) or deadline.stopped)


class Stages(stages.Stages):
    """Begins with a first plan, whose last topics give the first price."""

    most_rounds, most_sweeps = 5, 160

    def __init__(self, search: Search[ShardedB3m]) -> None:
        held = search.instance.held
        self._whole, self.round_seconds = SpreadCoverage.of(search.instance), 0.0
        self._begin(search, self._whole.held, 1 / (held.budget or 1.0))
        budget = held.budget * (1 + PLAN_SHARE * held.cost_tolerance)
        self._for_plans = self.coverage._replace(budget=budget)
        nothing = np.zeros(self.coverage.topics, np.bool_)
        self._price = (
            self._rebalance(nothing, _FIRST_MOVES, search.deadline.part(0.2)) or self._price
        )

    def _sharing_between(self, lowest: float, highest: float, deadline: Deadline) -> Sharing:
        core = self._whole.settled(lowest, highest, deadline.part(0.2))
        return SpreadSharing(core, self._price, lowest, highest)

    def _round(self, sharing: Sharing, passes: int, deadline: Deadline) -> None:
        if sharing.sweeps == 0 or deadline.stopped:
            return
        self.demand = demand = sharing.coverage.taken.astype(np.float64)
        demand[sharing.coverage.origin] = sharing.demand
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
        if self.search.improves(value):
            self.search.offer(coverage.lift(best), "rebalancing")
        return price
