"""The recheck of WTCO. Each topic lines its subscribers up, with a gap after each but the last.

A link owes each topic of its two ends the widest gap between them. Links that connect a topic owe
it all of its gaps at least. So an overlay weighs at least the sum of all gaps, less what any link
owes beyond its weight.
"""

from typing import TYPE_CHECKING

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints, offsets
from ..certificate import Layout, Multipliers, rounding
from .network import link_keys

if TYPE_CHECKING:
    from .instance import Wtco

LAYOUT: Layout = {"places": "pair", "gaps": "pair"}


def recheck(instance: "Wtco", multipliers: Multipliers) -> float:
    workload, first = instance.workload, offsets(instance.workload.audience)
    line = np.lexsort((multipliers["places"], workload.topic))
    gap, node, place = (
        multipliers["gaps"][line],
        workload.subscriber_of_pairs()[line],
        np.argsort(line),
    )
    gap[first[1:] - 1] = 0
    error, excess = rounding(workload.pairs + instance.nodes**2), 0.0
    for a in range(instance.nodes if gap.any() else 0):
        own = slice(*workload.start[a : a + 2])
        owed = _owed(first, node, gap, workload.topic[own], place[own], instance.nodes)
        b = a + 1 + np.flatnonzero(owed[a + 1 :])
        beyond = owed[b] * (1 + rounding(workload.topics)) - instance.network.weigh(
            link_keys(np.full(len(b), a), b)
        )
        excess += beyond[beyond > 0].sum()
    return max(float(gap.sum() * (1 - error) - excess * (1 + error)), 0.0)


@njit(cache=True)
def _owed(
    first: Ints, node: Indices, gap: Floats, topic: Indices, place: Ints, nodes: int
) -> Floats:
    """For each node, what its link would owe to the node that has these places in these topics."""
    owed = np.zeros(nodes)
    for t, own in zip(topic, place):  # noqa: B905
        widest = 0.0
        for at in range(own + 1, first[t + 1]):
            widest = max(widest, gap[at - 1])
            owed[node[at]] += widest
        widest = 0.0
        for at in range(own - 1, first[t] - 1, -1):
            widest = max(widest, gap[at])
            owed[node[at]] += widest
    return owed
