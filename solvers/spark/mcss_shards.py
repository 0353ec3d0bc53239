"""The subscribers' side of MCSS, run over the shards: GSP, presolve, sweeps and reselection."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...bounds.mcss.lagrangian import (
    SMALLEST_SHARE,
    CopyPrices,
    Needs,
    Picks,
    choose,
    rounding_allowance,
    tally,
)
from ...bounds.mcss.measures import CostBound, Measure, measures_of, topic_costs
from ...bounds.mcss.paper import bound_on_events, least_events
from ...bounds.mcss.quick import forced_bound, least_for_needs
from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.cover import QUICK_CELLS, TABLE_CELLS
from ...core.deadline import Deadline
from ...formulations.mcss.choices import Choices, pairs_per_copy, presolve
from ...heuristics.mcss.reselection import Reselection
from ...heuristics.mcss.selection import greedy_selection
from ...problems.mcss.instance import Mcss
from .assigning import Selection
from .instance import ShardedMcss
from .shards import Shards
from .sums import Tally, add_up
from .workload import Shard


class Open(NamedTuple):
    """A shard's undecided subscribers, with each open pair's `share` and whether it is `taken`.

    Topic t here is number ``place[t]`` among all the topics that have open pairs.
    """

    needs: Needs
    place: Indices
    share: Floats
    taken: Flags


class Chosen(NamedTuple):
    """A cover for every subscriber, and its `takers` for each topic that has open pairs."""

    shards: Shards[Open]
    takers: Ints


@dataclass(frozen=True)
class ShardedChoices:
    """Presolve over the shards, with the quick bounds that the same pass gives.

    `on_driver` has the forced pairs of each topic, and no subscriber. `topics` are those that have
    open pairs, and `candidates` the number of these for each.
    """

    instance: ShardedMcss
    on_driver: Choices
    topics: Ints
    candidates: Floats
    measures: list[Measure]
    bound: CostBound
    paper_bound: float

    @staticmethod
    def of(instance: ShardedMcss) -> "ShardedChoices":
        whole, measures = instance.on_driver, measures_of(instance.on_driver)
        survey = partial(_survey, whole.parameters, [measure.pair for measure in measures])
        sums = add_up(instance.shards.map(survey), whole.workload.topics)
        forced, candidates = sums.dense(whole.workload.topics)
        on_driver = _choices(_NOBODY, forced.astype(np.int64), pairs_per_copy(whole))
        topics = np.flatnonzero(candidates)
        bound = forced_bound(
            whole, measures, on_driver.forced, sums.totals[1:], min(len(topics), 1)
        )
        paper = bound_on_events(whole, float(sums.totals[0]))
        return ShardedChoices(
            instance, on_driver, topics, candidates[topics], measures, bound, paper
        )

    def undecided(self) -> Shards[Open]:
        """With nothing taken, and a share of 1 for each pair."""
        return self.instance.shards.map(partial(_open, self.instance.parameters, self.topics))

    def counts(self, chosen: Chosen) -> Ints:
        """The selected pairs of each topic."""
        count = self.on_driver.forced.copy()
        count[self.topics] += chosen.takers
        return count

    def selections(self, chosen: Chosen) -> Shards[Selection]:
        return self.instance.shards.zip(chosen.shards).map(
            partial(_select, self.instance.parameters)
        )

    def reselect(self, chosen: Chosen) -> Chosen:
        """In each shard the subscribers choose again, as if those of the others stood still."""
        costs = topic_costs(self.instance.on_driver, self.measures)
        facts = [
            array[self.topics] for array in (self.on_driver.forced, self.on_driver.per_copy, *costs)
        ]
        shards, tallies = chosen.shards.step(partial(_reselect, *facts, chosen.takers))
        takers = add_up(tallies, len(self.topics)).dense(len(self.topics))[0]
        return Chosen(shards, takers.astype(np.int64))


class ShardedLagrangian(CopyPrices):
    """The same prices, with a round of Spark for each sweep. `chosen` is the latest choice.

    A round first scales the shares by what the round before it reported.
    """

    def __init__(self, choices: ShardedChoices, measure: Measure) -> None:
        super().__init__(choices.on_driver, choices.topics, measure)
        self.chosen = Chosen(choices.undecided(), np.zeros(len(choices.topics), np.int64))
        self._factors = np.column_stack([1 / choices.candidates] * 2)
        self._upward = rounding_allowance(choices.candidates)

    def sweep(self, exact: bool) -> None:
        cells, topics = TABLE_CELLS if exact else QUICK_CELLS, len(self._factors)
        shards, tallies = self.chosen.shards.step(
            partial(_sweep, self.tariff(), self._factors, cells)
        )
        sums = add_up(tallies, topics)
        takers, paid, shares = sums.dense(topics)
        total = (shares + self.growth * paid) * self._upward
        self._factors = np.column_stack([1 / total, (1 + self.growth) / total])
        self.chosen = Chosen(shards, takers.astype(np.int64))
        self.move(float(sums.totals[0]), takers, paid)


def greedy_selections(instance: ShardedMcss) -> Shards[Selection]:
    return instance.shards.map(partial(_select_greedily, instance.parameters))


_NOBODY = Needs(np.zeros(1, np.int64), np.empty(0), np.empty(0, np.int32), np.empty(0), True, 0)


def _choices(needs: Needs, forced: Ints, per_copy: Ints) -> Choices:
    """Without the way back to the workload's pairs."""
    rows = (needs.start, needs.need, needs.topic, needs.weight)
    return Choices(
        *rows, np.empty(0, np.int64), needs.whole, np.empty(0, np.bool_), forced, per_copy
    )


