"""The baselines that ignore the event space. Each gives a leaf's number for each subscriber."""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints
from ...problems.sa.instance import Sa
from ...problems.sa.loads import balance, load_limits


def closest_leaves(instance: Sa, balanced: bool) -> Ints:
    """The nearest leaf. If `balanced`, the nearest that `max_lbf` leaves room on."""
    tree, points = instance.tree, instance.interests.points
    room = load_limits(instance.fair, instance.max_lbf if balanced else 2.0**62)
    return _nearest_with_room(points, tree.points[tree.leaves], room)


def best_balanced(instance: Sa) -> Ints:
    """Balance: the least load-balance factor that the latency limits permit."""
    reach = instance.reach
    return balance(reach.sizes, reach.allowed, instance.fair, 1.0).flow.bins_of(reach.group)


@njit(cache=True)
def _nearest_with_room(points: Floats, leaves: Floats, room: Ints) -> Ints:
    chosen = np.empty(len(points), np.int64)
    for subscriber in range(len(points)):
        least = np.inf
        for leaf in range(len(leaves)):
            distance = 0.0
            for axis in range(points.shape[1]):
                distance += (points[subscriber, axis] - leaves[leaf, axis]) ** 2
            if distance < least and room[leaf] > 0:
                least, chosen[subscriber] = distance, leaf
        room[chosen[subscriber]] -= 1
    return chosen
