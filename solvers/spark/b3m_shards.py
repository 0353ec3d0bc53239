"""The subscribers' side of B3M and F-B3M, run over the shards: bounds, sweeps and gains."""

from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ...bounds.b3m.lagrangian import Lagrangian
from ...bounds.b3m.quick import allowed_budget, bounds_from, equal_shares, least_costs
from ...bounds.b3m.sweep import Sales, SubscriberChoice, sell
from ...core.arrays import Flags, Floats, Indices
from ...core.deadline import Deadline
from ...formulations.b3m.coverage import Coverage, fix_topics, relaxed, restrict
from ...formulations.b3m.presolve import decided, gain_ranges, merged
from ...heuristics.b3m.rebalancing import contributions
from ...problems.b3m.instance import B3m
from .instance import ShardedB3m
from .shards import Shards
from .sums import Tally, add_up
from .workload import Shard

_DIGIT = 21
"""The 63 bits of a double that is not negative are read as three digits of this many."""
_WORTH_A_ROUND = 0.85


class Part(NamedTuple):
    """A shard's subscribers, with no profit or offset. Topic t is the driver's ``place[t]``."""

    coverage: Coverage
    place: Indices


@dataclass(frozen=True)
class ShardedCoverage:
    """A `Coverage` whose topics, budget and offset are `on_driver`, and whose subscribers are not.

    For each topic there is the number of its `pairs`, and its row of `gain_ranges`.
    """

    on_driver: Coverage
    shards: Shards[Part]
    pairs: Floats
    gains: Floats

    @staticmethod
    def of(instance: ShardedB3m) -> "ShardedCoverage":
        """Presolved: the topics that are free are taken, and those beyond the budget dropped."""
        on_driver = relaxed(instance.on_driver)
        take, keep = (
            on_driver.cost == 0,
            (on_driver.cost > 0) & (on_driver.cost <= on_driver.budget),
        )
        parts = instance.shards.map(
            partial(_relax, type(instance.on_driver), instance.parameters["tau"])
        )
        both = parts.map(partial(_restrict, take, keep)).keep()
        return _gather(on_driver, take, keep, both.map(itemgetter(0)), both.map(itemgetter(1)))

    def settled(self, lowest: float, highest: float, deadline: Deadline) -> "ShardedCoverage":
        """Fix the topics that are decided at every price from `lowest` to `highest`."""
        core = self
        while not deadline.expired:
            take, keep = decided(core.on_driver.cost, core.gains, lowest, highest)
            keep &= ~take
            if np.sum(core.pairs[keep] + 1) >= _WORTH_A_ROUND * np.sum(core.pairs + 1):
                break
            parts, tallies = core.shards.step(partial(_restrict, take, keep))
            core = _gather(core.on_driver, take, keep, parts, tallies)
        return core

    def appraise(self, selected: Flags) -> tuple[float, Floats]:
        """The objective of a selection of the driver's topics, and what each topic adds to it."""
        on_driver = self.on_driver
        tally = add_up(self.shards.map(partial(_appraise, selected)), on_driver.topics)
        value = on_driver.offset + float(on_driver.profit[selected].sum() + tally.totals[0])
        return value, on_driver.profit + tally.dense(on_driver.topics)[0]


class ShardedLagrangian(Lagrangian):
    """The same prices, with a round of Spark for each sweep."""

    def __init__(self, core: ShardedCoverage, price: float, lowest: float, highest: float) -> None:
        super().__init__(core.on_driver, price, lowest, highest)
        self._shares, self._sweeping = core.pairs, core.shards.map(_begin_sweeps)

    def _sell(
        self, price: Floats, scale: Floats, growth: float, deadline: Deadline
    ) -> Sales | None:
        if deadline.expired:
            return None
        self._sweeping, tallies = self._sweeping.step(partial(_sell, price, scale, growth))
        tally = add_up(tallies, len(price))
        return Sales(float(tally.totals[0]), *tally.dense(len(price)))


