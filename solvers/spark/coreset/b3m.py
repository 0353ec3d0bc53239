"""B3M and F-B3M: the prices fix most topics, and a model chooses among some of the others."""

from functools import partial

import numpy as np

from ....core.arrays import Flags
from ....core.deadline import Deadline
from ....core.numbers import is_whole
from ....formulations.b3m.coverage import Coverage, fix_topics, restrict
from ....formulations.b3m.models import SelectionModel
from ....formulations.groups import SubscriberGroups
from ....heuristics.b3m.rebalancing import rebalance
from ...search import Search
from .. import b3m
from ..b3m_shards import Part, ShardedCoverage
from ..instance import ShardedB3m, keeping_back
from ..sums import Tally, add_up
from .cores import Cores
from .merging import Core, merge_and_sample

_WIDTHS = (1.4, 2.0, 4.0, 16.0, 256.0)
"""The sweeps look for the price within this factor of the last. At its edge, the next is tried."""


def coreset(search: Search[ShardedB3m], size: int, rounds: int, sweeps: int) -> None:
    search.bound_quickly()
    stages = _Stages(search)
    cores = Cores(keeping_back(search, 4 * stages.round_seconds), size, rounds)
    stages.find_prices(sweeps, cores.search.deadline.part(0.75))
    for _ in cores.rounds():
        if not stages.solve_a_core(cores):
            break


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

    def solve_a_core(self, cores: Cores) -> bool:
        """False if another core would be the same."""
        search, on_driver = self.search, self._for_plans
        selected = search.best.plan[on_driver.origin]
        demand = 0.5 if self.demand is None else self.demand[on_driver.origin]
        is_open, all_open = cores.open_topics(np.abs(demand - selected), self._whole.pairs)
        if not is_open.any():
            return False
        coverage, core = core_of(
            self._whole, on_driver, selected, is_open, cores.size, cores.seed()
        )
        built = SelectionModel(coverage, search.backend.integers_only, groups=core.groups)
        start = built.write(selected[is_open])
        values = cores.solve(built.model, coverage.subscribers, start)
        cores.adapt(core)
        if values is not None:
            selected[is_open] = built.read(values)
            self._mend_and_offer(cores, selected)
        return core.sampled or not all_open

    def _mend_and_offer(self, cores: Cores, selected: Flags) -> None:
        """The budget that the core left goes to the topics that add most, on the whole instance."""
        search, on_driver, before = self.search, self._for_plans, self.search.best.objective
        gains = self._whole.appraise(selected)[1]
        selected = rebalance(on_driver.cost, on_driver.budget, selected, gains, ~selected)[0]
        search.best.offer(on_driver.lift(selected), "core")
        if search.best.objective != before:
            cores.improved()


def core_of(
    whole: ShardedCoverage,
    on_driver: Coverage,
    selected: Flags,
    is_open: Flags,
    size: int,
    seed: int,
) -> tuple[Coverage, Core]:
    """The coverage has the open topics and the core's groups, and no offset.

    `on_driver` is that of `whole`, with the core's budget. A subscriber whose value
    is a sum over its open topics goes into their profits, so only the others can be sampled.
    """
    take, topics = selected & ~is_open, int(is_open.sum())
    groups, profits = whole.shards.step(partial(_restrict, take, is_open))
    profit = on_driver.profit[is_open] + add_up(profits, topics).dense(topics)[0]
    core = merge_and_sample(groups, size, seed)
    start, topic, gives, need, _ = core.groups
    rows = {"start": start, "topic": topic, "need": need, "worth": 1 / need}
    coverage = fix_topics(on_driver, take, is_open, profit, 0.0)
    return coverage._replace(**rows, whole=is_whole(gives, need), offset=0.0), core


def _restrict(take: Flags, is_open: Flags, part: Part) -> tuple[SubscriberGroups, Tally]:
    rest = restrict(part.coverage, take[part.place], is_open[part.place])
    place = (np.cumsum(is_open, dtype=np.int32) - 1)[part.place[rest.origin]]
    gives = np.minimum(rest.rate[rest.topic], rest.need[rest.owner()])
    groups = SubscriberGroups(rest.start, place[rest.topic], gives, rest.need, rest.full_values())
    return groups, Tally.of(place, rest.profit)
