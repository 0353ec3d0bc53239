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
from .filters import Filters, enlarge, slot_holding

Bits = NDArray[np.uint8]

_MOST_AT_ONCE = 20_000
_EAGERNESS = 1.4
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


@dataclass(frozen=True)
class Crowd:
    """Some `subscribers` to attach. A leaf covers what the filter of node `judge[leaf]` contains.

    A leaf whose judge is −1 is not to be used.
    """

    instance: Sa
    subscribers: Ints
    judge: Ints

    @classmethod
    def everyone(cls, instance: Sa) -> "Crowd":
        return cls(instance, np.arange(len(instance.interests)), instance.tree.leaves)

    @cached_property
    def group(self) -> Ints:
        return self.instance.reach.group[self.subscribers]

    @cached_property
    def allowed(self) -> Flags:
        """By group."""
        return self.instance.reach.allowed & (self.judge >= 0)

    def covering_bits(self, filters: Filters) -> Bits:
        """For each subscriber, a packed bit for each leaf that it may join and that covers it."""
        boxes, number = self.instance.interests.distinct
        wanted, number = np.zeros(len(boxes), np.bool_), number[self.subscribers]
        wanted[number] = True
        inside = inside_bits(filters, self.judge, boxes, wanted)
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
    crowd: Crowd, filters: Filters, limits: Ints, rng: np.random.Generator, deadline: Deadline
) -> Ints | None:
    """Enlarge the filters until all can be attached within `limits`, and give each one's leaf.

    A flow that falls short by k shows who is stuck on which full leaves. The k of them that other
    leaves take in most cheaply are taken in, a few more each time, and the flow is tried again.
    None if time runs out.
    """
    eagerness = 1.0
    while True:
        classes = Classes.of(crowd.covering_bits(filters), len(limits))
        flow = transport(classes.supply, classes.allowed, limits)
        if flow.left == 0:
            return flow.bins_of(classes.kind)
        if deadline.expired:
            return None
        may = crowd.allowed & ~flow.full & (limits > 0)
        stuck, count = _to_take_in(classes, flow, any_in_rows(may)[crowd.group], rng, eagerness)
        room = limits - np.bincount(flow.bin, flow.units, len(limits)).astype(np.float64)
        boxes = crowd.instance.interests.faces[crowd.subscribers[stuck]]
        _take_in(filters, crowd.judge, boxes, may[crowd.group[stuck]], room, count)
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


@njit(cache=True)
def _take_in(
    filters: Filters, leaves: Ints, boxes: Floats, may: Flags, room: Floats, count: int
) -> None:
    """Enlarge for the `count` cheapest boxes. A leaf without `room` counts as twice as dear."""
    cost = np.zeros(len(boxes))
    for row in range(len(boxes) if count < len(boxes) else 0):
        cost[row] = _cheapest_leaf(filters, leaves, boxes, row, may, room)[0]
    for row in np.argsort(cost, kind="mergesort")[:count]:
        leaf = _cheapest_leaf(filters, leaves, boxes, row, may, room)[1]
        if leaf >= 0:
            enlarge(filters, leaves[leaf], boxes, row, np.inf, True)
            room[leaf] -= 1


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
