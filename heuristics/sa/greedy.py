"""Gr and Gr* of Yu, Agarwal and Yang: each subscriber joins the leaf whose path grows least."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...problems.sa.instance import Sa
from ...problems.sa.loads import load_limits
from ...problems.sa.plan import Assignment
from .filters import Filters, as_plan, enlarge, new_filters, slot_holding, useful_slots


class _Leaves(NamedTuple):
    """For each leaf its `node`, `fair` load and `load`, and a row of `limits` to try in turn."""

    node: Ints
    fair: Floats
    limits: Ints
    load: Ints


def greedy(instance: Sa, sort: bool = False, latency: bool = True) -> Assignment:
    """With `sort` this is Gr*: those with the fewest candidates first, recounted as leaves fill."""
    group, allowed = instance.reach.group, instance.reach.allowed
    if not latency:
        group, allowed = np.zeros_like(group), (instance.fair > 0)[None, :]
    factors = (instance.parameters["lbf"], instance.max_lbf)
    limits = np.array([load_limits(instance.fair, factor) for factor in factors])
    limits = np.vstack([limits, np.full(len(instance.fair), len(group))])
    leaves = _Leaves(instance.tree.leaves, instance.fair, limits, np.zeros_like(limits[0]))
    filters, broker = new_filters(instance, useful_slots(instance)), np.full(len(group), -1)
    waiting = np.arange(len(group))
    while len(waiting):
        order = waiting
        if sort:
            choices = np.count_nonzero(allowed[:, leaves.load < limits[0]], axis=1)
            order = _by_count(waiting, group, choices)
        _attach(filters, leaves, instance.interests.faces, group, allowed, order, broker, sort)
        waiting = waiting[broker[waiting] < 0]
    return as_plan(filters, broker)


@njit(cache=True)
def _by_count(subscribers: Ints, group: Ints, count: Ints) -> Ints:
    """A stable counting sort by the count of each one's group."""
    place = np.zeros(count.max() + 2, np.int64)
    for subscriber in subscribers:
        place[count[group[subscriber]] + 1] += 1
    place, order = np.cumsum(place), np.empty_like(subscribers)
    for subscriber in subscribers:
        order[place[count[group[subscriber]]]] = subscriber
        place[count[group[subscriber]]] += 1
    return order


@njit(cache=True)
def _attach(
    filters: Filters,
    leaves: _Leaves,
    interests: Floats,
    group: Ints,
    allowed: Flags,
    order: Ints,
    broker: Ints,
    until_full: bool,
) -> None:
    """Attach the subscribers in order: all of them, or `until_full` some leaf becomes."""
    by_load = np.argsort(leaves.load / np.maximum(leaves.fair, 1e-300), kind="mergesort")
    for subscriber in order:
        position, stage = -1, 0
        while position < 0:
            may = allowed[group[subscriber]]
            position = _cheapest(filters, leaves, by_load, may, stage, interests, subscriber)
            stage += 1
        leaf = by_load[position]
        broker[subscriber] = node = int(leaves.node[leaf])
        enlarge(filters, node, interests, subscriber, np.inf, True)
        leaves.load[leaf] += 1
        _sink(by_load, position, leaves.load, leaves.fair)
        if until_full and leaves.load[leaf] == leaves.limits[0, leaf]:
            return


@njit(cache=True, inline="always")
def _cheapest(
    filters: Filters,
    leaves: _Leaves,
    by_load: Ints,
    may: Flags,
    stage: int,
    interests: Floats,
    subscriber: int,
) -> int:
    """The best candidate's position in `by_load`, or −1. The first that costs nothing wins."""
    least, best = np.inf, -1
    for position, leaf in enumerate(by_load):
        if may[leaf] and leaves.load[leaf] < leaves.limits[stage, leaf]:
            node = int(leaves.node[leaf])
            if slot_holding(filters.start, filters.faces, node, interests, subscriber) >= 0:
                return position
            cost = enlarge(filters, node, interests, subscriber, least, False)
            if cost == 0:
                return position
            if cost < least:
                least, best = cost, position
    return best


@njit(cache=True, inline="always")
def _sink(by_load: Ints, position: int, load: Ints, fair: Floats) -> None:
    """Restore the order, by load over fair load and then by number, after one load has grown."""
    leaf = by_load[position]
    own = (load[leaf] / fair[leaf], leaf)
    while position + 1 < len(by_load):
        other = by_load[position + 1]
        if (load[other] / max(fair[other], 1e-300), other) > own:
            break
        by_load[position], position = other, position + 1
    by_load[position] = leaf
