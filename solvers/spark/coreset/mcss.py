"""MCSS: the prices decide whether most topics are hosted, and a model some of the others."""

from functools import partial

import numpy as np

from ....bounds.mcss.lagrangian import Picks, choose
from ....bounds.mcss.measures import Measure, topic_costs
from ....core.arrays import Flags, Floats, offsets
from ....core.cover import TABLE_CELLS
from ....core.deadline import clock
from ....formulations.groups import SubscriberGroups
from ....formulations.mcss.hosting import Hosting, HostingModel
from ....heuristics.mcss.tight_packing import TightPacker
from ...search import Search
from .. import mcss
from ..instance import ShardedMcss, keeping_back
from ..mcss_shards import Chosen, Open, ShardedChoices, ShardedLagrangian
from ..sums import Tally, add_up
from .cores import Cores
from .merging import Core, merge_and_sample

_RECENCY = 0.2
_PATIENCE, _LEVEL = 5, 1e-5


def coreset(search: Search[ShardedMcss], size: int, rounds: int, sweeps: int) -> None:
    began, cores = clock(), Cores(search, size, rounds)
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
    priced = choices.reselect(lagrangian.chosen)
    cores.search = keeping_back(search, 2 * plan_seconds)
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
        bounds, deadline, last = list[float](), self.search.deadline.part(0.5), False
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
        on_driver, topics = choices.on_driver, choices.topics
        host, pair = (
            own[topics] for own in topic_costs(choices.instance.on_driver, choices.measures)
        )
        overflows = choices.counts(chosen)[topics] > on_driver.per_copy[topics]
        self._forced = on_driver.forced[topics] > 0
        self._host, self._pair = (
            host * ~self._forced,
            pair + overflows * host / on_driver.per_copy[topics],
        )

    def improve(self, cores: Cores) -> Chosen:
        for _ in cores.rounds():
            hosted = self._forced | (self._chosen.takers > 0)
            doubt = np.abs(self._demand - hosted) * ~self._forced
            is_open, all_open = cores.open_topics(doubt, self._choices.candidates)
            if not is_open.any():
                break
            hosting = Hosting(hosted, self._host, self._pair)
            core = core_of(self._chosen, hosting, is_open, cores.size, cores.seed())
            built = HostingModel(core.groups, hosting, is_open)
            values = cores.solve(built.model, len(core.groups.need))
            cores.adapt(core)
            if values is not None and self._lift(hosting.price(built.lift(values))):
                cores.improved()
            if all_open and not core.sampled:
                break
        return self._chosen

    def _lift(self, price: Floats) -> bool:
        """One whom the hosted topics do not cover pays for a copy, so everyone is covered."""
        covers = cheapest_covers(self._chosen, price)
        chosen = self._choices.reselect(covers)
        better = self._least_cost(chosen) < self._least_cost(self._chosen)
        self._chosen = chosen if better else self._chosen
        return better

    def _least_cost(self, chosen: Chosen) -> tuple[float, float]:
        """Of two with the same machines and price, the one with less load is nearer to fewer."""
        choices, count = self._choices, self._choices.counts(chosen)
        load = sum(own.total(choices.on_driver.copies(count), count) for own in choices.measures)
        return TightPacker(choices.instance.on_driver, count).least_cost, load


def core_of(chosen: Chosen, hosting: Hosting, is_open: Flags, size: int, seed: int) -> Core:
    """Those who would gain by some of the open topics. The prices have decided for the others."""
    return merge_and_sample(chosen.shards.map(partial(_undecided, hosting, is_open)), size, seed)


def cheapest_covers(chosen: Chosen, price: Floats) -> Chosen:
    """Every subscriber chooses again, at this `price` for a pair of each topic."""
    shards, tallies = chosen.shards.step(partial(_choose, price))
    return Chosen(shards, add_up(tallies, len(price)).dense(len(price))[0].astype(np.int64))


def _undecided(hosting: Hosting, is_open: Flags, opened: Open) -> SubscriberGroups:
    """Of the hosted topics, each keeps those of its covers: with all open ones, none, and now."""
    needs, hosted = opened.needs, hosting.hosted
    topic = opened.place[needs.topic]
    owner = np.repeat(np.arange(len(needs.need)), np.diff(needs.start))
    wanted, costs = opened.taken.copy(), []
    for price in (hosting.price(hosted | is_open), hosting.price(hosted & ~is_open)):
        taken = _cheapest(price, opened)
        wanted |= taken
        costs.append(np.bincount(owner, price[topic] * taken, len(needs.need)))
    cares = costs[0] < costs[1] * (1 - 1e-9)
    pairs = cares[owner] & (is_open[topic] | hosted[topic] & wanted)
    start = offsets(np.bincount(owner[pairs], minlength=len(cares))[cares])
    need = needs.need[cares]
    return SubscriberGroups(start, topic[pairs], needs.weight[pairs], need, np.ones(len(need)))


def _choose(price: Floats, opened: Open) -> tuple[Open, Tally]:
    taken = _cheapest(price, opened)
    takers = np.bincount(opened.needs.topic[taken], minlength=len(opened.place))
    return opened._replace(taken=taken), Tally.of(opened.place, takers)


def _cheapest(price: Floats, opened: Open) -> Flags:
    needs, place, picks = opened.needs, opened.place, Picks.none(opened.needs)
    tariff = np.column_stack([price[place], np.zeros(len(place))])
    choose(needs, tariff, opened.share, picks, TABLE_CELLS, 0, len(needs.need))
    return picks.taken
