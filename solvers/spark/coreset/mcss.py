"""MCSS: prices give the bound and a first plan, and cores change which topics are hosted."""

from functools import partial

import numpy as np

from ....bounds.mcss.lagrangian import Needs
from ....bounds.mcss.measures import Measure, topic_costs
from ....core.arrays import Flags, Floats
from ....core.deadline import clock
from ....formulations.mcss.hosting import Hosting
from ....heuristics.mcss.cores import HostingCores, cheapest_pairs, undecided
from ....heuristics.mcss.tight_packing import TightPacker
from ...search import Search
from .. import mcss
from ..instance import ShardedMcss, keeping_back
from ..mcss_shards import Chosen, Open, ShardedChoices, ShardedLagrangian
from ..sums import Tally, add_up
from .cores import CoreTasks

_RECENCY = 0.2
_PATIENCE, _LEVEL = 5, 1e-5


def coreset(search: Search[ShardedMcss], size: int, rounds: int, sweeps: int) -> None:
    began, cores = clock(), CoreTasks(search, size, rounds)
    mcss.gsp_cbp(search)
    plan_seconds = clock() - began
    with search.log.timing("bound"):
        choices = ShardedChoices.of(search.instance)
    search.bound_quickly(choices=choices)
    stages = _Stages(search, choices, plan_seconds)
    if not choices.measures or (lagrangian := stages.find_prices(sweeps)) is None:
        return
    stages.improve(lagrangian.chosen)
    if search.deadline.stopped:
        return
    search.log.measure(before_cores=search.best.objective)
    priced = choices.reselect(lagrangian.chosen)
    cores.search = keeping_back(search, 2 * plan_seconds + 1)
    chosen = _Selection(choices, lagrangian.demand, priced).improve(cores)
    if chosen is not priced:
        stages.improve(chosen)


class _Demanded(ShardedLagrangian):
    """`demand` is the share of each topic's copy that was paid for, averaged over recent sweeps."""

    def __init__(self, choices: ShardedChoices, measure: Measure) -> None:
        super().__init__(choices, measure)
        self.demand, self._sweeps = np.zeros(len(choices.topics)), 0

    def move(self, gross: float, takers: Floats, paid: Floats) -> None:
        super().move(gross, takers, paid)
        self._sweeps += 1
        self.demand += (paid - self.demand) * max(1 / self._sweeps, _RECENCY)


class _Stages(mcss.Stages):
    def find_prices(self, sweeps: int) -> _Demanded | None:
        """Sweeps for up to half of the time, or until the bound is level. None if none was run."""
        lagrangians = [_Demanded(self.choices, measure) for measure in self.choices.measures]
        bounds, deadline, last = list[float](), self.search.deadline.part(0.3), False
        while not last and self._has_time_for(2):
            level = len(bounds) > _PATIENCE and bounds[-1] <= bounds[-_PATIENCE] * (1 + _LEVEL)
            enough = level or len(bounds) + 1 == sweeps or not len(self.choices.topics)
            last = enough or deadline.expired
            self.search.log.cut_short(last and not enough)
            self._sweep([*lagrangians], exact=last)
            bounds.append(sum(lagrangian.bound for lagrangian in lagrangians))
        return lagrangians[0] if bounds else None


class _Selection:
    """Selections are compared by what a perfect packing would cost. Arrays are by open topic."""

    def __init__(self, choices: ShardedChoices, demand: Floats, chosen: Chosen) -> None:
        self._choices, self._demand, self._chosen = choices, demand, chosen
        self._costs = topic_costs(choices.instance.on_driver, choices.measures)
        self._forced = choices.on_driver.forced[choices.topics] > 0

    def improve(self, cores: CoreTasks) -> Chosen:
        choices = self._choices

        def doubt() -> Floats:
            return (np.abs(self._demand - (self._chosen.takers > 0)) + 0.01) * ~self._forced

        for is_open in cores.regions(doubt, choices.candidates):
            whole = Hosting.of(choices.on_driver, choices.counts(self._chosen), *self._costs)
            hosting = whole.among(choices.topics)
            parts = self._chosen.shards.map(partial(_undecided, hosting, is_open)).collect()
            if cores.improve(HostingCores(Needs.joined(parts), hosting, is_open).draw):
                self._lift(hosting.price(hosting.hosted))
        return self._chosen

    def _lift(self, price: Floats) -> None:
        """Every subscriber takes its cheapest cover among the hosted topics."""
        shards, tallies = self._chosen.shards.step(partial(_choose, price))
        takers = add_up(tallies, len(price)).dense(len(price))[0].astype(np.int64)
        chosen = self._choices.reselect(Chosen(shards, takers))
        self._chosen = min(self._chosen, chosen, key=self._least_cost)

    def _least_cost(self, chosen: Chosen) -> tuple[float, float]:
        """Of two with the same machines and price, the one with less load is nearer to fewer."""
        choices, count = self._choices, self._choices.counts(chosen)
        load = sum(own.total(choices.on_driver.copies(count), count) for own in choices.measures)
        return TightPacker(choices.instance.on_driver, count).least_cost, load


def _undecided(hosting: Hosting, is_open: Flags, opened: Open) -> Needs:
    needs = opened.needs._replace(topic=opened.place[opened.needs.topic])
    return undecided(needs, hosting, is_open)[0]


def _choose(price: Floats, opened: Open) -> tuple[Open, Tally]:
    taken = cheapest_pairs(opened.needs, price[opened.place])
    takers = np.bincount(opened.needs.topic[taken], minlength=len(opened.place))
    return opened._replace(taken=taken), Tally.of(opened.place, takers)
