"""The form in which the solvers see B3M and F-B3M, and what is left of it once topics are fixed."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Indices, Ints, offsets
from ...core.numbers import BOUND_SHARE, PLAN_SHARE, common_unit
from ...problems.b3m.instance import B3m


class Coverage(NamedTuple):
    """Maximise `offset` + the selected topics' `profit` + the subscribers' values, in `budget`.

    Subscriber v follows ``topic[start[v]:start[v + 1]]``. Its value is ``worth[v]`` once their
    rates add up to ``need[v]``, or, if `fractional`, that for each unit of rate up to the need.

    Attributes
    ----------
    weighted
        False only if each worth is 1, which spares a kernel the reading of it.
    whole
        Whether rates and needs are whole numbers.
    origin, taken
        Each topic's number in the instance, and the instance's topics that are fixed as selected.
    """

    start: Ints
    topic: Indices
    need: Floats
    worth: Floats
    rate: Floats
    cost: Floats
    profit: Floats
    budget: float
    offset: float
    fractional: bool
    weighted: bool
    whole: bool
    origin: Ints
    taken: Flags

    @property
    def topics(self) -> int:
        return len(self.cost)

    @property
    def subscribers(self) -> int:
        return len(self.need)

    @property
    def size(self) -> int:
        """The steps of one pass over it."""
        return len(self.topic) + len(self.cost)

    def owner(self) -> Ints:
        """The subscriber of each pair."""
        return np.repeat(np.arange(self.subscribers), np.diff(self.start))

    def received(self, selected: Flags) -> Floats:
        return sum_by_subscriber(self.start, self.topic, self.rate * selected)

    def value(self, selected: Flags) -> float:
        gets = self.received(selected)
        values = self.worth * (
            np.minimum(gets, self.need) if self.fractional else gets >= self.need
        )
        return self.offset + float(self.profit[selected].sum() + values.sum())

    def full_values(self) -> Floats:
        """Each subscriber's value when it is satisfied."""
        return self.worth * self.need if self.fractional else self.worth

    def lift(self, selected: Flags) -> Flags:
        """The instance's plan for a selection of these topics."""
        plan = self.taken.copy()
        plan[self.origin[selected]] = True
        return plan


class Followers(NamedTuple):
    """Topic t is followed by ``subscriber[start[t]:start[t + 1]]``, in ascending order."""

    start: Ints
    subscriber: Indices


def as_stated(instance: B3m) -> Coverage:
    """The instance in its own amounts, for heuristics: whatever fits here passes the checker."""
    return _coverage(instance, PLAN_SHARE, None)


def relaxed(instance: B3m) -> Coverage:
    """The instance in whole units if it has any, for bounds: it has every plan that is valid."""
    rate, tau = instance.workload.rate, instance.tau
    amounts = (
        np.append(rate, tau[tau < instance.workload.full_cost]) if instance.fractional else rate
    )
    return _coverage(instance, BOUND_SHARE, common_unit(amounts))


def _coverage(instance: B3m, share: float, unit: float | None) -> Coverage:
    workload = instance.workload
    rate = workload.rate if unit is None else np.rint(workload.rate / unit)
    need = sum_by_subscriber(workload.start, workload.topic, rate)
    np.minimum(need, instance.tau / (unit or 1.0), out=need)
    if not instance.fractional:
        need *= 1 - share * instance.need_tolerance
    if unit is not None:
        (np.rint if instance.fractional else np.ceil)(need, out=need)
    worth, offset = np.full(len(need), workload.traits.weight), 0.0
    if instance.fractional:
        offset = float(worth[need == 0].sum())
        worth = np.divide(worth, need, out=np.zeros(len(need)), where=need > 0)
    return Coverage(
        start=workload.start,
        topic=workload.topic,
        need=need,
        worth=worth,
        rate=rate,
        cost=instance.cost,
        profit=np.zeros(workload.topics),
        budget=instance.budget * (1 + share * instance.cost_tolerance),
        offset=offset,
        fractional=instance.fractional,
        weighted=instance.fractional or workload.traits.weighted,
        whole=unit is not None,
        origin=np.arange(workload.topics),
        taken=np.zeros(workload.topics, np.bool_),
    )