def _instance(parameters: dict[str, Any], shard: Shard) -> Mcss:
    return Mcss.from_workload(shard.workload(), parameters)


def _select_greedily(parameters: dict[str, Any], shard: Shard) -> Selection:
    return shard, greedy_selection(_instance(parameters, shard))


def _survey(parameters: dict[str, Any], pair_weights: list[Floats], shard: Shard) -> Tally:
    own = _instance(parameters, shard)
    choices = presolve(own)
    opened = [least_for_needs(weight[shard.topics], choices) for weight in pair_weights]
    totals = [least_events(own), *opened]
    return Tally.of(shard.topics, choices.forced, choices.candidates, totals=totals)


def _open(parameters: dict[str, Any], topics: Ints, shard: Shard) -> Open:
    choices = presolve(_instance(parameters, shard))
    place = np.searchsorted(topics, shard.topics[choices.candidates > 0]).astype(np.int32)
    pairs = len(choices.topic)
    return Open(Needs.renumbered(choices), place, np.ones(pairs), np.zeros(pairs, np.bool_))


def _select(parameters: dict[str, Any], item: tuple[Shard, Open]) -> Selection:
    shard, opened = item
    return shard, presolve(_instance(parameters, shard)).selection(opened.taken)


def _sweep(tariff: Floats, factors: Floats, cells: int, opened: Open) -> tuple[Open, Tally]:
    """A row of `factors` is for a topic's shares that were not taken, and for those that were."""
    needs, place, share, taken = opened
    share = share * factors[place[needs.topic], taken.view(np.int8)]
    picks = Picks.none(needs)
    choose(needs, tariff[place], share, picks, cells, 0, len(needs.need))
    share = np.maximum(share, SMALLEST_SHARE)
    takers, paid = tally(needs.topic, share, picks.taken, len(place))
    shares = np.bincount(needs.topic, share, len(place))
    sums = Tally.of(place, takers, paid, shares, totals=[picks.least.sum()])
    return Open(needs, place, share, picks.taken), sums


def _reselect(
    forced: Ints, per_copy: Ints, host: Floats, pair: Floats, takers: Ints, opened: Open
) -> tuple[Open, Tally]:
    needs, place, _, taken = opened

    def own_takers(taken: Flags) -> Ints:
        return np.bincount(needs.topic[taken], minlength=len(place))

    choices = _choices(needs, forced[place], per_copy[place])
    reselection = Reselection(choices, host[place], pair[place], takers[place] - own_takers(taken))
    taken = reselection.descend(taken, 2, Deadline())
    taken = reselection.descend(taken, 1, Deadline(), exact=True)
    return opened._replace(taken=taken), Tally.of(place, own_takers(taken))
