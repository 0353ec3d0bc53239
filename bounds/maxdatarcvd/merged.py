"""Bounds from merging all machines into one knapsack."""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints, descending_order
from ...core.choice_knapsack import best_choice
from ...problems.maxdatarcvd.demand import Demand, pairs_fitting


def fractional_bound(demand: Demand) -> float:
    """The knapsack's LP, in the demand's unit.

    A machine serves at most k pairs of a topic with each copy, so each of its pairs takes at least
    (k + 1) / k times its rate. The most economical topics fill the fleet's capacity first.
    """
    economy, weight = _economies(demand)
    # Any price for capacity gives a bound, so rounding in the choice of this one does no harm.
    price = _price(economy, weight, demand)
    if price == 0:
        return float(np.sum(demand.rate * demand.count))
    profit = np.sum(np.maximum(economy - price, 0) * weight)
    return float(price * demand.ceiling.sum() + profit) * (1 + 1e-13)


def capacity_price(demand: Demand) -> float:
    """What one more unit of capacity would add to the fractional bound."""
    return _price(*_economies(demand), demand)


def _economies(demand: Demand) -> tuple[Floats, Floats]:
    """The topics' value for a unit of weight, from the highest down, and their weights."""
    topics = np.flatnonzero(demand.count)
    per_copy = np.maximum(demand.per_copy(topics, demand.ceiling.max(initial=0)), 1)
    order = descending_order(per_copy)
    economy = (per_copy / (per_copy + 1))[order]
    return economy, (demand.rate * demand.count)[topics[order]] / economy


def _price(economy: Floats, weight: Floats, demand: Demand) -> float:
    last = np.searchsorted(np.cumsum(weight), demand.ceiling.sum(), side="right")
    return float(economy[last]) if last < len(economy) else 0.0


def merged_knapsack(
    rate: Floats, count: Ints, rooms: Floats, whole: bool, effort: int
) -> tuple[Ints, float]:
    """How many pairs of each topic to serve if the machines were one, and a bound on any plan.

    n pairs of a topic weigh (n + the fewest machines that hold them) × its rate. No plan puts less
    load than that on the fleet, so every plan is a choice that fits the sum of the rooms.
    """
    capacity = float(rooms.sum())
    options = merged_options(rate, count, -np.sort(-rooms))
    taken, bound = best_choice(*options, capacity, 0.99 if whole else 1e-8 * capacity, effort)
    return taken, with_margin(bound, whole)


def with_margin(bound: float, whole: bool) -> float:
    """Allow for the rounding of a bound's sums. With `whole` rates, plans have whole values."""
    bound *= 1 + 1e-13
    return float(np.floor(bound)) if whole else bound


@njit(cache=True)
def merged_options(rate: Floats, count: Ints, rooms: Floats) -> tuple[Ints, Floats, Floats]:
    """Each topic's weight and value for 0, 1, ... pairs. The largest of the `rooms` come first."""
    start, size = np.zeros(len(rate) + 1, np.int64), 0
    weight, value = np.empty(len(rate) + count.sum()), np.empty(len(rate) + count.sum())
    for topic in range(len(rate)):
        weight[size] = value[size] = 0.0
        size += 1
        pairs = copies = 0
        while pairs < count[topic] and copies < len(rooms) and rooms[copies] >= 2 * rate[topic]:
            for _ in range(pairs_fitting(rooms[copies], rate[topic], count[topic] - pairs)):
                pairs += 1
                weight[size], value[size] = (pairs + copies + 1) * rate[topic], pairs * rate[topic]
                size += 1
            copies += 1
        start[topic + 1] = size
    return start, weight[:size], value[:size]
