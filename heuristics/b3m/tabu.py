"""Tabu search along the edge of the budget, for instances of some thousand open topics.

Within the budget it selects the topic of most gain for its cost, and beyond it drops that of
least. A topic that has just moved stays put for a while. Each walk starts with some random moves.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...core.random import uniform_for
from ...formulations.b3m.coverage import Coverage, Followers, gain_of
from .repair import contribution

_MOST_WORK = 30_000_000
_FEWEST_MOVES, _MOST_MOVES = 100, 2000
_WEARINESS = 0.25
"""The most by which a walk overrates the cost of the topic that has moved most often."""


class _Walk(NamedTuple):
    """`gain` is each topic's `contribution`, and `free_at` the move from which it may flip."""

    selected: Flags
    missing: Floats
    gain: Floats
    per_cost: Floats
    free_at: Ints
    moved: Ints


class Tabu:
    """Remembers how often each topic has moved, and steers later walks towards the others."""

    def __init__(self, coverage: Coverage, followers: Followers, rng: np.random.Generator) -> None:
        self._coverage, self._followers, self._rng = coverage, followers, rng
        self._moved = np.zeros(coverage.topics, np.int64)

    def walk(self, start: Flags) -> Flags:
        """The best selection within the budget that one walk meets after its random moves."""
        coverage, rng, count = self._coverage, self._rng, len(start)
        weariness = _WEARINESS * rng.random() * self._moved / (self._moved.max() + 1)
        walk = _Walk(
            selected=start.copy(),
            missing=coverage.need - coverage.received(start),
            gain=np.empty(count),
            per_cost=1 / (np.maximum(coverage.cost, 1e-290) * (1 + weariness)),
            free_at=np.zeros(count, np.int64),
            moved=self._moved,
        )
        kicks = int((2 * np.count_nonzero(start) + 2) ** rng.random())
        moves = min(max(count, _FEWEST_MOVES), 2 * count, _MOST_MOVES)
        return _walk(coverage, self._followers, walk, kicks, moves, int(rng.integers(2**62)))


@njit(cache=True)
def _walk(
    coverage: Coverage, followers: Followers, walk: _Walk, kicks: int, moves: int, seed: int
) -> Flags:
    selected, cost, count, spent = walk.selected, coverage.cost, len(coverage.cost), 0.0
    for topic in range(count):
        walk.gain[topic] = contribution(coverage, followers, walk.missing, topic, selected[topic])
        spent += cost[topic] * selected[topic]
    best, best_value, value, work = selected.copy(), -np.inf, 0.0, 0
    for move in range(moves):
        over, first = spent > coverage.budget, int(uniform_for(seed, move, 0) * count)
        kicking = kicks > 0 and not over and not selected[first]
        topic = first if kicking else _best_move(walk, over, move, first)
        kicks -= kicking
        if topic < 0:
            continue
        sign = -1.0 if over else 1.0
        value, spent = value + sign * walk.gain[topic], spent + sign * cost[topic]
        work += count + _flip(coverage, followers, walk, topic)
        rest = 12 if over else 2 * kicks + 12 if kicking else 6
        walk.free_at[topic] = move + 2 + int(rest * (over / 2 + uniform_for(seed, move, 1)))
        walk.moved[topic] += 1
        if kicks == 0 and spent <= coverage.budget and value > best_value:
            best_value = value
            for other in range(count):
                best[other] = selected[other]
        if work > _MOST_WORK:
            break
    return best


@njit(cache=True)
def _best_move(walk: _Walk, dropping: bool, move: int, first: int) -> int:
    """The free topic to drop or to select, or −1. Ties go to the next from `first` on."""
    selected, gain, per_cost, free_at = walk.selected, walk.gain, walk.per_cost, walk.free_at
    best, best_merit, sign = -1, -np.inf, -1.0 if dropping else 1.0
    for low, high in ((first, len(gain)), (0, first)):
        for topic in range(low, high):
            merit = sign * gain[topic] * per_cost[topic]
            if (merit > best_merit) & (selected[topic] == dropping) & (free_at[topic] <= move):
                best, best_merit = topic, merit
    return best


@njit(cache=True)
def _flip(coverage: Coverage, followers: Followers, walk: _Walk, topic: int) -> int:
    """Flip a topic and bring its neighbours' gains up to date. Returns the steps taken."""
    selected, rate, fractional, steps = walk.selected, coverage.rate, coverage.fractional, 0
    change = rate[topic] if selected[topic] else -rate[topic]
    selected[topic] = not selected[topic]
    for place in range(followers.start[topic], followers.start[topic + 1]):
        v = int(followers.subscriber[place])
        before, worth = walk.missing[v], coverage.worth[v]
        walk.missing[v] = after = before + change
        steps += coverage.start[v + 1] - coverage.start[v]
        for pair in range(coverage.start[v], coverage.start[v + 1]):
            other = int(coverage.topic[pair])
            own = rate[other] * selected[other]
            rise = gain_of(rate[other], after + own, worth, fractional)
            rise -= gain_of(rate[other], before + own, worth, fractional)
            walk.gain[other] += rise * (other != topic)
    return steps
