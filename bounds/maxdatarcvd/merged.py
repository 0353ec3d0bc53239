"""Bounds from merging all machines into one knapsack."""

import numpy as np

from ...problems.maxdatarcvd.demand import Demand


def fractional_bound(demand: Demand) -> float:
    """The knapsack's LP, in the demand's unit.

    A machine serves at most k pairs of a topic with each copy, so each of its pairs takes at least
    (k + 1) / k times its rate. The most economical topics fill the fleet's capacity first.
    """
    topics = np.flatnonzero(demand.count)
    rate, count = demand.rate[topics], demand.count[topics]
    per_copy = np.maximum(np.minimum(count, np.floor(demand.ceiling.max(initial=0) / rate) - 1), 1)
    order = np.argsort(-per_copy, kind="stable")
    economy = (per_copy / (per_copy + 1))[order]
    weight = (rate * count)[order] / economy
    before = np.concatenate([[0.0], np.cumsum(weight)[:-1]])
    room = float(demand.ceiling.sum())
    if weight.sum() <= room:
        return float(np.sum(rate * count))
    # Any price for capacity gives a bound, so rounding in the choice of this one does no harm.
    price = economy[np.searchsorted(before, room, side="right") - 1]
    return float(price * room + np.sum(np.maximum(economy - price, 0) * weight)) * (1 + 1e-13)
