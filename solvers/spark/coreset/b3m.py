"""B3M and F-B3M: prices give the bound and a first plan, and cores improve on that."""

from functools import partial

import numpy as np

from ....core.arrays import Flags, Floats, offsets
from ....core.deadline import Deadline
from ....formulations.b3m.coverage import Coverage, fix_topics, followers_of, restrict
from ....heuristics.b3m.cores import SelectionCores
from ....heuristics.b3m.greedy import greedy
from ....heuristics.b3m.rebalancing import rebalance
from ....heuristics.b3m.repair import repair
from ....heuristics.b3m.swaps import Chain
from ...search import Search
from .. import b3m
from ..b3m_shards import Part, ShardedCoverage
from ..instance import ShardedB3m, keeping_back
from .cores import CoreTasks

_WIDTHS = (1.4, 2.0, 4.0, 16.0, 256.0)
"""The sweeps look for the price within this factor of the last. At its edge, the next is tried."""


def coreset(search: Search[ShardedB3m], size: int, rounds: int, sweeps: int) -> None:
    search.bound_quickly()
    stages = _Stages(search)
    cores = CoreTasks(keeping_back(search, 4 * stages.round_seconds), size, rounds)
    stages.find_prices(sweeps, cores.search.deadline.part(0.4))
    search.log.measure(before_cores=search.best.objective)
    stages.improve(cores)


class _Stages(b3m.Stages):
    def find_prices(self, sweeps: int, deadline: Deadline) -> None:
        for width in _WIDTHS:
            if deadline.expired:
                return
            lowest, highest = self._price / width, self._price * width
            lagrangian = self._lagrangian_between(lowest, highest, deadline)
            self._sweep(lagrangian, sweeps, deadline.part(0.7))
            self._round(lagrangian, sweeps, deadline)
            self._price = lagrangian.price
            self.search.log.cut_short(lagrangian.sweeps < sweeps and not deadline.stopped)
            if lowest * 1.01 < lagrangian.price < highest / 1.01:
                return

    def improve(self, cores: CoreTasks) -> None:
        search, on_driver = self.search, self._for_plans

        def doubt() -> Floats:
            demand = 0.5 if self.demand is None else self.demand[on_driver.origin]
            return np.abs(demand - search.best.plan[on_driver.origin]) + 0.01

        for is_open in cores.regions(doubt, self._whole.pairs):
            selected = search.best.plan[on_driver.origin]
            region = _region(self._whole, on_driver, selected & ~is_open, is_open)
            own = self._start(region, selected[is_open], cores.search.deadline.part(0.3))
            moves = SelectionCores(region, own, doubt()[is_open], search.backend.integers_only)
            cores.improve(moves.draw)
            selected[is_open] = own
            gains = self._whole.appraise(selected)[1]
            selected = rebalance(on_driver.cost, on_driver.budget, selected, gains, ~selected)[0]
            search.best.offer(on_driver.lift(selected), "cores")

    def _start(self, region: Coverage, selected: Flags, deadline: Deadline) -> Flags:
        """Prices mislead where subscribers need many topics, so the driver's searches have a go."""
        run = greedy(region, followers_of(region), deadline)
        best = max(selected, run.selection(region.topics), key=region.value)
        if region.fractional or not region.subscribers or deadline.expired:
            return best
        found = Chain(region, 4, self._rng).advance(best, 20_000 * region.size, deadline)
        found = repair(region, followers_of(region), found, self.search.deadline)
        return max(best, found, key=region.value)


def _region(whole: ShardedCoverage, on_driver: Coverage, take: Flags, is_open: Flags) -> Coverage:
    """The open topics, and the subscribers whose fate they decide."""
    parts = whole.shards.map(partial(_restrict, take, is_open)).collect()
    profit = on_driver.profit[is_open].copy()
    for own, place in parts:
        profit[place] += own.profit
    return fix_topics(on_driver, take, is_open, profit, 0.0)._replace(
        start=offsets(np.concatenate([np.diff(own.start) for own, _ in parts])),
        topic=np.concatenate([place[own.topic] for own, place in parts]),
        need=np.concatenate([own.need for own, _ in parts]),
        worth=np.concatenate([own.worth for own, _ in parts]),
        weighted=True,
    )


def _restrict(take: Flags, is_open: Flags, part: Part) -> Part:
    rest = restrict(part.coverage, take[part.place], is_open[part.place])
    return Part(rest, (np.cumsum(is_open, dtype=np.int32) - 1)[part.place[rest.origin]])
