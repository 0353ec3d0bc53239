"""Pruning: shrink the rectangles wherever the flow can spare the part that is cut off.

A cut moves one face of a rectangle inward, or drops the rectangle. It stands if each subscriber
that it uncovers finds an augmenting path: a chain of moves that ends at a leaf with room. That room
is scarce, so the cuts that save the most volume for each subscriber moved are tried first.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Indices, Ints, offsets, ranks_within
from ...core.deadline import Deadline
from ...core.kernels import bare_kernel
from ...formulations.sa.enumeration import volumes
from ...problems.sa.instance import Sa
from .boxes import set_hull, shared_volume
from .covering import Pool
from .filters import Filters, owners, slice_is_over, slot_holding
from .fitting import holding_slots

_TOLLS = (64, 16, 4, 2, 1, 0.5, 0.25, 0)
"""Round by round, what moving a subscriber must save, as a multiple of its share of the volume."""
_DROPPED = 0.15
_BANDS = 64
"""The places where a face may be cut."""
_MOST_LEAVES = 4000
"""The flow keeps an arc for each pair of them."""


class _Flow(NamedTuple):
    """Subscribers with their `faces`, their `group` of `allowed` leaves, their `leaf` and `seat`.

    Leaf l covers what the filter of `judge[l]` contains. It holds the first `load[l]` of
    ``seated[start[l] : start[l + 1]]``. ``arc[a, b]`` is where on leaf a to look first for a
    subscriber who can move to b, or −1 if there is none. The present cut has `touched` some leaves'
    arcs. `queue` and `came_from` are scratch for the search of a path.
    """

    faces: Floats
    group: Ints
    allowed: Flags
    leaf: Ints
    seat: Ints
    judge: Ints
    start: Ints
    load: Ints
    seated: Ints
    arc: Indices
    touched: Flags
    queue: Ints
    came_from: Ints


def prune(pool: Pool, filters: Filters, limits: Ints, leaf: Ints, deadline: Deadline) -> Ints:
    """Shrink the judges' filters, given a `leaf` that covers each subscriber. Gives the new one."""
    if len(limits) > _MOST_LEAVES or deadline.expired:
        return leaf
    flow, owner = _new_flow(pool, limits, leaf), owners(filters)
    slots = np.flatnonzero(np.isin(owner, pool.judge))
    for toll in _TOLLS:
        volume = volumes(filters.faces[slots])
        largest_first = slots[np.argsort(-volume, kind="stable")[: np.count_nonzero(volume)]]
        price = toll * volume.sum() / max(len(leaf), 1)
        for slot, face in product(largest_first.tolist(), range(filters.faces.shape[1])):
            done = False
            while not done:
                if deadline.expired:
                    return flow.leaf
                done = _cut(filters, flow, int(owner[slot]), slot, face, price)
    return flow.leaf


