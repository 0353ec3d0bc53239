"""The greedy algorithms of Setty et al.: select the topic of the best score that fits, and repeat.

Each topic has an upper bound on its score. The topic of the highest is scored afresh, and is
selected if the bound was exact. In F-B3M scores only fall, so that is the usual lazy greedy. In B3M
a score also rises, when a subscriber comes closer to its need: those rises are added at once.

Only a band of the highest bounds is kept in a heap. Scoring a whole band in one go lets the
processor overlap its reads, and leaves the band's subscribers in the cache.
"""

from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...core.deadline import Deadline
from ...core.kernels import prefetch
from ...formulations.b3m.coverage import Coverage, Followers, gain_of, worth_of

Heap = list[tuple[float, int]]
"""Of (−bound, topic), so that a tie goes to the earlier row. An entry may be out of date."""

_BANDS, _SAMPLE, _NARROWEST = 100, 4000, 64
_SLICE = 5_000_000
_TINY = 1e-290
_ABOVE = 1 + 1e-10
"""Keeps a score that is built up from rises above the same score summed afresh."""


@dataclass(frozen=True)
class Run:
    """The topics in the order selected, and the cost and objective of each prefix, from none."""

    order: Ints
    spent: Floats
    value: Floats
    finished: bool

    def selection(self, topics: int) -> Flags:
        selected = np.zeros(topics, np.bool_)
        selected[self.order] = True
        return selected


class _State(NamedTuple):
    """A score is a gain over the `divisor`. A topic whose `bound` is 0 is out of the running."""

    missing: Floats
    divisor: Floats
    bound: Floats
    order: Ints
    gained: Floats
    scored_at: Ints


def greedy(
    coverage: Coverage,
    followers: Followers,
    deadline: Deadline,
    *,
    per_cost: bool = True,
    eager: bool = False,
) -> Run:
    """Score by gain for cost (type R) or by gain alone (type G). Cut short, it gives a prefix.

    An `eager` run scores every neighbour of a selected topic afresh. It selects the same topics.
    """
    count = coverage.topics
    state = _State(
        missing=coverage.need.copy(),
        divisor=np.maximum(coverage.cost, _TINY) if per_cost else np.ones(count),
        bound=np.full(count, np.inf),
        order=np.empty(count, np.int64),
        gained=np.empty(count),
        scored_at=np.full(count if eager else 0, -1),
    )
    _score_band(coverage, followers, state, np.arange(count), 0.0)
    selected, spent = 0, 0.0
    while len(band := np.flatnonzero(state.bound >= (floor := _band_floor(state.bound)))):
        if selected and deadline.expired:
            break
        _score_band(coverage, followers, state, band, spent)
        selected, spent = _advance(coverage, followers, state, band, floor, selected, spent, eager)
    order = state.order[:selected]
    nothing = coverage.offset + coverage.worth[coverage.need <= 0].sum()
    return Run(
        order,
        np.cumsum(np.r_[0.0, coverage.cost[order]]),
        np.cumsum(np.r_[nothing, state.gained[:selected]]),
        finished=len(band) == 0,
    )


def satisfaction_curve(runs: list[Run], budget: float, points: int = 100) -> Floats:
    """Rows of (cost, objective): the best prefix of any run within each equal step of a budget."""
    spent, value = np.zeros(points + 1), np.full(points + 1, -np.inf)
    for run in runs:
        last = np.searchsorted(run.spent, np.linspace(0, budget, points + 1), "right") - 1
        better = run.value[last] > value
        spent[better], value[better] = run.spent[last[better]], run.value[last[better]]
    return np.unique(np.column_stack([spent, value]), axis=0)


