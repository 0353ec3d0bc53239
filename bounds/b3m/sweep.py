"""The sweep: at given prices, each subscriber buys the topics that leave it the most.

It reads nothing but its own subscribers' rows and one row for each topic, and reports back two
sums for each topic. So any partition of the subscribers can be swept apart from the others.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, prange

from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.cover import QUICK_CELLS, CoverSpace, cheapest_cover, cover_space
from ...core.deadline import Deadline
from ...core.slices import slices
from ...formulations.b3m.coverage import Coverage

_LANES = 8
_WORTH_THREADS = 10_000
_FEW = 5
"""Up to this many topics, trying every subset is quicker than a search."""
_SMALLEST_SHARE = 1e-9
_ROUNDING = 2.0**-51
"""More than the relative error that each term brings to a sum."""


class SubscriberChoice(NamedTuple):
    """Some subscribers of a `Coverage`, and what the sweeps remember of them.

    Attributes
    ----------
    share, bought
        For each pair: its weight in its topic's price, and whether the latest sweep bought it.
    surplus
        For each subscriber: no less than the most that value less price can be.
    """

    start: Ints
    topic: Indices
    need: Floats
    worth: Floats
    fractional: bool
    whole: bool
    longest: int
    share: Floats
    bought: Flags
    surplus: Floats

    @classmethod
    def of(cls, coverage: Coverage) -> "SubscriberChoice":
        pairs, longest = len(coverage.topic), int(np.diff(coverage.start).max(initial=0))
        rows = (coverage.start, coverage.topic, coverage.need, coverage.worth)
        state = (np.ones(pairs), np.zeros(pairs, np.bool_), np.zeros(coverage.subscribers))
        return cls(*rows, coverage.fractional, coverage.whole, longest, *state)


class Sales(NamedTuple):
    """The buyers' `surplus`, and for each topic the share that was `paid` and all new `shares`."""

    surplus: float
    paid: Floats
    shares: Floats


def sell(
    choice: SubscriberChoice,
    rate: Floats,
    price: Floats,
    scale: Floats,
    growth: float,
    deadline: Deadline,
) -> Sales | None:
    """One sweep at this `price` for a share of each topic. None if the deadline came first."""
    tariff = np.column_stack([rate, price])
    for first, last in slices(choice.start, deadline):
        buy(choice, tariff, first, last)
    if deadline.expired:
        return None
    return Sales(float(choice.surplus.sum()), *shift_shares(choice, scale, growth).T)


def buy(choice: SubscriberChoice, tariff: Floats, first: int, last: int) -> None:
    """Let subscribers `first` to `last` choose. A row of `tariff` is (rate, price of a share)."""
    few = choice.start[last] - choice.start[first] < _WORTH_THREADS
    (_buy_lane if few else _buy_in_lanes)(choice, tariff, first, last)


@njit(cache=True, parallel=True)
def _buy_in_lanes(choice: SubscriberChoice, tariff: Floats, first: int, last: int) -> None:
    for lane in prange(_LANES):
        low, high = lane * (last - first) // _LANES, (lane + 1) * (last - first) // _LANES
        _buy_lane(choice, tariff, first + low, first + high)


@njit(cache=True)
def shift_shares(choice: SubscriberChoice, scale: Floats, growth: float) -> Floats:
    """Scale each topic's shares, and let those of its buyers grow.

    Returns a row for each topic: the scaled shares of its buyers, and all its new shares. The
    latter is rounded up: equal terms all round one way, and too low a sum would overcharge.
    """
    sums, upward = np.zeros((len(scale), 2)), 1 + _ROUNDING * len(choice.need)
    for pair in range(len(choice.topic)):
        t, bought = choice.topic[pair], choice.bought[pair]
        share = max(choice.share[pair] * scale[t], _SMALLEST_SHARE)
        choice.share[pair] = grown = share * (1 + growth * bought)
        sums[t, 0] += share * bought
        sums[t, 1] += grown * upward
    return sums


@njit(cache=True)
def _buy_lane(choice: SubscriberChoice, tariff: Floats, first: int, last: int) -> None:
    """A topic that costs what it could be worth, or more, is left out of the knapsack."""
    start, topic, share, bought = choice.start, choice.topic, choice.share, choice.bought
    space, pairs = cover_space(choice.longest, QUICK_CELLS), np.empty(choice.longest, np.int64)
    price, weight, subsets = space.cost, space.weight, np.zeros((2, 1 << _FEW))
    fractional = choice.fractional
    for v in range(first, last):
        need, worth, items, total = choice.need[v], choice.worth[v], 0, 0.0
        for pair in range(start[v], start[v + 1]):
            own, asked = min(tariff[topic[pair], 0], need), tariff[topic[pair], 1] * share[pair]
            price[items], weight[items], pairs[items], bought[pair] = asked, own, pair, False
            worthwhile = asked < (worth * own if fractional else worth)
            items, total = items + worthwhile, total + own * worthwhile
        surplus, chosen = 0.0, 0
        if fractional and total <= need:
            for i in range(items):
                surplus += worth * weight[i] - price[i]
                bought[pairs[i]] = True
        elif total >= need and items <= _FEW:
            for i in range(items):
                for rest in range(1 << i):
                    subset = rest + (1 << i)
                    subsets[0, subset] = gets = subsets[0, rest] + weight[i]
                    subsets[1, subset] = pays = subsets[1, rest] + price[i]
                    left = worth * (min(gets, need) if fractional else gets >= need) - pays
                    chosen, surplus = subset if left > surplus else chosen, max(left, surplus)
            for i in range(items):
                bought[pairs[i]] = chosen >> i & 1
        elif total >= need:
            surplus = _buy_many(space, items, need, worth, fractional, choice.whole, pairs, bought)
        choice.surplus[v] = surplus


@njit(cache=True)
def _buy_many(
    space: CoverSpace,
    items: int,
    need: float,
    worth: float,
    fractional: bool,
    whole: bool,
    pairs: Ints,
    bought: Flags,
) -> float:
    """Cover the need at the least price or, where a fraction counts, stay just below it.

    To stay below, leave out the topics of least surplus that weigh as much as the excess. That
    is a knapsack cover too. Rounding could hide topics that add up to just the need from both
    knapsacks, so the first one asks for a hair less.
    """
    full = worth * need if fractional else worth
    hair = _ROUNDING * items * space.weight[:items].sum() if fractional and not whole else 0.0
    least, paid = cheapest_cover(space, items, need - hair, whole)
    for i in range(items):
        bought[pairs[i]] = space.taken[i] and paid < full
    if not fractional:
        return max(full - least, 0.0)
    excess, everything, small = -need, 0.0, 0
    for i in range(items):
        if space.weight[i] < need:
            surplus = worth * space.weight[i] - space.cost[i]
            excess, everything = excess + space.weight[i], everything + surplus
            space.cost[small], space.weight[small] = surplus, space.weight[i]
            pairs[i], pairs[small] = pairs[small], pairs[i]
            small += 1
    if everything <= full - paid:
        return max(full - least, everything)
    least_lost, lost = cheapest_cover(space, small, excess, whole) if excess > 0 else (0.0, 0.0)
    if everything - lost > full - paid:
        for i in range(items):
            bought[pairs[i]] = i < small and not (excess > 0 and space.taken[i])
    return max(full - least, everything - least_lost, 0.0)