def restrict(coverage: Coverage, take: Flags, keep: Flags) -> Coverage:
    """Fix the topics in `take` as selected, leave those in `keep` open, and drop the rest.

    A subscriber leaves once its value is certain, or is a sum of one term for each open topic:
    the terms become profits. Topics that can no longer gain anything leave too.
    """
    keep = keep & ~take
    rates = np.column_stack([coverage.rate * take, coverage.rate * keep])
    start, topic, need, worth, profit, certain = _restrict(coverage, rates)
    keep &= (profit > 0) | (np.bincount(topic, minlength=len(keep)) > 0)
    topic = (np.cumsum(keep, dtype=np.int32) - 1)[topic]
    fixed = fix_topics(coverage, take, keep, profit[keep], float(certain.sum()))
    return fixed._replace(start=start, topic=topic, need=need, worth=worth)


def fix_topics(
    coverage: Coverage, take: Flags, keep: Flags, profit: Floats, certain: float
) -> Coverage:
    """The topics' side of `restrict`, given the open ones' `profit` and the `certain` value."""
    return coverage._replace(
        rate=coverage.rate[keep],
        cost=coverage.cost[keep],
        profit=profit,
        budget=coverage.budget - float(coverage.cost[take].sum()),
        offset=coverage.offset + float(certain + coverage.profit[take].sum()),
        origin=coverage.origin[keep],
        taken=coverage.lift(take),
    )


def followers_of(coverage: Coverage, audience: Ints | None = None) -> Followers:
    return transposed(coverage.start, coverage.topic, coverage.topics, audience)


def transposed(start: Ints, topic: Indices, topics: int, audience: Ints | None = None) -> Followers:
    audience = np.bincount(topic, minlength=topics) if audience is None else audience
    followers = Followers(offsets(audience), np.empty(len(topic), np.int32))
    _transpose(start, topic, followers.start.copy(), followers.subscriber)
    return followers


@njit(cache=True, inline="always")
def gain_of(rate: float, missing: float, worth: float, fractional: bool) -> float:
    """What one more topic is worth to a subscriber who is `missing` so much of its need."""
    if fractional:
        return worth * min(rate, max(missing, 0.0))
    return worth * ((missing > 0) & (missing <= rate))


@njit(cache=True, inline="always")
def worth_of(coverage: Coverage, subscriber: int) -> float:
    return coverage.worth[subscriber] if coverage.weighted else 1.0


@njit(cache=True)
def sum_by_subscriber(start: Ints, topic: Indices, amount: Floats) -> Floats:
    sums = np.empty(len(start) - 1)
    for subscriber in range(len(sums)):
        total = 0.0
        for pair in range(start[subscriber], start[subscriber + 1]):
            total += amount[topic[pair]]
        sums[subscriber] = total
    return sums


@njit(cache=True)
def _transpose(start: Ints, topic: Indices, place: Ints, subscriber: Indices) -> None:
    for owner in range(len(start) - 1):
        for pair in range(start[owner], start[owner + 1]):
            subscriber[place[topic[pair]]] = owner
            place[topic[pair]] += 1


@njit(cache=True)
def _restrict(
    coverage: Coverage, rates: Floats
) -> tuple[Ints, Indices, Floats, Floats, Floats, Floats]:
    """The subscribers that stay, the new profits, and the value that each subscriber is sure of.

    A row of `rates` has a topic's rate if it is taken, and its rate if it is open.
    """
    start, topic, fractional = coverage.start, coverage.topic, coverage.fractional
    count, profit = len(coverage.need), coverage.profit.copy()
    first, topics = np.zeros(count + 1, np.int64), np.empty(len(topic) + 1, np.int32)
    needs, worths, certain = np.empty(count), np.empty(count), np.empty(count)
    kept = 0
    for v in range(count):
        gets, largest, others, end = 0.0, 0.0, 0.0, first[kept]
        for pair in range(start[v], start[v + 1]):
            rate = rates[topic[pair], 1]
            gets += rates[topic[pair], 0]
            others, largest = others + min(rate, largest), max(rate, largest)
            topics[end] = topic[pair]
            end += rate > 0
        missing, worth = coverage.need[v] - gets, coverage.worth[v]
        certain[v] = worth * (min(gets, coverage.need[v]) if fractional else missing <= 0)
        if missing <= 0 or worth == 0 or (not fractional and others + largest < missing):
            continue
        additive = others + min(largest, missing) <= missing * (1 + 1e-14)
        if additive if fractional else others < missing <= largest:
            for t in topics[first[kept] : end]:
                profit[t] += gain_of(rates[t, 1], missing, worth, fractional)
        else:
            needs[kept], worths[kept], first[kept + 1] = missing, worth, end
            kept += 1
    first, topics = first[: kept + 1].copy(), topics[: first[kept]]
    return first, topics, needs[:kept].copy(), worths[:kept].copy(), profit, certain
