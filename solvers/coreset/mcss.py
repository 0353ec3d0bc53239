"""MCSS: the prices decide whether most topics are hosted, and a model some of the others."""

import numpy as np

from ...bounds.mcss.measures import Measure, topic_costs
from ...core.arrays import Floats
from ...core.deadline import clock
from ...formulations.mcss.hosting import Hosting, HostingModel
from ...heuristics.mcss.tight_packing import TightPacker
from ...pipeline.coreset.mcss import cheapest_covers, core_of
from ...pipeline.engine.instance import ShardedMcss
from ...pipeline.engine.mcss import Chosen, SpreadChoices, SpreadSharing
from ..search import Search
from ..spark import mcss
from ..spark.driver import keeping_back
from .cores import Cores

_RECENCY = 0.2
_PATIENCE, _LEVEL = 5, 1e-5


def coreset(search: Search[ShardedMcss], size: int, rounds: int, sweeps: int) -> None:
    began, cores = clock(), Cores(search, size, rounds)
    mcss.gsp_cbp(search)
    plan_seconds = clock() - began
    with search.timing("bound"):
        choices = SpreadChoices.of(search.instance)
    search.bound_quickly(choices=choices)
    stages = _Stages(search, choices, plan_seconds)
    if not choices.measures or (sharing := stages.find_prices(sweeps)) is None:
        return
    stages.improve(sharing.chosen)
    if search.deadline.stopped:
        return
    priced = choices.reselect(sharing.chosen)
    with keeping_back(search, 2 * plan_seconds):
        chosen = _Selection(choices, sharing.demand, priced).improve(cores)
    if chosen is not priced:
        stages.improve(chosen)


class _Demanded(SpreadSharing):
    """`demand` is the share of each topic's copy that was paid for, averaged over recent sweeps."""

    def __init__(self, choices: SpreadChoices, measure: Measure) -> None:
        super().__init__(choices, measure)
        self.demand, self._sweeps = np.zeros(len(choices.topics)), 0

    def move(self, gross: float, takers: Floats, paid: Floats) -> None:
        super().move(gross, takers, paid)
        self._sweeps += 1
        self.demand += (paid - self.demand) * max(1 / self._sweeps, _RECENCY)


class _Stages(mcss.Stages):
    def find_prices(self, sweeps: int) -> _Demanded | None:
        """Sweeps for up to half of the time, or until the bound is level. None if none was run."""
        sharings = [_Demanded(self.choices, measure) for measure in self.choices.measures]
        bounds, deadline, last = list[float](), self.search.deadline.part(0.5), False
        while not last and self._has_time_for(2):
            level = len(bounds) > _PATIENCE and bounds[-1] <= bounds[-_PATIENCE] * (1 + _LEVEL)
            enough = level or len(bounds) + 1 == sweeps or not len(self.choices.topics)
            last = enough or deadline.expired
            self.search.cut_short |= last and not enough
            self._sweep([*sharings], exact=last)
            bounds.append(sum(sharing.bound for sharing in sharings))
        return sharings[0] if bounds else None


class _Selection:
    """Selections are compared by what a perfect packing would cost. Arrays are by open topic."""

    def __init__(self, choices: SpreadChoices, demand: Floats, chosen: Chosen) -> None:
        self._choices, self._demand, self._chosen = choices, demand, chosen
        held, topics = choices.held, choices.topics
        host, pair = (own[topics] for own in topic_costs(choices.instance.held, choices.measures))
        overflows = choices.counts(chosen)[topics] > held.per_copy[topics]
        self._forced = held.forced[topics] > 0
        self._host, self._pair = (
            host * ~self._forced,
            pair + overflows * host / held.per_copy[topics],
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
            built = HostingModel(core.kinds, hosting, is_open)
            values = cores.solve(built.model, len(core.kinds.need))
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
        load = sum(own.total(choices.held.copies(count), count) for own in choices.measures)
        return TightPacker(choices.instance.held, count).least_cost, load
