"""Tabu search over a choice of `Sets`, which admits and drops whole subscribers.

A move adds a set, drops one, or swaps two. The search takes the best move that keeps the budget
and leads to a choice that it has not seen, as in Wei and Hao's solution-based tabu search.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...core.deadline import Deadline
from ...core.kernels import bare_kernel
from ...formulations.b3m.coverage import Coverage, restrict
from .sets import MOST_SETS, Sets, any_topic_suffices, chosen_in, subscriber_sets, topic_sets

_SEEN_BITS = 22
_PATIENCE, _MOST_WORK = 2000, 400_000_000
_SETUP_WORK = 500_000
_NONE = -1


class _Choice(NamedTuple):
    """What makes a move's effect a look-up.

    Attributes
    ----------
    holding, owner
        For each element: how many chosen sets have it, and the sum of their numbers.
    margin
        For each set: the amount that the union would gain with it, or lose without it.
    overlap
        At [i, j]: the amount of the elements of j that, of the chosen sets, only i has.
    totals
        The cost and the value.
    """

    chosen: Flags
    holding: Ints
    owner: Ints
    margin: Floats
    overlap: Floats
    totals: Floats


class Chain:
    """Walks, each from a random part of the best choice that the chain has met.

    After `patience` walks without a gain it begins again, from the search's plan or from one set.
    """

    def __init__(self, coverage: Coverage, patience: int, rng: np.random.Generator) -> None:
        self._coverage, self._patience, self._rng = coverage, patience, rng
        self._by_topics, self._idle = any_topic_suffices(coverage), patience

    def advance(self, plan: Flags, work: float, deadline: Deadline) -> Flags:
        """The best selection that about so many steps find, if it is better than the `plan`."""
        best, best_value = plan, self._coverage.value(plan)
        while work > 0 and not deadline.expired:
            if self._idle >= self._patience:
                work -= 30 * self._coverage.size
                self._begin(best)
            kept = self._rng.random(len(self._chosen)) < self._rng.uniform(0.2, 0.7)
            chosen, value, steps = walk(self._sets, self._chosen & kept, self._rng)
            work, self._idle = work - steps, 0 if value > self._value else self._idle + 1
            if value >= self._value:
                self._chosen, self._value = chosen, value
            if self._part.offset + value > best_value:
                found = self._part.lift(self._sets.selection(self._part, chosen))
                best, best_value = found[self._coverage.origin], self._part.offset + value
        return best

    def _begin(self, plan: Flags) -> None:
        self._part = part = self._near(plan)
        own = self._coverage.lift(plan)[part.origin]
        self._sets = topic_sets(part) if self._by_topics else subscriber_sets(part, own, self._rng)
        self._chosen, self._value, self._idle = chosen_in(self._sets, own), 0.0, 0
        if self._rng.random() < 0.7:
            self._chosen = self._rng.random(len(self._chosen)) * len(self._chosen) < 3

    def _near(self, plan: Flags) -> Coverage:
        """Where there would be too many sets, most of the plan's topics are held fixed."""
        coverage, draw = self._coverage, self._rng.random(len(plan))
        if (coverage.topics if self._by_topics else coverage.subscribers) <= MOST_SETS:
            return coverage
        freed = draw * np.count_nonzero(plan) < 10 * 30 ** self._rng.random()
        rivals = draw * len(plan) < (MOST_SETS if self._by_topics else np.inf)
        return restrict(coverage, plan & ~freed, plan | rivals)


def walk(sets: Sets, start: Flags, rng: np.random.Generator) -> tuple[Flags, float, int]:
    """Fill up the `start` at random, and walk from there.

    Returns the best choice, its value, and the steps taken.
    """
    count, elements = len(sets.value), len(sets.amount)
    owner = np.repeat(np.arange(count), np.diff(sets.start))
    margin = np.bincount(owner, sets.amount[sets.element], count).astype(np.float64)
    tallies = (np.zeros(elements, np.int64), np.zeros(elements, np.int64))
    choice = _Choice(
        np.zeros(count, np.bool_), *tallies, margin, np.zeros((count, count)), np.zeros(2)
    )
    return _walk(sets, choice, start, rng.integers(2**62, size=count), rng.uniform(0.6, 1.4, count))