def prune_by_sample(
    pool: Pool, filters: Filters, limits: Ints, leaf: Ints, stride: int, deadline: Deadline
) -> None:
    """Prune for one in `stride` of each leaf's subscribers. Some others may then lack a place."""
    drawn = np.argsort(leaf, kind="stable")[::stride]
    room = np.maximum(limits // stride, np.bincount(leaf[drawn], minlength=len(limits)))
    sample = Pool(pool.instance, pool.subscribers[drawn], pool.judge)
    prune(sample, filters, room, leaf[drawn], deadline)


def without_wasteful(
    instance: Sa, filters: Filters, leaf: Ints, rng: np.random.Generator
) -> Filters:
    """A copy less some of the leaves' rectangles: those that are large and have few members."""
    slots = holding_slots(filters, instance.tree.leaves[leaf], instance.interests.faces)
    used, members = np.unique(slots, return_counts=True)
    waste = volumes(filters.faces[used]) / np.sqrt(members) * rng.lognormal(0, 0.5, len(used))
    faces = filters.faces.copy()
    faces[used[np.argsort(-waste)[: 1 + int(_DROPPED * len(used))]]] = -np.inf
    return filters._replace(faces=faces)


def _new_flow(pool: Pool, limits: Ints, leaf: Ints) -> _Flow:
    count, faces = len(limits), pool.instance.interests.faces[pool.subscribers]
    load, order = np.bincount(leaf, minlength=count), np.argsort(leaf, kind="stable")
    start = offsets(np.minimum(limits, len(leaf)))
    seat, seated = np.empty_like(leaf), np.empty(start[-1], np.int64)
    seat[order] = start[leaf[order]] + ranks_within(load)
    seated[seat] = np.arange(len(leaf))
    subscribers = (faces, pool.group, pool.allowed, leaf.copy(), seat)
    arcs = (np.zeros((count, count), np.int32), np.zeros(count, np.bool_))
    scratch = (np.empty_like(load), np.empty_like(load))
    return _Flow(*subscribers, pool.judge, start, load, seated, *arcs, *scratch)


@njit(cache=True)
def _cut(filters: Filters, flow: _Flow, node: int, slot: int, face: int, toll: float) -> bool:
    """Move a face in to where volume plus tolls is least, as far as the flow allows.

    False if the slice of work ended first. Those who have left by then stay away, so another call
    gets further.
    """
    filters.faces[slot], filters.work[0], flow.touched[:] = -np.inf, 0, False
    members = _uncovered(filters, flow, node)
    band, around, cost = _bands(flow.faces, members, face, toll)
    kept = int(np.argmin(cost))
    set_hull(filters.faces, slot, around, kept, around, kept)
    for outermost in range(_BANDS - 1, kept - 1, -1):
        for member in members[band == outermost]:
            if _covers(filters, flow, int(flow.leaf[member]), member):
                continue
            paused = slice_is_over(filters)
            if paused or not _move_away(filters, flow, member):
                kept = outermost + 1 + int(np.argmin(cost[outermost + 1 :]))
                set_hull(filters.faces, slot, around, kept, around, kept)
                _reopen_arcs(flow, node)
                return not paused
    return True


@njit(cache=True)
def _uncovered(filters: Filters, flow: _Flow, node: int) -> Ints:
    """The subscribers below a judge whom its filter does not contain."""
    leaves, start, faces = np.flatnonzero(flow.judge == node), filters.start, filters.faces
    members, count = np.empty(flow.load[leaves].sum(), np.int64), 0
    for leaf in leaves:
        for subscriber in flow.seated[flow.start[leaf] : flow.start[leaf] + flow.load[leaf]]:
            members[count] = subscriber
            count += slot_holding(start, faces, node, flow.faces, subscriber) < 0
    return members[:count]


@njit(cache=True)
def _bands(faces: Floats, members: Ints, face: int, toll: float) -> tuple[Ints, Floats, Floats]:
    """Each member's band along a face, and for each k the box around the first k bands.

    With it comes its cost: its volume, and a toll for each member that it leaves out.
    """
    band, around = np.empty_like(members), np.full((_BANDS + 1, faces.shape[1]), -np.inf)
    low, high, count, cost = np.inf, -np.inf, np.zeros(_BANDS + 1), np.empty(_BANDS + 1)
    for member in members:
        low, high = min(low, faces[member, face]), max(high, faces[member, face])
    for i, member in enumerate(members):
        band[i] = at = int((faces[member, face] - low) / max(high - low, 1e-300) * (_BANDS - 1))
        set_hull(around, at + 1, around, at + 1, faces, member)
        count[at + 1] += 1
    left_out = float(len(members))
    for kept in range(_BANDS + 1):
        set_hull(around, kept, around, kept, around, max(kept - 1, 0))
        left_out -= count[kept]
        cost[kept] = shared_volume(around, kept, around, kept) + toll * left_out
    return band, around, cost


@bare_kernel()
def _reopen_arcs(flow: _Flow, node: int) -> None:
    """A filter has grown back, so what was learnt of the arcs to its leaves may be untrue."""
    for to in range(len(flow.judge)):
        if flow.judge[to] == node:
            for source in range(len(flow.judge)):
                if flow.touched[source]:
                    flow.arc[source, to] = max(flow.arc[source, to], 0)


@bare_kernel()
def _move_away(filters: Filters, flow: _Flow, mover: int) -> bool:
    """Move a subscriber to a leaf that covers it, and others on from there to make room."""
    home = flow.leaf[mover]
    _unseat(flow, mover)
    to = _nearest_room(filters, flow, mover)
    while to >= 0 and not _path_is_open(filters, flow, to):
        to = _nearest_room(filters, flow, mover)
    while to >= 0 and flow.came_from[to] != to:
        other = _one_who_can_move(filters, flow, flow.came_from[to], to)
        _unseat(flow, other)
        _seat(filters, flow, other, to)
        to = flow.came_from[to]
    _seat(filters, flow, mover, to if to >= 0 else home)
    return bool(to >= 0)


@bare_kernel()
def _path_is_open(filters: Filters, flow: _Flow, to: int) -> bool:
    while flow.came_from[to] != to:
        if _one_who_can_move(filters, flow, flow.came_from[to], to) < 0:
            return False
        to = flow.came_from[to]
    return True


@bare_kernel()
def _nearest_room(filters: Filters, flow: _Flow, mover: int) -> int:
    """A leaf with room, or −1, by breadth-first search from the leaves that cover the `mover`."""
    queue, came_from, head, tail = flow.queue, flow.came_from, 0, 0
    for leaf in range(len(queue)):
        came_from[leaf] = -1
        if _covers(filters, flow, leaf, mover):
            came_from[leaf], queue[tail], tail = leaf, leaf, tail + 1
    checked = 0
    filters.work[0] += filters.faces.size
    while head < tail:
        for leaf in queue[checked:tail]:
            if flow.start[leaf] + flow.load[leaf] < flow.start[leaf + 1]:
                return leaf
        source, head, checked = queue[head], head + 1, tail
        filters.work[0] += len(queue)
        for leaf in range(len(queue)):
            if (came_from[leaf] < 0) & (flow.arc[source, leaf] >= 0):
                came_from[leaf], queue[tail], tail = source, leaf, tail + 1
    return -1


@bare_kernel()
def _one_who_can_move(filters: Filters, flow: _Flow, source: int, to: int) -> int:
    """A subscriber on `source` whom `to` covers, or −1. The next search starts where this ends."""
    place, load = flow.arc[source, to], flow.load[source]
    for _ in range(load):
        place = place if place < load else 0
        subscriber = int(flow.seated[flow.start[source] + place])
        if _covers(filters, flow, to, subscriber):
            flow.arc[source, to] = place
            return subscriber
        place += 1
        filters.work[0] += 1 + filters.faces.size // len(filters.parent)
    flow.arc[source, to], flow.touched[source] = -1, True
    return -1


@bare_kernel()
def _seat(filters: Filters, flow: _Flow, subscriber: int, leaf: int) -> None:
    flow.leaf[subscriber], flow.seat[subscriber] = leaf, flow.start[leaf] + flow.load[leaf]
    flow.seated[flow.seat[subscriber]], flow.touched[leaf] = subscriber, True
    for to in range(len(flow.judge)):
        if flow.arc[leaf, to] < 0 and _covers(filters, flow, to, subscriber):
            flow.arc[leaf, to] = flow.load[leaf]
    flow.load[leaf] += 1


@njit(cache=True, inline="always")
def _unseat(flow: _Flow, subscriber: int) -> None:
    leaf, seat = flow.leaf[subscriber], flow.seat[subscriber]
    flow.load[leaf] -= 1
    last = flow.seated[flow.start[leaf] + flow.load[leaf]]
    flow.seated[seat], flow.seat[last] = last, seat


@njit(cache=True, inline="always")
def _covers(filters: Filters, flow: _Flow, leaf: int, subscriber: int) -> bool:
    if not flow.allowed[flow.group[subscriber], leaf]:
        return False
    return slot_holding(filters.start, filters.faces, flow.judge[leaf], flow.faces, subscriber) >= 0
