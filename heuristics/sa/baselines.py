"""The baselines of Yu, Agarwal and Yang.

In Gr and Gr*, each subscriber joins the leaf whose path grows least. Closest and Balance ignore the
event space, and give only a leaf's number for each subscriber.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...core.deadline import Deadline
from ...core.kernels import bare_kernel
from ...problems.sa.instance import Sa
from ...problems.sa.loads import balance, load_limits
from ...problems.sa.plan import Assignment
from .boxes import shared_volume
from .filters import (
    Filters,
    as_plan,
    enlarge,
    new_filters,
    slice_is_over,
    slot_holding,
    useful_slots,
)


class _Leaves(NamedTuple):
    """For each leaf its `node`, `fair` load, `load`, and `usage`: the one over the other.

    The rows of `limits` are tried in turn.
    """

    node: Ints
    fair: Floats
    limits: Ints
    load: Ints
    usage: Floats


def greedy(
    instance: Sa, deadline: Deadline, sort: bool = False, latency: bool = True
) -> Assignment | None:
    """With `sort` this is Gr*: those with the fewest candidates first, recounted as leaves fill.

    None if time runs out.
    """
    group, allowed = instance.reach.group, instance.reach.allowed
    if not latency:
        group, allowed = np.zeros_like(group), (instance.fair > 0)[None, :]
    factors = (instance.parameters["lbf"], instance.max_lbf)
    limits = np.array([load_limits(instance.fair, factor) for factor in factors])
    limits = np.vstack([limits, np.full(len(instance.fair), len(group))])
    empty = (np.zeros_like(limits[0]), np.zeros(len(instance.fair)))
    leaves = _Leaves(instance.tree.leaves, instance.fair, limits, *empty)
    filters, broker = new_filters(instance, useful_slots(instance)), np.full(len(group), -1)
    waiting, by_load = np.arange(len(group)), np.arange(len(instance.fair))
    faces = instance.interests.faces
    while len(waiting):
        order = waiting
        if sort:
            choices = np.count_nonzero(allowed[:, leaves.load < limits[0]], axis=1)
            order = _by_count(waiting, group, choices)
        filled = False
        while len(order) and not filled:
            if deadline.expired:
                return None
            done, filled = _attach(
                filters, leaves, by_load, faces, group, allowed, order, broker, sort
            )
            order = order[done:]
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


@bare_kernel()
def _attach(
    filters: Filters,
    leaves: _Leaves,
    by_load: Ints,
    interests: Floats,
    group: Ints,
    allowed: Flags,
    order: Ints,
    broker: Ints,
    until_full: bool,
) -> tuple[int, bool]:
    """Attach the subscribers in order for one slice of work, or `until_full` some leaf becomes.

    Returns how many were attached, and whether a full leaf was the reason to stop.
    """
    filters.work[0] = 0
    for done, subscriber in enumerate(order):
        if slice_is_over(filters):
            return done, False
        filters.work[0] += filters.faces.size
        position, stage = -1, 0
        while position < 0:
            may = allowed[group[subscriber]]
            position = _cheapest(filters, leaves, by_load, may, stage, interests, subscriber)
            stage += 1
        leaf = by_load[position]
        broker[subscriber] = node = int(leaves.node[leaf])
        enlarge(filters, node, interests, subscriber, np.inf, True)
        leaves.load[leaf] += 1
        leaves.usage[leaf] = leaves.load[leaf] / leaves.fair[leaf]
        _sink(by_load, position, leaves.usage)
        if until_full and leaves.load[leaf] == leaves.limits[0, leaf]:
            return done + 1, True
    return len(order), False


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
    """The best candidate's position in `by_load`, or −1. The first that costs nothing wins.

    Mostly some candidate holds the interest already. Few of those before it need a closer look.
    """
    start, faces, best = filters.start, filters.faces, -1
    for position, leaf in enumerate(by_load):
        if may[leaf] & (leaves.load[leaf] < leaves.limits[stage, leaf]):
            node = int(leaves.node[leaf])
            if slot_holding(start, faces, node, interests, subscriber) >= 0:
                best = position
                break
    free, least = best >= 0, np.inf
    for position in range(best if free else len(by_load)):
        leaf = by_load[position]
        if may[leaf] & (leaves.load[leaf] < leaves.limits[stage, leaf]):
            node = int(leaves.node[leaf])
            if free and _sticks_out(start, faces, node, interests, subscriber):
                continue
            cost = enlarge(filters, node, interests, subscriber, 0.0 if free else least, False)
            if cost == 0:
                return position
            if cost < least and not free:
                least, best = cost, position
    return best


@njit(cache=True, inline="always")
def _sticks_out(start: Ints, faces: Floats, node: int, interests: Floats, subscriber: int) -> bool:
    """True only if part of the interest is outside all of the node's rectangles."""
    inside = 0.0
    for slot in range(start[node], start[node + 1]):
        inside += shared_volume(interests, subscriber, faces, slot)
    return inside < 0.999 * shared_volume(interests, subscriber, interests, subscriber)


@njit(cache=True, inline="always")
def _sink(by_load: Ints, position: int, usage: Floats) -> None:
    """Restore the order, by usage and then by number, after one usage has grown."""
    leaf = by_load[position]
    own = usage[leaf]
    while position + 1 < len(by_load):
        other = by_load[position + 1]
        if (usage[other] > own) | ((usage[other] == own) & (other > leaf)):
            break
        by_load[position], position = other, position + 1
    by_load[position] = leaf


def closest_leaves(instance: Sa, balanced: bool) -> Ints:
    """The nearest leaf. If `balanced`, the nearest that `max_lbf` leaves room on."""
    tree, points = instance.tree, instance.interests.points
    room = load_limits(instance.fair, instance.max_lbf if balanced else 2.0**62)
    return _nearest_with_room(points, tree.points[tree.leaves], room)


def best_balanced(instance: Sa) -> Ints:
    """Balance: the least load-balance factor that the latency limits permit."""
    reach = instance.reach
    return balance(reach.sizes, reach.allowed, instance.fair, 1.0).flow.bins_of(reach.group)


@njit(cache=True)
def _nearest_with_room(points: Floats, leaves: Floats, room: Ints) -> Ints:
    chosen = np.empty(len(points), np.int64)
    for subscriber in range(len(points)):
        least = np.inf
        for leaf in range(len(leaves)):
            distance = 0.0
            for axis in range(points.shape[1]):
                distance += (points[subscriber, axis] - leaves[leaf, axis]) ** 2
            if distance < least and room[leaf] > 0:
                least, chosen[subscriber] = distance, leaf
        room[chosen[subscriber]] -= 1
    return chosen