@njit(cache=True, nogil=True)
def _walk(
    sets: Sets, choice: _Choice, start: Flags, keys: Ints, luck: Floats
) -> tuple[Flags, float, int]:
    """A choice is known by the exclusive or of its sets' `keys`."""
    seen, scratch = np.zeros(1 << _SEEN_BITS, np.bool_), np.empty((2, len(keys)), np.int64)
    key, best, best_value, idle, work = 0, np.zeros_like(start), 0.0, 0, _SETUP_WORK
    for own in range(len(keys)):
        if start[own]:
            key, work = key ^ keys[own], work + _flip(sets, choice, own)
    buy = _best_buy(sets, choice, luck)
    while buy != _NONE:
        key, work = key ^ keys[buy], work + _flip(sets, choice, buy)
        buy = _best_buy(sets, choice, luck)
    while idle < _PATIENCE and work < _MOST_WORK:
        seen[key % len(seen)], idle = True, idle + 1
        if choice.totals[1] > best_value and choice.totals[0] <= sets.budget:
            best, best_value, idle = choice.chosen.copy(), choice.totals[1], 0
        leaving, joining, steps = _best_move(sets, choice, keys, key, seen, scratch)
        if leaving == joining:
            break
        for own in (leaving, joining):
            if own != _NONE:
                key, work = key ^ keys[own], work + steps + _flip(sets, choice, own)
    return best, best_value, work


@bare_kernel(inline="always")
def _with_union(sets: Sets, cost: float, value: float, amount: float) -> tuple[float, float]:
    return (cost + amount, value) if sets.union_costs else (cost, value + amount)


@bare_kernel()
def _best_buy(sets: Sets, choice: _Choice, luck: Floats) -> int:
    """Of the sets that fit, the one that adds most for its cost, as its `luck` makes it seem."""
    best, best_merit = _NONE, 0.0
    for own in range(len(luck)):
        cost, value = _with_union(sets, sets.cost[own], sets.value[own], choice.margin[own])
        merit = luck[own] * value / max(cost, 1e-200)
        if merit > best_merit and not choice.chosen[own] and choice.totals[0] + cost <= sets.budget:
            best, best_merit = own, merit
    return best


@bare_kernel()
def _best_move(
    sets: Sets, choice: _Choice, keys: Ints, key: int, seen: Flags, scratch: Ints
) -> tuple[int, int, int]:
    """The set to drop and the one to add, either of which may be none, and the steps taken."""
    inside, outside, margin, mask = scratch[0], scratch[1], choice.margin, len(seen) - 1
    room, members, rivals = sets.budget - choice.totals[0], 0, 0
    leaving, joining, best, most_freed = _NONE, _NONE, -np.inf, 0.0
    for own in range(len(keys)):
        if choice.chosen[own]:
            freed, lost = _with_union(sets, sets.cost[own], sets.value[own], margin[own])
            inside[members], members, most_freed = own, members + 1, max(most_freed, freed)
            if -lost > best and not seen[(key ^ keys[own]) & mask]:
                leaving, best = own, -lost
    for own in range(len(keys)):
        cost, value = _with_union(sets, sets.cost[own], sets.value[own], margin[own])
        outside[rivals] = own
        rivals += (cost <= room + most_freed) & (not choice.chosen[own])
        better = (cost <= room) & (value > best) & (not choice.chosen[own])
        if better and not seen[(key ^ keys[own]) & mask]:
            leaving, joining, best = _NONE, own, value
    for i in inside[:members]:
        for j in outside[:rivals]:
            amount = margin[j] - margin[i] + choice.overlap[i, j]
            cost, value = _with_union(
                sets, sets.cost[j] - sets.cost[i], sets.value[j] - sets.value[i], amount
            )
            if (cost <= room) & (value > best) and not seen[(key ^ keys[i] ^ keys[j]) & mask]:
                leaving, joining, best = i, j, value
    return leaving, joining, len(keys) + members * rivals


@bare_kernel()
def _flip(sets: Sets, choice: _Choice, own: int) -> int:
    """Add or drop a set. Only the elements that at most one other chosen set has matter."""
    sign, steps, held = -1 if choice.chosen[own] else 1, 0, choice.margin[own]
    cost, value = _with_union(sets, sets.cost[own], sets.value[own], held)
    choice.totals[0] += sign * cost
    choice.totals[1] += sign * value
    for element in sets.element[sets.start[own] : sets.start[own + 1]]:
        others, amount = choice.holding[element] - (sign < 0), sign * sets.amount[element]
        other = choice.owner[element] - own * (sign < 0)
        choice.holding[element] += sign
        choice.owner[element] += sign * own
        holders = sets.holders.subscriber[
            sets.holders.start[element] : sets.holders.start[element + 1]
        ]
        if others == 0:
            for holder in holders:
                choice.margin[np.uint32(holder)] -= amount
                choice.overlap[own, np.uint32(holder)] += amount
        elif others == 1:
            choice.margin[other] -= amount
            for holder in holders:
                choice.overlap[other, np.uint32(holder)] -= amount
        steps += len(holders) if others <= 1 else 0
    choice.chosen[own], choice.margin[own] = sign > 0, held
    return steps
