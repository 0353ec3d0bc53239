"""Filters for subscribers whose leaves are given: the paper's filter adjustment, from below."""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints
from ...core.clusters import cluster
from ...core.deadline import Deadline
from ...formulations.sa.enumeration import volumes
from ...problems.sa.checker import union_volume
from ...problems.sa.instance import Sa
from ...problems.sa.plan import Assignment
from .boxes import MOST_CUTS, holds, hulls, set_hull, shared_volume, volume_outside
from .filters import Filters, enlarge, owners, rectangles_of, slot_holding, useful_slots

_CHECKING_WORK = 200_000_000
"""The faces that the checker may have to compare to measure the filters of one plan."""
_ALWAYS_MEASURABLE = 4
_CLUSTERING_SECONDS = 2e-8
"""For each face of an item, and each cluster."""


def fit_filters(
    instance: Sa,
    leaf: Ints,
    rng: np.random.Generator,
    deadline: Deadline,
    earlier: dict[int, Floats] | None = None,
) -> Assignment:
    """Each broker gets the boxes around α clusters of what it must contain.

    Where its `earlier` filter has no more than α rectangles and, tightened, is smaller, it keeps
    that. Where there is no time to cluster, it gets one box around everything.
    """
    tree, (boxes, number) = instance.tree, instance.interests.distinct
    held = np.sort(leaf * len(boxes) + number)
    held, slots = held[np.diff(held, prepend=-1) > 0], useful_slots(instance)
    by_leaf = np.split(
        held % max(len(boxes), 1),
        np.searchsorted(held, np.arange(1, len(tree.leaves)) * len(boxes)),
    )
    filters = [boxes[:0]] * len(tree)
    for node, numbers in zip(tree.leaves, by_leaf, strict=False):
        filters[node] = boxes[numbers]
    for node in tree.top_down[:0:-1]:
        items = np.concatenate([filters[part] for part in (node, *tree.children[node])])
        in_time = _CLUSTERING_SECONDS * items.size * slots[node] < deadline.remaining
        if in_time or len(items) <= slots[node]:
            filters[node] = _fit(items, int(slots[node]), rng, (earlier or {}).get(node))
        else:
            filters[node] = items.max(axis=0, keepdims=True)
    return Assignment.of(tree.leaves[leaf], filters)


def _fit(items: Floats, alpha: int, rng: np.random.Generator, earlier: Floats | None) -> Floats:
    if len(items) <= alpha:
        return items
    labels = [cluster(items, alpha, rng)]
    if earlier is not None and 0 < len(earlier) <= alpha:
        inside = np.all(items[:, None] <= earlier, axis=2)
        labels += [inside.argmax(axis=1)] if inside.any(axis=1).all() else []
    fitted = [hulls(items, label, alpha) for label in labels]
    return min((boxes[boxes[:, 0] > -np.inf] for boxes in fitted), key=filter_volume)


@njit(cache=True)
def filter_volume(boxes: Floats) -> float:
    """The volume of the union of a few rectangles."""
    stack = MOST_CUTS + boxes.shape[1] + 2
    pieces, resume = np.empty((stack, boxes.shape[1])), np.empty(stack, np.int64)
    total = 0.0
    for row in range(len(boxes)):
        set_hull(pieces, 0, boxes, row, boxes, row)
        total += volume_outside(pieces, resume, boxes, 0, row, np.inf)[0]
    return total


def measurable(instance: Sa, plan: Assignment) -> Assignment:
    """The plan, with rectangles merged wherever the checker could not measure a filter quickly.

    The exact volume of a union takes time that is exponential in the rectangles that overlap.
    """
    tree, count = instance.tree, np.bincount(plan.owner, minlength=len(instance.tree))
    if count.max() <= _ALWAYS_MEASURABLE:
        return plan
    filters = np.split(plan.faces[np.argsort(plan.owner, kind="stable")], np.cumsum(count)[:-1])
    work = _CHECKING_WORK / np.count_nonzero(count > _ALWAYS_MEASURABLE)
    merged = np.zeros(len(tree), np.bool_)
    for node in tree.top_down[:0:-1]:
        own = filters[node]
        for child in tree.children[node][merged[tree.children[node]]]:
            own, merged[node] = absorbed(own, filters[child]), True
        while len(own) > _ALWAYS_MEASURABLE and np.isnan(union_volume(own, work)):
            kept = max(len(own) // 2, _ALWAYS_MEASURABLE)
            own, merged[node] = absorbed(own[:kept], own[kept:]), True
        filters[node] = own
    return Assignment.of(plan.broker, filters) if merged.any() else plan


@njit(cache=True)
def absorbed(boxes: Floats, others: Floats) -> Floats:
    """The `boxes`, after each of the `others` has been put into the one that grows least by it."""
    boxes, hull = boxes.copy(), np.empty((1, boxes.shape[1]))
    for other in range(len(others)):
        least, best = np.inf, 0
        for row in range(len(boxes)):
            set_hull(hull, 0, boxes, row, others, other)
            growth = shared_volume(hull, 0, hull, 0) - shared_volume(boxes, row, boxes, row)
            if holds(boxes, row, others, other):
                growth = -1.0
            if growth < least:
                least, best = growth, row
        set_hull(boxes, best, boxes, best, others, other)
    return boxes


def tighten(instance: Sa, filters: Filters, broker: Ints) -> None:
    """Shrink each rectangle to the box around those that it is the first to contain."""
    owner, depth = owners(filters), instance.tree.depth[owners(filters)]
    around = _around_held(filters, broker, instance.interests.faces)
    for level in range(int(depth.max(initial=0)), 1, -1):
        slots = np.flatnonzero((depth == level) & (around[:, 0] > -np.inf))
        above = _around_held(filters, filters.parent[owner[slots]], around[slots])
        around = np.maximum(around, above)
    filters.faces[:] = around


def _around_held(filters: Filters, node: Ints, boxes: Floats) -> Floats:
    return hulls(boxes, holding_slots(filters, node, boxes), len(filters.faces))


@njit(cache=True)
def holding_slots(filters: Filters, node: Ints, boxes: Floats) -> Ints:
    """For each box, the first slot of its node that contains it."""
    slots = np.empty(len(node), np.int64)
    for row in range(len(node)):
        slots[row] = slot_holding(filters.start, filters.faces, node[row], boxes, row)
    return slots


def merge_into(filters: Filters, node: int, boxes: Floats) -> None:
    """Fill a node's empty filter: the two boxes whose hull adds least merge, until the rest fit."""
    while len(boxes) > filters.start[node + 1] - filters.start[node]:
        first, second = np.triu_indices(len(boxes), 1)
        hull, own = np.maximum(boxes[first], boxes[second]), volumes(boxes)
        pair = np.argmin(volumes(hull) - own[first] - own[second])
        boxes = np.vstack([np.delete(boxes, [first[pair], second[pair]], axis=0), hull[pair]])
    for row in range(len(boxes)):
        enlarge(filters, node, boxes, row, np.inf, True)


def bandwidth(filters: Filters) -> float:
    return sum(filter_volume(rectangles_of(filters, node)) for node in range(len(filters.parent)))
