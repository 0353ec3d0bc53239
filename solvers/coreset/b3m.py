"""B3M and F-B3M: the prices fix most topics, and a model chooses among some of the others."""

import numpy as np

from ...core.arrays import Flags
from ...core.deadline import Deadline
from ...formulations.b3m.models import SelectionModel
from ...heuristics.b3m.rebalancing import rebalance
from ...pipeline.coreset.b3m import core_of
from ...pipeline.engine.instance import ShardedB3m
from ..search import Search
from ..spark import b3m
from ..spark.driver import keeping_back
from .cores import Cores

_WIDTHS = (1.4, 2.0, 4.0, 16.0, 256.0)
"""The sweeps look for the price within this factor of the last. At its edge, the next is tried."""


def coreset(search: Search[ShardedB3m], size: int, rounds: int, sweeps: int) -> None:
    search.bound_quickly()
    stages, cores = _Stages(search), Cores(search, size, rounds)
    with keeping_back(search, 4 * stages.round_seconds) as deadline:
        stages.find_prices(sweeps, deadline.part(0.75))
        for _ in cores.rounds():
            if not stages.solve_a_core(cores):
                break


class _Stages(b3m.Stages):
    def find_prices(self, sweeps: int, deadline: Deadline) -> None:
        for width in _WIDTHS:
            if deadline.expired:
                return
            lowest, highest = self._price / width, self._price * width
            sharing = self._sharing_between(lowest, highest, deadline)
            self._sweep(sharing, sweeps, deadline.part(0.7))
            self._round(sharing, sweeps, deadline)
            self._price = sharing.price
            self.search.cut_short |= sharing.sweeps < sweeps and not deadline.stopped
            if lowest * 1.01 < sharing.price < highest / 1.01:
                return

    def solve_a_core(self, cores: Cores) -> bool:
        """False if another core would be the same."""
        search, held = self.search, self._for_plans
        selected = search.plan[held.origin]
        demand = 0.5 if self.demand is None else self.demand[held.origin]
        is_open, all_open = cores.open_topics(np.abs(demand - selected), self._whole.pairs)
        if not is_open.any():
            return False
        coverage, core = core_of(self._whole, held, selected, is_open, cores.size, cores.seed())
        built = SelectionModel(coverage, search.backend.integers_only, kinds=core.kinds)
        start = built.write(selected[is_open])
        values = cores.solve(built.model, coverage.subscribers, start)
        cores.adapt(core)
        if values is not None:
            selected[is_open] = built.read(values)
            self._mend_and_offer(cores, selected)
        return core.sampled or not all_open

    def _mend_and_offer(self, cores: Cores, selected: Flags) -> None:
        """The budget that the core left goes to the topics that add most, on the whole instance."""
        search, held, before = self.search, self._for_plans, self.search.objective
        gains = self._whole.appraise(selected)[1]
        selected = rebalance(held.cost, held.budget, selected, gains, ~selected)[0]
        search.offer(held.lift(selected), "core")
        if search.objective != before:
            cores.improved()
