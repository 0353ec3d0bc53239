"""Why no assignment exists. Filters can always be made, so the cause is latency or load."""

from typing import TYPE_CHECKING

import numpy as np

from ...core.arrays import Ints, any_in_rows
from ...core.numbers import TOLERANCE
from ...core.text import show
from ..base import MOST_NAMED, Infeasibility
from .loads import load_limits

if TYPE_CHECKING:
    from .instance import Sa

_SHOWN = 5


def explain_infeasibility(instance: "Sa") -> Infeasibility | None:
    reach, tree = instance.reach, instance.tree
    stranded = np.flatnonzero(~any_in_rows(reach.allowed)[reach.group])
    if len(stranded):
        return _out_of_reach(instance, stranded)
    balanced = instance.balanced
    if balanced.bottleneck is None or balanced.factor <= instance.max_lbf * (1 + TOLERANCE):
        return None
    stuck, full = np.flatnonzero(balanced.bottleneck.stuck[reach.group]), balanced.bottleneck.full
    subscribers = [instance.interests.name(v) for v in stuck[:MOST_NAMED].tolist()]
    brokers = tree.names(tree.leaves[full]).to_pylist()
    room = int(load_limits(instance.fair[full], instance.max_lbf).sum())
    return Infeasibility(
        f"{len(stuck):,} subscribers ({_some(subscribers)}) can join only {len(brokers):,} of the "
        f"brokers ({_some(brokers)}), which take {room:,} at max_lbf {show(instance.max_lbf)}. "
        f"The least that would do is --max-lbf {balanced.factor:.10g}",
        {
            "subscribers": subscribers,
            "subscribers_stuck": len(stuck),
            "brokers": brokers,
            "would_do": {"max_lbf": balanced.factor},
        },
    )


def _out_of_reach(instance: "Sa", stranded: Ints) -> Infeasibility:
    tree, first = instance.tree, int(stranded[0])
    subscribers = [instance.interests.name(v) for v in stranded[:MOST_NAMED].tolist()]
    facts = {"subscribers": subscribers, "subscribers_stuck": len(stranded), "brokers": []}
    leaves = tree.leaves[tree.share > 0]
    if len(leaves) == 0:
        return Infeasibility("there are subscribers, but no broker", facts | {"would_do": {}})
    hop = np.linalg.norm(tree.points[leaves] - instance.interests.points[first], axis=1)
    least = float(np.min(tree.latency[leaves] + hop))
    path = "path" if tree.share.all() else "path by a leaf with a share"
    others = f". Other such subscribers: {len(stranded) - 1:,}" if len(stranded) > 1 else ""
    return Infeasibility(
        f"subscriber {subscribers[0]!r} allows a latency of {show(instance.reach.limit[first])}, "
        f"and its shortest {path} is {show(least)}, so no broker will do{others}",
        facts | {"would_do": {"max_latency": least}},
    )


def _some(names: list[str]) -> str:
    return ", ".join([*map(repr, names[:_SHOWN]), *["..."] * (len(names) > _SHOWN)])
