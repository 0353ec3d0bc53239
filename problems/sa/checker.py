"""The checker of subscriber assignment: the definition of the problem, applied to a plan."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...core.numbers import TOLERANCE
from ...core.text import show
from ..base import Verdict, name_each
from .plan import UNATTACHED, Assignment

if TYPE_CHECKING:
    from .instance import Sa

_SLICE = 20_000_000
"""The faces that are compared between two chances for Ctrl-C."""
_OVERHEAD = 100
"""Making an array takes about as long as comparing this many faces."""


def check_assignment(instance: "Sa", plan: Assignment) -> Verdict:
    tree, interests = instance.tree, instance.interests
    order = np.argsort(plan.owner, kind="stable")
    start = np.searchsorted(plan.owner[order], np.arange(len(tree) + 1))
    faces = plan.faces[order]
    filters = np.split(faces, start[1:-1])
    bandwidth = math.fsum(union_volume(rectangles) for rectangles in filters)
    served = np.isin(plan.broker, tree.leaves)
    node = np.where(served, plan.broker, tree.root)
    latency = tree.latency[node] + np.linalg.norm(interests.points - tree.points[node], axis=1)
    load = np.bincount(node[served], minlength=len(tree))[tree.leaves]
    covered = _inside(interests.faces, node, start, faces)
    violations = [
        *_subscriber_faults(instance, plan.broker, served, covered, latency),
        *_filter_faults(instance, plan, start, faces),
        *_overloads(instance, load),
    ]
    fair, shortest = tree.share * len(interests), instance.reach.shortest
    factor = float(np.max(load[fair > 0] / fair[fair > 0], initial=0.0))
    measured = served & (shortest > 0)
    delay = latency[measured] / shortest[measured] - 1
    within_cap = factor <= instance.load_cap * (1 + TOLERANCE)
    metrics = {
        "bandwidth": bandwidth,
        "rms_delay": float(np.sqrt(np.mean(delay**2))) if len(delay) else 0.0,
        "load_deviation": float(np.std(load)) if len(load) else 0.0,
        "load_balance_factor": factor,
        "load_cap": instance.load_cap,
    }
    over = f"the load-balance factor is {factor:.6g}, above the cap of {instance.load_cap:.6g}"
    return Verdict(bandwidth, violations, metrics, [] if within_cap or violations else [over])


def union_volume(boxes: Floats, most_work: float = math.inf) -> float:
    """The exact volume of a union, or NaN if that takes more than `most_work` comparisons.

    Each box adds its own volume, less the union of what the earlier boxes have in common with it.
    Those smaller unions wait on a stack, each with the sign that it counts by.
    """
    waiting, terms = [(1.0, np.array(boxes, np.float64))], []
    while waiting:
        if most_work <= 0:
            return math.nan
        sign, boxes = waiting.pop()
        volume, work, unfinished = _part_of_union(sign, boxes, float(min(most_work, _SLICE)))
        terms.append(volume)
        waiting += unfinished
        most_work -= work
    return math.fsum(terms)


@njit(cache=True)
def _part_of_union(
    sign: float, boxes: Floats, most_work: float
) -> tuple[float, int, list[tuple[float, Floats]]]:
    """The signed volumes added up so far, the work that they took, and the unions still to add."""
    waiting, total, work = [(sign, boxes)], 0.0, 0
    while waiting and work < most_work:
        sign, boxes = waiting.pop()
        boxes = _outermost(boxes)
        work += _OVERHEAD + 2 * len(boxes) * boxes.size
        for row in range(len(boxes)):
            total += sign * _common_volume(boxes, row, row)
            common = _common_parts(boxes, row)
            work += _OVERHEAD + len(common) * boxes.shape[1]
            if len(common):
                waiting.append((-sign, common))
    return total, work, waiting


@njit(cache=True)
def _outermost(boxes: Floats) -> Floats:
    """The boxes that lie inside no other, largest first."""
    volume = np.array([-_common_volume(boxes, row, row) for row in range(len(boxes))], np.float64)
    kept, count = np.empty_like(boxes), 0
    for row in np.argsort(volume, kind="mergesort"):
        if volume[row] < 0 and not _in_one_of(boxes, row, kept, 0, count):
            for face in range(boxes.shape[1]):
                kept[count, face] = boxes[row, face]
            count += 1
    return kept[:count]


@njit(cache=True)
def _common_parts(boxes: Floats, row: int) -> Floats:
    """What a box has in common with each earlier one that it overlaps."""
    others = [other for other in range(row) if _common_volume(boxes, row, other) > 0]
    parts = np.empty((len(others), boxes.shape[1]))
    for part, other in enumerate(others):
        for face in range(boxes.shape[1]):
            parts[part, face] = min(boxes[row, face], boxes[other, face])
    return parts


@njit(cache=True, inline="always")
def _common_volume(boxes: Floats, one: int, other: int) -> float:
    dimensions, volume = boxes.shape[1] // 2, 1.0
    for low in range(dimensions):
        high = low + dimensions
        width = min(boxes[one, low], boxes[other, low]) + min(boxes[one, high], boxes[other, high])
        volume *= max(width, 0.0)
    return volume


@njit(cache=True)
def _inside(boxes: Floats, node: Ints, start: Ints, faces: Floats) -> Flags:
    """Whether each box lies in one of ``faces[start[n]:start[n + 1]]``, where n is its node."""
    inside = np.empty(len(boxes), np.bool_)
    for row in range(len(boxes)):
        own = int(node[row])
        inside[row] = _in_one_of(boxes, row, faces, start[own], start[own + 1])
    return inside


@njit(cache=True, inline="always")
def _in_one_of(boxes: Floats, row: int, faces: Floats, first: int, last: int) -> bool:
    for rectangle in range(first, last):
        face = 0
        while face < boxes.shape[1] and boxes[row, face] <= faces[rectangle, face]:
            face += 1
        if face == boxes.shape[1]:
            return True
    return False


def _subscriber_faults(
    instance: "Sa", broker: Ints, served: Flags, covered: Flags, latency: Floats
) -> list[str]:
    limit, faults = instance.reach.limit, []
    late = served & (latency > limit * (1 + TOLERANCE))
    for culprits, cause, kind in (
        (broker == UNATTACHED, "has no broker", "subscribers without a broker"),
        (~served & (broker != UNATTACHED), "joins {broker}, which is no leaf", "such subscribers"),
        (served & ~covered, "wants events in no one rectangle of {broker}", "uncovered interests"),
        (late, "has a latency of {has} by {broker}, over its limit of {limit}", "late subscribers"),
    ):

        def sentence(v: int, cause: str = cause) -> str:
            facts = {"has": show(latency[v]), "limit": show(limit[v])}
            at = repr(instance.tree.name(int(broker[v])))
            return f"subscriber {instance.interests.name(v)!r} {cause.format(broker=at, **facts)}"

        faults += name_each(np.flatnonzero(culprits), sentence, kind)
    return faults


def _filter_faults(instance: "Sa", plan: Assignment, start: Ints, faces: Floats) -> list[str]:
    tree, count = instance.tree, np.diff(start)
    above = tree.parent[plan.owner]
    nested = (tree.depth[plan.owner] < 2) | _inside(plan.faces, np.maximum(above, 0), start, faces)
    return [
        *(["the publisher has a filter"] if count[tree.root] else []),
        *name_each(
            np.flatnonzero((count > instance.alpha) & (tree.parent >= 0)),
            lambda b: (
                f"broker {tree.name(b)!r} has {count[b]} rectangles, "
                f"over its alpha of {instance.alpha[b]}"
            ),
            "filters with too many rectangles",
        ),
        *name_each(
            np.unique(plan.owner[~nested]),
            lambda b: (
                f"a rectangle of broker {tree.name(b)!r} is in no one rectangle "
                f"of its parent {tree.name(int(tree.parent[b]))!r}"
            ),
            "filters that are not nested",
        ),
    ]


def _overloads(instance: "Sa", load: Ints) -> list[str]:
    tree = instance.tree
    most = instance.max_lbf * tree.share * len(instance.interests) * (1 + TOLERANCE)
    return name_each(
        np.flatnonzero(load > most),
        lambda leaf: (
            f"broker {tree.name(int(tree.leaves[leaf]))!r} has {load[leaf]:,} subscribers, "
            f"over the {int(most[leaf]):,} that max_lbf allows"
        ),
        "overloaded brokers",
    )
