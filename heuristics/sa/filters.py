"""The filters of all brokers as one array, and their least enlargement for a new interest."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints, offsets, ranks_within
from ...core.kernels import bare_kernel
from ...problems.sa.instance import Sa
from ...problems.sa.plan import Assignment
from .boxes import MOST_CUTS, holds, set_hull, volume_outside

MOST_SLOTS = 256
_MOST_FACES = 1 << 23
"""In all filters together, unless that leaves fewer than three slots for each."""
_SLICE = 50_000_000
"""The faces that a kernel compares before it returns, so that the deadline can be read."""


class Filters(NamedTuple):
    """Node n has the *slots* ``start[n]:start[n + 1]`` of `faces`, each a rectangle or empty.

    Its children are ``child[first_child[n]:first_child[n + 1]]``. The other arrays are scratch:
    `box` has one row, `pieces` and `resume` serve `volume_outside`, and ``work[0]`` counts the
    faces compared in the present slice of work.
    """

    parent: Ints
    first_child: Ints
    child: Ints
    start: Ints
    faces: Floats
    box: Floats
    pieces: Floats
    resume: Ints
    work: Ints


def useful_slots(instance: Sa) -> Ints:
    """α for each node, though no more than there are different interests, or than is workable."""
    boxes = instance.interests.distinct[0]
    workable = max(_MOST_FACES // (len(instance.tree) * boxes.shape[1]), 3)
    return np.minimum(instance.alpha, min(max(len(boxes), 1), workable, MOST_SLOTS))


def new_filters(instance: Sa, slots: Ints) -> Filters:
    faces = instance.interests.faces.shape[1]
    stack = MOST_CUTS + faces + 2
    rectangles = np.full((slots.sum(), faces), -np.inf)
    scratch = (np.empty((1, faces)), np.empty((stack, faces)), np.empty(stack, np.int64))
    tree = instance.tree
    children = (
        offsets(np.array([len(own) for own in tree.children])),
        np.concatenate(tree.children),
    )
    return Filters(
        tree.parent, *children, offsets(slots), rectangles, *scratch, np.zeros(1, np.int64)
    )


def filters_of(instance: Sa, plan: Assignment) -> Filters:
    order = np.argsort(plan.owner, kind="stable")
    count = np.bincount(plan.owner, minlength=len(instance.tree))
    filters = new_filters(instance, np.maximum(count, useful_slots(instance)))
    filters.faces[filters.start[plan.owner[order]] + ranks_within(count)] = plan.faces[order]
    return filters


def owners(filters: Filters) -> Ints:
    """The node of each slot."""
    return np.repeat(np.arange(len(filters.parent)), np.diff(filters.start))


def rectangles_of(filters: Filters, node: int) -> Floats:
    own = filters.faces[filters.start[node] : filters.start[node + 1]]
    return own[own[:, 0] > -np.inf]


def without_empty_slots(filters: Filters) -> Filters:
    used = filters.faces[:, 0] > -np.inf
    return filters._replace(start=offsets(used)[filters.start], faces=filters.faces[used])


def as_plan(filters: Filters, broker: Ints) -> Assignment:
    used = filters.faces[:, 0] > -np.inf
    return Assignment(broker, owners(filters)[used], filters.faces[used])


@njit(cache=True, inline="always")
def slice_is_over(filters: Filters) -> bool:
    """Whether a kernel has done a moment's work since it set ``filters.work[0]`` to 0."""
    return filters.work[0] > _SLICE


@njit(cache=True, inline="always")
def slot_holding(start: Ints, faces: Floats, node: int, boxes: Floats, row: int) -> int:
    """The node's first slot that contains ``boxes[row]``, or −1."""
    for slot in range(start[node], start[node + 1]):
        if holds(faces, slot, boxes, row):
            return slot
    return -1


@bare_kernel()
def enlarge(
    filters: Filters, node: int, boxes: Floats, row: int, limit: float, apply: bool
) -> float:
    """The volume that the filters from `node` up must gain to contain ``boxes[row]``.

    Each enlarges the rectangle that adds least to its union, the first of equals, and the filter
    above must then contain that rectangle. The sum is left unfinished once it passes `limit`.
    """
    parent, _, _, start, faces, box, pieces, resume, work = filters
    set_hull(box, 0, boxes, row, boxes, row)
    total = 0.0
    while parent[node] >= 0 and total <= limit and slot_holding(start, faces, node, box, 0) < 0:
        least, best, first, last = np.inf, -1, start[node], start[node + 1]
        for slot in range(first, last):
            set_hull(pieces, 0, faces, slot, box, 0)
            added, cuts = volume_outside(pieces, resume, faces, first, last, min(least, limit))
            work[0] += (cuts + 1) * (last - first + 4) * faces.shape[1]
            if added < least:
                least, best = added, slot
            if faces[slot, 0] == -np.inf:  # no rectangle adds less than a new one
                break
        set_hull(box, 0, faces, best, box, 0)
        if apply:
            set_hull(faces, best, box, 0, box, 0)
        total, node = total + least, parent[node]
    return total


@njit(cache=True)
def path_volume(filters: Filters, node: int) -> float:
    """The bandwidth into a node and all above it."""
    parent, _, _, start, faces, _, pieces, resume, work = filters
    total = 0.0
    while node >= 0:
        for slot in range(start[node], start[node + 1]):
            set_hull(pieces, 0, faces, slot, faces, slot)
            added, cuts = volume_outside(pieces, resume, faces, start[node], slot, np.inf)
            work[0] += (cuts + 1) * (slot - start[node] + 4) * faces.shape[1]
            total += added
        node = parent[node]
    return total


@njit(cache=True)
def tighten_above(filters: Filters, node: int) -> None:
    """Shrink each rectangle above `node` to the box around those that it is first to contain."""
    parent, first_child, child, start, faces, _, _, _, work = filters
    node = parent[node]
    while parent[node] >= 0:
        around = np.full((start[node + 1] - start[node], faces.shape[1]), -np.inf)
        for below in child[first_child[node] : first_child[node + 1]]:
            for slot in range(start[below], start[below + 1]):
                at = slot_holding(start, faces, node, faces, slot) - start[node]
                set_hull(around, at, around, at, faces, slot)
                work[0] += (at + 1) * faces.shape[1]
        for at in range(len(around)):
            set_hull(faces, start[node] + at, around, at, around, at)
        node = parent[node]
