"""Presolve: which pairs every plan serves, which none needs, and the choices that remain.

Each reduction keeps an optimal plan of the whole problem, packing included, so whatever bounds the
reduced instance bounds the original.

* A pair is *forced* when its topic is required, or its subscriber's other servable topics fall
  short.
* A subscriber whom the forced pairs satisfy needs no other: dropping a pair overloads nothing.
* A pair is *dominated* when a set of the subscriber's other topics satisfies it and, with a copy
  of each, takes no more of any limit and costs no more than that one pair. The set then fits on
  the pair's machine in its place.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit, prange
from numpy.typing import NDArray

from ...core.arrays import Flags, Floats, Indices, Ints, offsets
from ...core.kernels import AHEAD, entry, prefetch
from ...core.numbers import BOUND_SHARE, common_unit
from ...problems.mcss.instance import Mcss
from ...problems.pairs import count_pairs

States = NDArray[np.int8]

UNUSED, FORCED, OPEN, ASIDE = range(4)
_BLOCK = 512


@dataclass(frozen=True)
class Choices:
    """The undecided subscribers: number i needs `need[i]` from the pairs ``start[i]:start[i+1]``.

    Attributes
    ----------
    topic, weight, pair
        For each open pair: its topic, its rate (no more than the need), and its place in the
        workload. Needs and weights are in a common unit, and `whole` numbers if there is one.
    is_forced, forced
        The forced pairs of the workload, and their number for each topic.
    per_copy
        For each topic, the most pairs that one machine can serve.
    """

    start: Ints
    need: Floats
    topic: Indices
    weight: Floats
    pair: Ints
    whole: bool
    is_forced: Flags
    forced: Ints
    per_copy: Ints

    @property
    def subscribers(self) -> int:
        return len(self.need)

    @cached_property
    def candidates(self) -> Ints:
        """For each topic, its open pairs."""
        return np.bincount(self.topic, minlength=len(self.forced))

    @cached_property
    def longest(self) -> int:
        return int(np.diff(self.start).max(initial=0))

    def counts(self, taken: Flags) -> Ints:
        """The pairs of each topic, when these open pairs are taken."""
        return self.forced + np.bincount(self.topic[taken], minlength=len(self.forced))

    def copies(self, count: Ints) -> Ints:
        """The fewest machines that must host each topic."""
        return -(-count // self.per_copy)

    def least_aside(self, pair: Floats) -> float:
        """What subscribers who were set aside add to a total with these weights for a pair."""
        return 0.0

    def is_covered_by(self, taken: Flags) -> bool:
        covered = np.add.reduceat(self.weight * taken, self.start[:-1]) if len(taken) else self.need
        return bool(np.all(covered >= self.need * (1 - (not self.whole) * 1e-14)))

    def selection(self, taken: Flags) -> Flags:
        selected = self.is_forced.copy()
        selected[self.pair[taken]] = True
        return selected

    def settled(self, taken: Flags) -> "Choices":
        """The same instance with these pairs forced and nothing left to choose."""
        none = (self.start[:1], self.need[:0], self.topic[:0], self.weight[:0], self.pair[:0])
        return Choices(*none, self.whole, self.selection(taken), self.counts(taken), self.per_copy)


@dataclass(frozen=True)
class Classes:
    """Presolve's findings at a byte a pair: its `state`, and each subscriber's open `need`."""

    state: States
    need: Floats
    rate: Floats
    whole: bool

    def choices(self, instance: Mcss) -> Choices:
        workload, state = instance.workload, self.state
        opened = _collect(workload.start, workload.topic, self.rate, state, self.need)
        forced = self.count(instance, FORCED)
        return Choices(*opened, self.whole, state == FORCED, forced, pairs_per_copy(instance))

    def count(self, instance: Mcss, state: int) -> Ints:
        """For each topic, its pairs in that state."""
        topics = instance.workload.topic[self.state == state]
        return count_pairs(topics, len(self.rate))


def presolve(instance: Mcss) -> Choices:
    return classify(instance).choices(instance)


def unreduced(instance: Mcss) -> Choices:
    """The needs and rates as they are stated. Only what an LP must serve in full is forced."""
    workload, owner = instance.workload, instance.workload.subscriber_of_pairs()
    rate, servable = workload.rate[workload.topic], instance.servable[workload.topic]
    total = np.bincount(owner, rate, workload.subscribers)
    need = np.minimum(total, instance.tau) * (1 - BOUND_SHARE * instance.need_tolerance)
    forced = ((instance.tau == np.inf) | (need == total))[owner]
    if workload.required is not None:
        forced |= workload.required[workload.topic]
    forced &= servable
    need -= np.bincount(owner, rate * forced, len(need))
    pair = np.flatnonzero(servable & ~forced & (need > 0)[owner])
    subscribers, sizes = np.unique(owner[pair], return_counts=True)
    opened = (offsets(sizes), need[subscribers], workload.topic[pair], rate[pair], pair)
    count = np.bincount(workload.topic[forced], minlength=workload.topics)
    return Choices(*opened, False, forced, count, pairs_per_copy(instance))


def classify(instance: Mcss) -> Classes:
    workload = instance.workload
    unit = common_unit(workload.rate)
    rate = workload.rate if unit is None else np.rint(workload.rate / unit)
    facts = np.column_stack([np.where(instance.servable, rate, -rate), *_footprints(instance)])
    tau, keep = instance.tau / (unit or 1.0), 1 - BOUND_SHARE * instance.need_tolerance
    state, need = _classify(
        workload.start, workload.topic, facts, workload.must_serve, tau, keep, unit is not None
    )
    return Classes(state, need, rate, unit is not None)


def pairs_per_copy(instance: Mcss) -> Ints:
    """⌊(capacity − host load) / pair load⌋ at the tightest limit, from 1 up to the audience."""
    limits = instance.limits
    fitting = np.full(limits.pair_load.shape, np.inf)
    with np.errstate(over="ignore"):
        room = limits.ceiling - limits.host_load
        np.divide(room, limits.pair_load, out=fitting, where=limits.pair_load > 0)
    return np.maximum(np.minimum(fitting.min(axis=1), instance.workload.audience), 1).astype(
        np.int64
    )


def _footprints(instance: Mcss) -> tuple[Floats, Floats]:
    """For each topic, a copy with a pair at its largest and a pair at its smallest.

    Each limit and the price are measures, scaled by their total so that they can be compared.
    """
    limits, prices = instance.limits, instance.prices
    measures = [
        *zip(limits.host_load.T, limits.pair_load.T, strict=True),
        (prices.host, prices.pair),
    ]
    largest, smallest = np.zeros(len(prices.pair)), np.full(len(prices.pair), np.inf)
    for host, pair in measures:
        total = host.sum() + pair.sum()
        if total > 0:
            np.maximum(largest, (host + pair) / total, out=largest)
            np.minimum(smallest, pair / total, out=smallest)
    return largest, smallest


@njit(cache=True, parallel=True)
def _classify(
    start: Ints,
    topic: Indices,
    facts: Floats,
    required: Flags,
    taus: Floats,
    keep: float,
    whole: bool,
) -> tuple[States, Floats]:
    """The state of each pair, and what each subscriber needs beyond its forced pairs.

    A row of `facts` has a topic's rate (negative if it cannot be served) and its two footprints.
    """
    state, need = np.empty(len(topic), np.int8), np.empty(len(start) - 1)
    for block in prange((len(need) + _BLOCK - 1) // _BLOCK):
        first, last = block * _BLOCK, min((block + 1) * _BLOCK, len(need))
        own = taus[first:] if len(taus) > 1 else taus
        _classify_block(
            start[first : last + 1], topic, facts, required, own, keep, whole, state, need[first:]
        )
    return state, need


@njit(cache=True)
def _classify_block(
    start: Ints,
    topic: Indices,
    facts: Floats,
    required: Flags,
    taus: Floats,
    keep: float,
    whole: bool,
    state: States,
    need: Floats,
) -> None:
    own, states = np.empty((start[-1] - start[0], 3)), state[start[0] : start[-1]]
    for i in range(len(own)):
        prefetch(facts, 3 * np.int64(topic[min(start[0] + i + AHEAD, len(topic) - 1)]) + 1)
        for fact in range(3):
            own[i, fact] = facts[topic[start[0] + i], fact]
    for subscriber in range(len(start) - 1):
        low, high = start[subscriber] - start[0], start[subscriber + 1] - start[0]
        total, tau = 0.0, entry(taus, subscriber)
        for i in range(low, high):
            total += abs(own[i, 0])
            states[i] = UNUSED if own[i, 0] <= 0 else FORCED if tau == np.inf else OPEN
        left = 0.0 if tau == np.inf else min(tau, total) * keep
        left = np.ceil(left) if whole else left
        for i in range(low, high if len(required) else low):
            if states[i] == OPEN and required[topic[start[0] + i]]:
                states[i], left = FORCED, left - own[i, 0]
        left = _force(own, states, low, high, left)
        if left > 0 and _drop_dominated(own, states, low, high, left):
            left = _force(own, states, low, high, left)
        need[subscriber] = left


@njit(cache=True, inline="always")
def _force(own: Floats, states: States, low: int, high: int, need: float) -> float:
    """Force the open pairs that the others cannot replace, and return the need that is left."""
    available, largest, top = 0.0, 0.0, -1
    for i in range(low, high):
        if own[i, 0] * (states[i] == OPEN) > largest:
            largest, top = own[i, 0], i
    for i in range(low, high):  # summed without the largest, which could swallow the others
        available += own[i, 0] * ((states[i] == OPEN) & (i != top))
    if available >= need > 0:
        return need
    left = need
    for i in range(low, high):
        others = available if i == top else available + (largest - own[i, 0])
        if states[i] == OPEN and others < need:
            states[i] = FORCED
            left -= own[i, 0]
    for i in range(low, high):
        if left <= 0 and states[i] == OPEN:
            states[i] = UNUSED
    return left


@njit(cache=True, inline="always")
def _drop_dominated(own: Floats, states: States, low: int, high: int, need: float) -> bool:
    """The dominating set is one topic that suffices, or the first small ones that together do."""
    single, several, missing = np.inf, 0.0, need
    for i in range(low, high):
        suffices = (states[i] == OPEN) & (own[i, 0] >= need)
        single = min(single, own[i, 1] if suffices else np.inf)
        if missing > 0 and states[i] == OPEN and not suffices:
            several, missing = several + own[i, 1], missing - own[i, 0]
    footprint = min(single, several if missing <= 0 else np.inf) * (1 + 1e-12)
    dropped = False
    for i in range(low, high):
        drop = (states[i] == OPEN) & (footprint < own[i, 2]) & (own[i, 2] < np.inf)
        states[i], dropped = UNUSED if drop else states[i], dropped | drop
    return dropped


@njit(cache=True)
def _collect(
    start: Ints, topic: Indices, rate: Floats, state: States, need: Floats
) -> tuple[Ints, Floats, Indices, Floats, Ints]:
    """The open pairs in CSR form."""
    opened = 0
    for p in range(len(topic)):
        opened += state[p] == OPEN
    pair, weight = np.empty(opened, np.int64), np.empty(opened)
    topics = np.empty(opened, np.int32)
    first, needs = np.zeros(len(need) + 1, np.int64), np.empty(len(need))
    subscribers, pairs = 0, 0
    for v in range(len(need)):
        if need[v] <= 0:
            continue
        for p in range(start[v], start[v + 1]):
            if state[p] == OPEN:
                pair[pairs], topics[pairs], weight[pairs] = (
                    p,
                    topic[p],
                    min(rate[topic[p]], need[v]),
                )
                pairs += 1
        if pairs > first[subscribers]:
            needs[subscribers], first[subscribers + 1] = need[v], pairs
            subscribers += 1
    first, needs = first[: subscribers + 1].copy(), needs[:subscribers].copy()
    return first, needs, topics, weight, pair
