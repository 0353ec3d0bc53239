"""Stage 1 of the paper: GreedySelectPairs (Algorithm 2) and RandomSelectPairs (Algorithm 6)."""

import numpy as np
from numba import njit, prange

from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.kernels import AHEAD, STRIDE, entry, flagged, prefetch
from ...core.numbers import PLAN_SHARE
from ...core.random import uniform_for
from ...problems.mcss.instance import Mcss

_BLOCK = 1024
_FEW, _SCANS = 24, 6


def greedy_selection(instance: Mcss) -> Flags:
    """GSP: the largest topic that fits what a subscriber still needs, else the smallest.

    The paper's ratio is 1 / (2 max(rate, remaining)), so all topics that fit tie. Equal rates go
    to the earlier row of the topics table.
    """
    return _select(*_arguments(instance), -1)


def random_selection(instance: Mcss, seed: int) -> Flags:
    """RSP: a subscriber's topics in the order of ``uniform_for(seed, subscriber, topic)``."""
    return _select(*_arguments(instance), seed)


def _arguments(instance: Mcss) -> tuple[Ints, Indices, Floats, Flags, Floats, float]:
    """The sign of a rate says if it can be served, as fetching is most of the work."""
    workload, slack = instance.workload, PLAN_SHARE * instance.need_tolerance
    signed_rate = np.where(instance.servable, workload.rate, -workload.rate)
    return workload.start, workload.topic, signed_rate, workload.must_serve, instance.tau, slack


@njit(cache=True)
def count_selected(topic: Indices, selected: Flags, topics: int) -> Ints:
    """The number of selected pairs of each topic."""
    count = np.zeros(topics, np.int32)
    for first in range(0, len(topic), STRIDE):
        for pair in flagged(selected, first):
            count[topic[pair]] += 1
    return count.astype(np.int64)


@njit(cache=True, parallel=True)
def _select(
    start: Ints,
    topic: Indices,
    signed_rate: Floats,
    required: Flags,
    taus: Floats,
    slack: float,
    seed: int,
) -> Flags:
    selected = np.empty(len(topic), np.bool_)
    for block in prange((len(start) + _BLOCK - 2) // _BLOCK):
        first, last = block * _BLOCK, min((block + 1) * _BLOCK, len(start) - 1)
        _select_block(start, topic, signed_rate, required, taus, slack, seed, first, last, selected)
    return selected


@njit(cache=True)
def _select_block(
    start: Ints,
    topic: Indices,
    signed_rate: Floats,
    required: Flags,
    taus: Floats,
    slack: float,
    seed: int,
    first: int,
    last: int,
    selected: Flags,
) -> None:
    """Select for subscribers `first` to `last`: required topics, then greedily if seed < 0."""
    base = start[first]
    rate, taken = np.empty(start[last] - base), selected[base : start[last]]
    for i in range(len(rate)):
        prefetch(signed_rate, topic[min(base + i + AHEAD, len(topic) - 1)])
        rate[i] = signed_rate[topic[base + i]]
        taken[i] = rate[i] > 0
    for subscriber in range(first, last):
        low, high = start[subscriber] - base, start[subscriber + 1] - base
        total, tau = 0.0, entry(taus, subscriber)
        for i in range(low, high):
            total += abs(rate[i])
        if total <= tau:
            continue
        for i in range(low, high):
            taken[i] = False
        need = tau
        for i in range(low, high if len(required) else low):
            if required[topic[base + i]] and rate[i] > 0:
                need, rate[i], taken[i] = need - rate[i], 0.0, True
        if seed < 0:
            _take_greedily(rate, taken, low, high, need, slack * tau)
        else:
            order = np.empty(high - low)
            for i in range(low, high):
                order[i - low] = uniform_for(seed, subscriber, int(topic[base + i]))
            _take_in_order(rate, taken, low + np.argsort(order), need, slack * tau)


@njit(cache=True, inline="always")
def _take_greedily(
    rate: Floats, taken: Flags, low: int, high: int, remaining: float, slack: float
) -> None:
    """A topic that is taken gets the rate 0."""
    scans = 0
    while remaining > slack:
        if scans == _SCANS and high - low > _FEW:
            remaining = _take_fitting(rate, taken, low, high, remaining, slack)
            if remaining <= slack:
                return
        best, largest, scans = -1, 0.0, scans + 1
        for i in range(low, high):
            fitting = rate[i] * (rate[i] <= remaining + slack)
            if fitting > largest:
                best, largest = i, fitting
        smallest = np.inf
        for i in range(low, high if best < 0 else low):
            if 0 < rate[i] < smallest:
                best, smallest = i, rate[i]
        if best < 0:
            return
        remaining -= rate[best]
        taken[best], rate[best] = True, 0.0


@njit(cache=True)
def _take_fitting(
    rate: Floats, taken: Flags, low: int, high: int, remaining: float, slack: float
) -> float:
    """The same picks by one sort: a topic that is too large now will not fit later either."""
    candidates, count = np.empty(high - low, np.int64), 0
    for i in range(low, high):
        if 0 < rate[i] <= remaining + slack:
            candidates[count] = i
            count += 1
    for i in candidates[np.argsort(-rate[candidates[:count]], kind="mergesort")]:
        if slack < remaining and rate[i] <= remaining + slack:
            remaining -= float(rate[i])
            taken[i], rate[i] = True, 0.0
    return remaining


@njit(cache=True)
def _take_in_order(rate: Floats, taken: Flags, order: Ints, remaining: float, slack: float) -> None:
    for i in order:
        if remaining > slack and rate[i] > 0:
            taken[i] = True
            remaining -= float(rate[i])
