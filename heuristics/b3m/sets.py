"""A selection as a choice of sets that is judged by their union. That has two uses.

* Where subscribers need many topics, no single topic gains anything. A set is then a subscriber's
  cover, and the union of the admitted covers is what the plan *costs*.
* Where any one topic satisfies a subscriber, a set is a topic's followers, and the union is what
  the plan is *worth*.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Indices, Ints, offsets, ranks_within
from ...core.cover import QUICK_CELLS, cheapest_cover, cover_space
from ...formulations.b3m.coverage import Coverage, Followers, followers_of, transposed

MOST_SETS = 3000


class Sets(NamedTuple):
    """Set i has ``element[start[i]:start[i + 1]]``, and a `cost` and a `value` of its own.

    The `amount` of each element in the union adds to the cost if `union_costs`, else to the value.
    `holders` lists each element's sets. Set i is the coverage's subscriber or topic `origin[i]`.
    """

    start: Ints
    element: Indices
    holders: Followers
    cost: Floats
    value: Floats
    amount: Floats
    union_costs: bool
    budget: float
    origin: Ints

    def selection(self, coverage: Coverage, chosen: Flags) -> Flags:
        selected = np.zeros(coverage.topics, np.bool_)
        in_union = self.element[np.repeat(chosen, np.diff(self.start))]
        selected[in_union if self.union_costs else self.origin[chosen]] = True
        return selected


def needs_every_topic(coverage: Coverage) -> bool:
    owner, rate = coverage.owner(), coverage.rate[coverage.topic]
    return bool(np.all(np.bincount(owner, rate)[owner] - rate < coverage.need[owner]))


def any_topic_suffices(coverage: Coverage) -> bool:
    return bool(np.all(coverage.rate[coverage.topic] >= coverage.need[coverage.owner()]))


def topic_sets(coverage: Coverage) -> Sets:
    """Where `any_topic_suffices`."""
    holders, own = Followers(coverage.start, coverage.topic), (coverage.cost, coverage.profit)
    topics, followers = np.arange(coverage.topics), followers_of(coverage)
    return Sets(*followers, holders, *own, coverage.full_values(), False, coverage.budget, topics)


def subscriber_sets(coverage: Coverage, selected: Flags, rng: np.random.Generator) -> Sets:
    """A cover for each subscriber, which leans on the `selected` topics, and one for each profit.

    Of too many, those are kept that are worth most for the cost that they would add.
    """
    audience = np.bincount(coverage.topic, minlength=coverage.topics)
    cost = coverage.cost * np.where(selected, 0.1, 1.0)
    taken = _covers(coverage, cost / (audience + 1) * rng.uniform(0.5, 1.5, len(cost)))
    alone = np.flatnonzero(coverage.profit)
    owner = np.r_[coverage.owner()[taken], coverage.subscribers + np.arange(len(alone))]
    element, value = (
        np.r_[coverage.topic[taken], alone],
        np.r_[coverage.worth, coverage.profit[alone]],
    )
    merit = value / np.maximum(np.bincount(owner, cost[element], len(value)), 1e-290)
    kept = np.sort(np.argsort(-merit, kind="stable")[:MOST_SETS])
    sizes = np.bincount(owner, minlength=len(value))
    rows = np.repeat(offsets(sizes)[kept], sizes[kept]) + ranks_within(sizes[kept])
    start, element = offsets(sizes[kept]), element[rows].astype(np.int32)
    holders, own = transposed(start, element, coverage.topics), (np.zeros(len(kept)), value[kept])
    return Sets(start, element, holders, *own, coverage.cost, True, coverage.budget, kept)


def chosen_in(sets: Sets, selected: Flags) -> Flags:
    """The sets that a selection of topics amounts to."""
    if not sets.union_costs:
        return selected[sets.origin]
    owner = np.repeat(np.arange(len(sets.value)), np.diff(sets.start))
    return np.bincount(owner, ~selected[sets.element], len(sets.value)) == 0


@njit(cache=True)
def _covers(coverage: Coverage, price: Floats) -> Flags:
    """The pairs of each subscriber's cheapest cover."""
    start, taken = coverage.start, np.zeros(len(coverage.topic), np.bool_)
    space = cover_space(np.diff(start).max() if len(taken) else 0, QUICK_CELLS)
    for v in range(len(coverage.need)):
        topics = coverage.topic[start[v] : start[v + 1]]
        for item, topic in enumerate(topics):
            space.cost[item], space.weight[item] = price[topic], coverage.rate[topic]
        cheapest_cover(space, len(topics), coverage.need[v], coverage.whole)
        for item in range(len(topics)):
            taken[start[v] + item] = space.taken[item]
    return taken
