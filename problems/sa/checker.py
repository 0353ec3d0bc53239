"""The checker of subscriber assignment: the definition of the problem, applied to a plan."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ...core.arrays import Flags, Floats, Ints
from ...core.numbers import TOLERANCE, show
from ..base import Verdict, name_each
from .plan import UNATTACHED, Assignment

if TYPE_CHECKING:
    from .instance import Sa

Box = list[float]


def check_assignment(instance: "Sa", plan: Assignment) -> Verdict:
    tree, interests = instance.tree, instance.interests
    order = np.argsort(plan.owner, kind="stable")
    start = np.searchsorted(plan.owner[order], np.arange(len(tree) + 1))
    faces = plan.faces[order]
    filters = np.split(faces, start[1:-1])
    bandwidth = math.fsum(union_volume(rectangles.tolist()) for rectangles in filters)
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


def union_volume(boxes: list[Box]) -> float:
    """Each box adds the pieces of it that are outside all earlier ones."""
    total = 0.0
    for position, box in enumerate(boxes):
        pieces = [box]
        for earlier in boxes[:position]:
            pieces = [part for piece in pieces for part in _outside(piece, earlier)]
        total += sum(math.prod(_widths(piece)) for piece in pieces)
    return total


def _widths(box: Box) -> list[float]:
    return [box[axis] + box[axis + len(box) // 2] for axis in range(len(box) // 2)]


def _outside(box: Box, other: Box) -> Iterator[Box]:
    if min(_widths(list(map(min, box, other)))) <= 0:
        yield box
        return
    rest = list(box)
    for face, limit in enumerate(other):
        if rest[face] > limit:
            slab = list(rest)
            slab[face - len(box) // 2], rest[face] = -limit, limit
            yield slab


def _inside(boxes: Floats, node: Ints, start: Ints, faces: Floats) -> Flags:
    """Whether each box lies in one of ``faces[start[n]:start[n + 1]]``, where n is its node."""
    inside = np.zeros(len(boxes), np.bool_)
    waiting, rectangle = np.arange(len(boxes)), start[node]
    while (more := rectangle < start[node[waiting] + 1]).any():
        waiting, rectangle = waiting[more], rectangle[more]
        inside[waiting] = fits = np.all(boxes[waiting] <= faces[rectangle], axis=1)
        waiting, rectangle = waiting[~fits], rectangle[~fits] + 1
    return inside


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
