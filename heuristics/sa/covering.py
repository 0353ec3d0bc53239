"""From filters to an assignment: who is covered where, a maximum flow, and enlargement."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ...core.arrays import Flags, Floats, Ints, any_in_rows
from ...core.arrow import distinct_rows
from ...core.deadline import Deadline
from ...core.transport import Transport, transport
from ...problems.sa.instance import Sa
from .filters import Filters, enlarge, slice_is_over, slot_holding, without_empty_slots

Bits = NDArray[np.uint8]

_MOST_AT_ONCE = 20_000
_FACES_AT_ONCE = 100_000_000
_EAGERNESS = 1.4
_SECONDS_PER_ARC, _MOMENT = 1e-6, 0.1
_SAMPLE = 1500
"""How many of a bottleneck's subscribers are weighed for an enlargement."""


@dataclass(frozen=True)
class Classes:
    """Subscribers who are covered by the same leaves are one `kind` to the flow."""

    kind: Ints
    supply: Ints
    allowed: Flags

    @classmethod
    def of(cls, bits: Bits, leaves: int) -> "Classes":
        """From a row of packed bits for each subscriber."""
        first, kind = distinct_rows(bits)
        allowed = np.unpackbits(bits[first], axis=1, count=leaves).view(np.bool_)
        return cls(kind, np.bincount(kind, minlength=len(first)), allowed)

    def can_flow_by(self, deadline: Deadline) -> bool:
        """Whether there is time for a maximum flow, which nothing can interrupt."""
        seconds = _SECONDS_PER_ARC * np.count_nonzero(self.allowed)
        return bool(seconds < deadline.remaining + _MOMENT)