def quick_bounds(instance: ShardedB3m) -> dict[str, float]:
    """As on one machine, but the price at which the budget ends is found digit by digit."""
    local, everyone = instance.on_driver, instance.subscribers
    arguments = (equal_shares(local), local.parameters["tau"], local.need_tolerance)
    least = instance.shards.map(partial(_least, *arguments))
    bought, left, prefix, price = 0.0, allowed_budget(local, everyone), 0, 0.0
    for shift in (2 * _DIGIT, _DIGIT, 0):
        tally = add_up(least.map(partial(_histogram, prefix, shift)), 1 << _DIGIT)
        weights, costs = tally.columns
        within = int(np.searchsorted(np.cumsum(costs), left, "right"))
        bought, left = bought + float(weights[:within].sum()), left - float(costs[:within].sum())
        if within == len(costs):
            break
        prefix = prefix << _DIGIT | int(tally.keys[within])
        price = float(np.int64(prefix << shift).view(np.float64))
        if costs[within] == weights[within] * price:
            break
    return bounds_from(local, bought, max(left, 0.0) / price if price else 0.0, everyone)


def _least(shares: Floats, tau: float | str, tolerance: float, shard: Shard) -> tuple[Floats, ...]:
    return least_costs(shard.workload(), shares[shard.topics], shard.traits.taus(tau), tolerance)


def _histogram(prefix: int, shift: int, least: tuple[Floats, ...]) -> Tally:
    """Of the prices that start with the prefix, the weight and the cost for each next digit."""
    price, weight, cost = least
    digits = price.view(np.int64) >> shift
    own = digits >> _DIGIT == prefix
    keys, bucket = np.unique(digits[own] & ((1 << _DIGIT) - 1), return_inverse=True)
    return Tally.of(keys, np.bincount(bucket, weight[own]), np.bincount(bucket, cost[own]))


def _relax(kind: type[B3m], tau: float | str, shard: Shard) -> Part:
    """Costs and the budget are the driver's business."""
    return Part(
        relaxed(kind(shard.workload(), shard.traits.taus(tau), np.zeros(len(shard.topics)), 0.0)),
        shard.topics,
    )


def _restrict(take: Flags, keep: Flags, part: Part) -> tuple[Part, Tally]:
    rest = merged(restrict(part.coverage, take[part.place], keep[part.place]))
    place = (np.cumsum(keep, dtype=np.int32) - 1)[part.place[rest.origin]]
    nothing, origin = np.zeros(rest.topics), np.arange(rest.topics)
    bare = rest._replace(profit=nothing, offset=0.0, origin=origin, taken=nothing > 0)
    pairs = np.bincount(rest.topic, minlength=rest.topics)
    tally = Tally.of(place, rest.profit, pairs, *gain_ranges(bare).T, totals=[rest.offset])
    return Part(bare, place), tally


def _gather(
    on_driver: Coverage, take: Flags, keep: Flags, parts: Shards[Part], tallies: Shards[Tally]
) -> ShardedCoverage:
    topics = int(np.count_nonzero(keep))
    tally = add_up(tallies, topics)
    profit, pairs, least, most = tally.dense(topics)
    on_driver = fix_topics(
        on_driver, take, keep, on_driver.profit[keep] + profit, float(tally.totals[0])
    )
    return ShardedCoverage(
        on_driver, parts, pairs, np.column_stack([least, most]) + on_driver.profit[:, None]
    )


def _appraise(selected: Flags, part: Part) -> Tally:
    own = selected[part.place]
    return Tally.of(
        part.place, contributions(part.coverage, own), totals=[part.coverage.value(own)]
    )


class _Sweeping(NamedTuple):
    choice: SubscriberChoice
    rate: Floats
    place: Indices


def _begin_sweeps(part: Part) -> _Sweeping:
    return _Sweeping(SubscriberChoice.of(part.coverage), part.coverage.rate, part.place)


def _sell(
    price: Floats, scale: Floats, growth: float, sweeping: _Sweeping
) -> tuple[_Sweeping, Tally]:
    choice, rate, place = sweeping
    sales = sell(choice, rate, price[place], scale[place], growth, Deadline())
    assert sales is not None
    return sweeping, Tally.of(place, sales.paid, sales.shares, totals=[sales.surplus])
