"""Set aside the subscribers who are easy to serve, so that a search holds only the others.

A subscriber is *easy* when topics that forced pairs have put on machines anyway add up to its need,
with next to nothing over. No cover is cheaper, so it gets that one. This is no exact reduction, as
the cover may pack badly. Bounds therefore count only the need of an easy subscriber, at the lowest
price of any topic, and no model may be built on the result.
"""

from dataclasses import dataclass, fields

import numpy as np
from numba import njit, prange

from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.cover import QUICK_CELLS, cheapest_cover, cover_space
from ...core.deadline import Deadline
from ...core.slices import slices
from ...problems.mcss.instance import Mcss
from .choices import ASIDE, FORCED, OPEN, UNUSED, Choices, Classes, States, pairs_per_copy

_EXCESS = 1e-3
_MOST_ITEMS = 32
_LANES = 16


@dataclass(frozen=True)
class Thinned(Choices):
    """The choices of the other subscribers. `is_forced` has the easy ones' pairs too.

    Those are `aside` for each topic, and meet needs of `aside_need` in all, in the unit of `rate`.
    """

    aside: Ints
    aside_need: float
    rate: Floats

    def counts(self, taken: Flags) -> Ints:
        return super().counts(taken) + self.aside

    def least_aside(self, pair: Floats) -> float:
        positive = self.rate > 0
        return self.aside_need * float(np.min(pair[positive] / self.rate[positive])) * (1 - 1e-12)


def set_aside(instance: Mcss, classes: Classes, deadline: Deadline) -> float:
    """Mark the covers of easy subscribers in `classes`, and return the sum of their needs."""
    workload, before = instance.workload, classes.need.copy()
    rate = np.where(_costs_nothing_more(instance, classes), classes.rate, 0.0)
    arrays = (workload.start, workload.topic, rate, classes.state, classes.need)
    for first, last in slices(workload.start, deadline):
        _cover_easily(*arrays, classes.whole, first, last)
    return float(np.sum(before - classes.need))


def thinned(instance: Mcss, classes: Classes, aside_need: float) -> Thinned:
    choices, aside = classes.choices(instance), classes.count(instance, ASIDE)
    np.logical_or(choices.is_forced, classes.state == ASIDE, out=choices.is_forced)
    own = {field.name: getattr(choices, field.name) for field in fields(choices)}
    return Thinned(**own, aside=aside, aside_need=aside_need, rate=classes.rate)


def _costs_nothing_more(instance: Mcss, classes: Classes) -> Flags:
    """The topics that have a copy with room to spare, and the lowest loads and price for a rate."""
    workload = instance.workload
    free = classes.count(instance, FORCED) > 0
    free &= pairs_per_copy(instance) >= np.minimum(workload.audience, 1 / _EXCESS)
    positive = classes.rate > 0
    for pair in (*instance.limits.pair_load.T, instance.prices.pair):
        lowest = np.min(pair[positive] / classes.rate[positive], initial=np.finfo(float).max)
        free &= pair / (1 + _EXCESS) <= lowest * classes.rate
    return free


@njit(cache=True, parallel=True)
def _cover_easily(
    start: Ints,
    topic: Indices,
    rate: Floats,
    state: States,
    need: Floats,
    whole: bool,
    first: int,
    last: int,
) -> None:
    """`rate` is 0 for a topic that may not be used."""
    for lane in prange(_LANES):
        low = first + lane * (last - first) // _LANES
        high = first + (lane + 1) * (last - first) // _LANES
        _cover_lane(start[low : high + 1], topic, rate, state, need[low:high], whole)


@njit(cache=True)
def _cover_lane(
    start: Ints, topic: Indices, rate: Floats, state: States, need: Floats, whole: bool
) -> None:
    space, pairs = cover_space(_MOST_ITEMS, QUICK_CELLS), np.empty(_MOST_ITEMS, np.int64)
    for v in range(len(need)):
        if need[v] <= 0:
            continue
        items, most = 0, need[v] * (1 + _EXCESS)
        for pair in range(start[v], start[v + 1]):
            space.cost[items] = space.weight[items] = own = rate[topic[pair]]
            pairs[items] = pair
            items += (state[pair] == OPEN) & (own > 0) & (own <= most)
            if items == _MOST_ITEMS:
                break
        if cheapest_cover(space, items, need[v], whole)[1] > most:
            continue
        for item in range(items):
            if space.taken[item]:
                state[pairs[item]] = ASIDE
        for pair in range(start[v], start[v + 1]):
            state[pair] = UNUSED if state[pair] == OPEN else state[pair]
        need[v] = 0