@dataclass(frozen=True)
class Pool:
    """Some `subscribers` to attach. A leaf covers what the filter of node `judge[leaf]` contains.

    A leaf whose judge is −1 is not to be used.
    """

    instance: Sa
    subscribers: Ints
    judge: Ints

    @classmethod
    def everyone(cls, instance: Sa) -> "Pool":
        return cls(instance, np.arange(len(instance.interests)), instance.tree.leaves)

    @cached_property
    def group(self) -> Ints:
        return self.instance.reach.group[self.subscribers]

    @cached_property
    def allowed(self) -> Flags:
        """By group."""
        return self.instance.reach.allowed & (self.judge >= 0)

    def covering_bits(self, filters: Filters, deadline: Deadline | None = None) -> Bits:
        """For each subscriber, a packed bit for each leaf that it may join and that covers it.

        Those who have not been tested by the deadline count as uncovered.
        """
        boxes, number = self.instance.interests.distinct
        wanted, number = np.zeros(len(boxes), np.bool_), number[self.subscribers]
        wanted[number] = True
        inside = np.zeros((len(boxes), (len(self.judge) + 7) // 8), np.uint8)
        filters = without_empty_slots(filters)
        step = 1 + _FACES_AT_ONCE // (1 + filters.faces.size)
        for first in range(0, len(boxes), step):
            some = slice(first, first + step)
            inside[some] = inside_bits(filters, self.judge, boxes[some], wanted[some])
            if deadline is not None and deadline.expired:
                break
        return inside[number] & np.packbits(self.allowed, axis=1)[self.group]


@njit(cache=True)
def inside_bits(filters: Filters, judge: Ints, boxes: Floats, wanted: Flags) -> Bits:
    bits = np.zeros((len(boxes), (len(judge) + 7) // 8), np.uint8)
    start, faces, by_judge = filters.start, filters.faces, np.argsort(judge)
    for row in np.flatnonzero(wanted):
        node, inside = -1, False
        for leaf in by_judge:
            if judge[leaf] != node:
                node = int(judge[leaf])
                inside = slot_holding(start, faces, node, boxes, int(row)) >= 0
            bits[row, leaf >> 3] |= inside * (128 >> (leaf & 7))
    return bits


def complete(
    pool: Pool, filters: Filters, limits: Ints, rng: np.random.Generator, deadline: Deadline
) -> Ints | None:
    """Enlarge the filters until all can be attached within `limits`, and give each one's leaf.

    A flow that falls short by k shows who is stuck on which full leaves. The k of them that other
    leaves take in most cheaply are taken in, a few more each time, and the flow is tried again.
    None if time runs out.
    """
    eagerness = 1.0
    while True:
        classes = Classes.of(pool.covering_bits(filters, deadline), len(limits))
        if not classes.can_flow_by(deadline):
            return None
        flow = transport(classes.supply, classes.allowed, limits)
        if flow.left == 0:
            return flow.bins_of(classes.kind)
        if deadline.expired:
            return None
        may = pool.allowed & ~flow.full & (limits > 0)
        stuck, count = _to_take_in(classes, flow, any_in_rows(may)[pool.group], rng, eagerness)
        room = limits - np.bincount(flow.bin, flow.units, len(limits)).astype(np.float64)
        boxes = pool.instance.interests.faces[pool.subscribers[stuck]]
        _take_in(filters, pool.judge, boxes, may[pool.group[stuck]], room, count, deadline)
        eagerness *= _EAGERNESS


def _to_take_in(
    classes: Classes, flow: Transport, can_leave: Flags, rng: np.random.Generator, eagerness: float
) -> tuple[Ints, int]:
    """Those to choose from, and how many. Those whom nobody covers come first."""
    uncovered = np.flatnonzero(~any_in_rows(classes.allowed)[classes.kind] & can_leave)
    if len(uncovered):
        chosen = rng.permutation(uncovered)[:_MOST_AT_ONCE]
        return chosen, len(chosen)
    stuck = np.flatnonzero(flow.stuck[classes.kind] & can_leave)
    chosen = rng.choice(stuck, min(len(stuck), _SAMPLE), replace=False)
    count = eagerness * (1 + flow.left * len(chosen) / len(stuck))
    return chosen, math.ceil(min(count, len(chosen)))


def _take_in(
    filters: Filters,
    leaves: Ints,
    boxes: Floats,
    may: Flags,
    room: Floats,
    count: int,
    deadline: Deadline,
) -> None:
    """Enlarge for the `count` cheapest boxes. A leaf without `room` counts as twice as dear."""
    cost = np.zeros(len(boxes))

    def visit(rows: Ints, apply: bool) -> None:
        while len(rows) and not deadline.expired:
            rows = rows[_visit(filters, leaves, boxes, may, room, rows, cost, apply) :]

    if count < len(boxes):
        visit(np.arange(len(boxes)), apply=False)
    visit(np.argsort(cost, kind="stable")[:count], apply=True)


@njit(cache=True)
def _visit(
    filters: Filters,
    leaves: Ints,
    boxes: Floats,
    may: Flags,
    room: Floats,
    rows: Ints,
    cost: Floats,
    apply: bool,
) -> int:
    """Find the cheapest enlargement for as many `rows` as one slice allows; return how many."""
    filters.work[0] = 0
    for done, row in enumerate(rows):
        if slice_is_over(filters):
            return done
        filters.work[0] += filters.faces.size
        cost[row], leaf = _cheapest_leaf(filters, leaves, boxes, row, may, room)
        if apply and leaf >= 0:
            enlarge(filters, leaves[leaf], boxes, row, np.inf, True)
            room[leaf] -= 1
    return len(rows)


@njit(cache=True)
def _cheapest_leaf(
    filters: Filters, leaves: Ints, boxes: Floats, row: int, may: Flags, room: Floats
) -> tuple[float, int]:
    least, best = np.inf, -1
    for leaf in range(len(leaves)):
        if may[row, leaf] and least > 0:
            cost = enlarge(filters, leaves[leaf], boxes, row, least, False)
            cost *= 1.0 if room[leaf] > 0 else 2.0
            if cost < least:
                least, best = cost, leaf
    return least, best
