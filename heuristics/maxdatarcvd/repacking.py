"""Merge and pack: solve some machines as one knapsack, and deal its solution out by subset sums.

Done for the whole fleet, this often meets the merged bound at once. Done for a few machines at a
time, it is the move of a large neighbourhood search.
"""

import numpy as np
from numba import njit

from ...bounds.maxdatarcvd.merged import merged_knapsack, merged_options
from ...core.arrays import Floats, Ints
from ...core.choice_knapsack import best_choice
from ...core.deadline import Deadline
from ...problems.maxdatarcvd.demand import Filling, pairs_fitting

_EFFORT = 64
_SIZE_BONUS = 0.02


def merge_and_pack(
    rate: Floats,
    count: Ints,
    rooms: Floats,
    whole: bool,
    to_match: float,
    rng: np.random.Generator,
    deadline: Deadline,
) -> list[Filling] | None:
    """A filling of each room from these topics, or None once they cannot be worth `to_match`.

    When a machine is left with waste or a copy too many, the others' knapsack is solved again.
    """
    left, fillings = count.copy(), []
    target = None
    for machine, room in enumerate(rooms):
        later = rooms[machine + 1 :]
        if deadline.expired:
            return None
        if target is None or len(later) == 0:
            target, _ = merged_knapsack(rate, left, rooms[machine:], whole, _EFFORT)
            if target @ rate < to_match:
                return None
        topics = np.flatnonzero(target)
        pairs, fits = target[topics], True
        if len(later):
            bonus = _SIZE_BONUS * rng.random() ** 2 * rng.uniform(0.5, 1.5, len(topics))
            pairs, fits = _deal(rate[topics], pairs, room, -np.sort(-later), bonus, whole)
        topics, pairs = topics[pairs > 0], pairs[pairs > 0]
        fillings.append((topics, pairs))
        left[topics] -= pairs
        target[topics] -= pairs
        to_match -= float(pairs @ rate[topics])
        target = target if fits else None
    return fillings


def _deal(
    rate: Floats, target: Ints, room: float, later: Floats, bonus: Floats, whole: bool
) -> tuple[Ints, bool]:
    """One machine's part of the target, and whether the rest still fits the later ones, merged.

    Large chunks are the hardest to place, so each topic has a `bonus` for the square of the weight.
    """
    start, weight, relief, load = _chunk_options(rate, target, room, later)
    value = relief + np.repeat(bonus, np.diff(start)) * weight * (weight / (room or 1.0))
    taken, _ = best_choice(start, weight, value, room, 0.2 if whole else 1e-8 * room, _EFFORT)
    return taken, load - relief[start[:-1] + taken].sum() <= later.sum()


@njit(cache=True)
def _chunk_options(
    rate: Floats, target: Ints, room: float, later: Floats
) -> tuple[Ints, Floats, Floats, float]:
    """Each chunk's weight, and the weight that it takes off the later machines: its own, or a copy
    less. Also the weight of the whole target on those."""
    first, merged, _ = merged_options(rate, target, later)
    start, size, load = np.zeros(len(rate) + 1, np.int64), 0, 0.0
    weight, relief = np.empty(len(rate) + target.sum()), np.empty(len(rate) + target.sum())
    for topic in range(len(rate)):
        weights = merged[first[topic] : first[topic + 1]]
        before = _weight_of(target[topic], weights, rate[topic])
        for pairs in range(pairs_fitting(room, rate[topic], target[topic]) + 1):
            weight[size] = (pairs + (pairs > 0)) * rate[topic]
            relief[size] = before - _weight_of(target[topic] - pairs, weights, rate[topic])
            size += 1
        start[topic + 1] = size
        load += before
    return start, weight[:size], relief[:size], load


@njit(cache=True)
def _weight_of(pairs: int, weights: Floats, rate: float) -> float:
    """A pair that the machines cannot hold counts double."""
    held = min(pairs, len(weights) - 1)
    return weights[held] + 2 * rate * (pairs - held)
