"""From any selection, or from fractions of one, to a plan that uses the budget and keeps it."""

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats
from ...core.deadline import Deadline
from ...core.max_tree import largest_slot, new_tree, set_value
from ...formulations.b3m.coverage import Coverage, Followers, followers_of, gain_of, restrict
from .greedy import greedy


def round_demand(coverage: Coverage, demand: Floats) -> Flags:
    """The topics in most demand, as far as the budget goes."""
    order = np.argsort(-demand, kind="stable")
    selected = np.zeros(coverage.topics, np.bool_)
    selected[order[np.cumsum(coverage.cost[order]) <= coverage.budget]] = True
    return selected


def repair(coverage: Coverage, followers: Followers, selected: Flags, deadline: Deadline) -> Flags:
    """Drop the topics that give least for their cost until the rest fit, then fill up greedily."""
    selected = selected.copy()
    excess = float(coverage.cost[selected].sum()) - coverage.budget
    _trim(coverage, followers, selected, coverage.need - coverage.received(selected), excess)
    room = coverage.budget - float(coverage.cost[selected].sum())
    rest = restrict(coverage, selected, coverage.cost <= room)
    added = rest.origin[greedy(rest, followers_of(rest), deadline).order]
    selected[np.searchsorted(coverage.origin, added)] = True
    return selected


@njit(cache=True, inline="always")
def contribution(
    coverage: Coverage, followers: Followers, missing: Floats, topic: int, selected: bool
) -> float:
    """The objective with a topic less that without it, all others staying as they are."""
    rate, total = coverage.rate[topic], coverage.profit[topic]
    own = rate if selected else 0.0
    for place in range(followers.start[topic], followers.start[topic + 1]):
        v = int(followers.subscriber[place])
        total += gain_of(rate, missing[v] + own, coverage.worth[v], coverage.fractional)
    return total


@njit(cache=True, inline="always")
def flip(
    coverage: Coverage, followers: Followers, missing: Floats, selected: Flags, topic: int
) -> None:
    change = coverage.rate[topic] if selected[topic] else -coverage.rate[topic]
    selected[topic] = not selected[topic]
    for place in range(followers.start[topic], followers.start[topic + 1]):
        missing[followers.subscriber[place]] += change


@njit(cache=True)
def _trim(
    coverage: Coverage, followers: Followers, selected: Flags, missing: Floats, excess: float
) -> None:
    """Topics that give nothing go in any case. A topic's loss is worked out again at its turn."""
    tree = new_tree(np.where(selected, 0.0, -np.inf), len(selected))
    while tree[1] == 0 or (excess > 0 and tree[1] > -np.inf):
        topic = largest_slot(tree)
        loss = contribution(coverage, followers, missing, topic, True)
        merit = -loss / max(coverage.cost[topic], 1e-290)
        if merit < tree[1]:
            set_value(tree, topic, merit)
        else:
            set_value(tree, topic, -np.inf)
            flip(coverage, followers, missing, selected, topic)
            excess -= coverage.cost[topic]
