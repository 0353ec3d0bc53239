"""Filters for subscribers whose leaves are given: the paper's filter adjustment, from below."""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints
from ...core.clusters import cluster
from ...problems.sa.instance import Sa
from ...problems.sa.plan import Assignment
from .boxes import hulls, set_hull, volume_outside
from .filters import Filters, owners, slot_holding


def fit_filters(
    instance: Sa, leaf: Ints, rng: np.random.Generator, earlier: dict[int, Floats] | None = None
) -> Assignment:
    """Each broker gets the boxes around α clusters of what it must contain.

    Where its `earlier` filter has no more than α rectangles and, tightened, is smaller, it keeps
    that.
    """
    tree, (boxes, number) = instance.tree, instance.interests.distinct
    held = np.unique(leaf * len(boxes) + number)
    by_leaf = np.split(
        held % max(len(boxes), 1),
        np.searchsorted(held, np.arange(1, len(tree.leaves)) * len(boxes)),
    )
    filters = [boxes[:0]] * len(tree)
    for node, numbers in zip(tree.leaves, by_leaf, strict=False):
        filters[node] = boxes[numbers]
    for node in tree.top_down[:0:-1]:
        items = np.concatenate([filters[part] for part in (node, *tree.children[node])])
        filters[node] = _fit(items, int(instance.alpha[node]), rng, (earlier or {}).get(node))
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
    stack = boxes.size + 2
    pieces, resume = np.empty((stack, boxes.shape[1])), np.empty(stack, np.int64)
    total = 0.0
    for row in range(len(boxes)):
        set_hull(pieces, 0, boxes, row, boxes, row)
        total += volume_outside(pieces, resume, boxes, 0, row)
    return total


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