def _band_floor(bound: Floats) -> float:
    """A positive value that about a hundredth of the bounds reach."""
    stride = len(bound) // _SAMPLE + 1
    sample, above = bound[::stride], max(len(bound) // _BANDS, _NARROWEST) // stride
    return max(float(np.partition(sample, -above)[-above]) if len(sample) > above else 0, _TINY)


@njit(cache=True, inline="always")
def _promise(rate: float, missing: float) -> float:
    """Algorithm 1: the part of what a subscriber is missing that a topic supplies."""
    return min(1.0, rate / missing) if missing > 0 else 0.0


@njit(cache=True, inline="always")
def _score(coverage: Coverage, followers: Followers, state: _State, topic: int) -> float:
    rate, total = coverage.rate[topic], coverage.profit[topic]
    for place in range(followers.start[topic], followers.start[topic + 1]):
        v = int(followers.subscriber[place])
        if coverage.fractional:
            total += gain_of(rate, state.missing[v], coverage.worth[v], True)
        else:
            total += worth_of(coverage, v) * _promise(rate, state.missing[v])
    return total / state.divisor[topic]


@njit(cache=True)
def _score_band(
    coverage: Coverage, followers: Followers, state: _State, band: Ints, spent: float
) -> None:
    for i, topic in enumerate(band):
        far, near = band[min(i + 8, len(band) - 1)], band[min(i + 3, len(band) - 1)]
        prefetch(followers.subscriber, followers.start[far])
        for place in range(followers.start[near], followers.start[near + 1]):
            prefetch(state.missing, followers.subscriber[place])
            if coverage.weighted:
                prefetch(coverage.worth, followers.subscriber[place])
        fits = spent + coverage.cost[topic] <= coverage.budget
        state.bound[topic] = _score(coverage, followers, state, topic) if fits else 0.0


@njit(cache=True)
def _advance(
    coverage: Coverage,
    followers: Followers,
    state: _State,
    band: Ints,
    floor: float,
    selected: int,
    spent: float,
    eager: bool,
) -> tuple[int, float]:
    """Select until no bound reaches the floor, or for a slice of work. Returns count and cost."""
    bound, cost, work = state.bound, coverage.cost, _SLICE + len(coverage.topic)
    heap = [(-float(bound[topic]), int(topic)) for topic in band if bound[topic] >= floor]
    heapify(heap)
    while heap and work > 0:
        key, topic = heappop(heap)
        if -key != bound[topic]:
            continue
        fits = spent + cost[topic] <= coverage.budget
        bound[topic] = _score(coverage, followers, state, topic) if fits else 0.0
        work -= followers.start[topic + 1] - followers.start[topic]
        if bound[topic] < -key:
            if bound[topic] >= floor:
                heappush(heap, (-bound[topic], topic))
            continue
        bound[topic], state.order[selected], spent = 0.0, topic, spent + cost[topic]
        state.gained[selected] = _deliver(coverage, followers, state, topic)
        selected += 1
        if not coverage.fractional:
            work -= _raise_neighbours(coverage, followers, state, topic, heap, floor)
        elif eager:
            work -= _score_neighbours(coverage, followers, state, topic, heap, floor)
    return selected, spent


@njit(cache=True, inline="always")
def _deliver(coverage: Coverage, followers: Followers, state: _State, topic: int) -> float:
    """Serve a topic to its subscribers, and return the gain."""
    rate, gain = coverage.rate[topic], coverage.profit[topic]
    for place in range(followers.start[topic], followers.start[topic + 1]):
        v = int(followers.subscriber[place])
        gain += gain_of(rate, state.missing[v], worth_of(coverage, v), coverage.fractional)
        state.missing[v] -= rate
        prefetch(coverage.start, v if state.missing[v] > 0 else 0)
    return gain


@njit(cache=True, inline="always")
def _raise_neighbours(
    coverage: Coverage, followers: Followers, state: _State, topic: int, heap: Heap, floor: float
) -> int:
    """Add the rises that serving a topic has brought about. Returns the steps taken."""
    _fetch_neighbours(coverage, followers, state, topic)
    bound, steps = state.bound, 0
    for place in range(followers.start[topic], followers.start[topic + 1]):
        v = int(followers.subscriber[place])
        after = state.missing[v]
        if after <= 0:
            continue
        before, worth = after + coverage.rate[topic], worth_of(coverage, v)
        steps += coverage.start[v + 1] - coverage.start[v]
        for pair in range(coverage.start[v], coverage.start[v + 1]):
            other = int(np.int64(coverage.topic[pair]))
            rate, divisor = coverage.rate[other], state.divisor[other]
            if (rate < before * _ABOVE) & (bound[other] > 0):
                rise = worth * (min(1.0, rate / after) - min(1.0, rate / before))
                bound[other] = (bound[other] + rise / divisor) * _ABOVE
                if bound[other] >= floor:
                    heappush(heap, (-bound[other], other))
    return steps


@njit(cache=True, inline="always")
def _fetch_neighbours(coverage: Coverage, followers: Followers, state: _State, topic: int) -> None:
    """Ask for all the rows of one level of indirection at once, instead of waiting for each."""
    for place in range(followers.start[topic], followers.start[topic + 1]):
        v = int(followers.subscriber[place])
        prefetch(coverage.topic, coverage.start[v if state.missing[v] > 0 else 0])
    for place in range(followers.start[topic], followers.start[topic + 1]):
        v = int(followers.subscriber[place])
        if state.missing[v] > 0:
            for pair in range(coverage.start[v], coverage.start[v + 1]):
                prefetch(state.bound, coverage.topic[pair])
                prefetch(coverage.rate, coverage.topic[pair])
                prefetch(state.divisor, coverage.topic[pair])


@njit(cache=True)
def _score_neighbours(
    coverage: Coverage, followers: Followers, state: _State, topic: int, heap: Heap, floor: float
) -> int:
    """Score each open topic that shares a subscriber with this one, once. Returns the steps."""
    bound, steps = state.bound, 0
    for place in range(followers.start[topic], followers.start[topic + 1]):
        v = int(followers.subscriber[place])
        for pair in range(coverage.start[v], coverage.start[v + 1]):
            other, steps = int(np.int64(coverage.topic[pair])), steps + 1
            if state.scored_at[other] != topic and bound[other] > 0:
                state.scored_at[other], earlier = topic, bound[other]
                bound[other] = _score(coverage, followers, state, other)
                steps += followers.start[other + 1] - followers.start[other]
                if floor <= bound[other] != earlier:
                    heappush(heap, (-bound[other], other))
    return steps
