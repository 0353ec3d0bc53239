"""The kernels against a plain reading of Algorithms 1 to 3 of Lambert and Sakellariou."""

from collections import Counter
from fractions import Fraction
from functools import cache

import pytest

import pubsubopt
from support.tiny import random_maxdatarcvd


def read(instance):
    rate = [Fraction(str(rate)) for rate in instance.workload.rate]
    left = {p: int(n) for p, n in enumerate(instance.workload.audience) if n and rate[p]}
    return rate, left, [Fraction(str(capacity)) for capacity in instance.capacity]


def gs(rate, left, free):
    plan = Counter()
    while left:
        p = max(sorted(left), key=left.get)
        m = free.index(max(free))
        if free[m] < 2 * rate[p]:
            del left[p]
            continue
        free[m] -= rate[p]
        while free[m] >= rate[p] and left[p]:
            plan[p, m] += 1
            left[p] -= 1
            free[m] -= rate[p]
        if not left[p]:
            del left[p]
    return plan


def greedy_mkp(items, free):
    """Items are {publisher: (profit, weight)}."""
    waiting = sorted(items, key=lambda p: (-items[p][0] / items[p][1], p))
    bins = [[] for _ in free]
    for m in sorted(range(len(free)), key=lambda m: -free[m]):
        room = free[m]
        for p in list(waiting):
            if items[p][1] <= room:
                room -= items[p][1]
                bins[m].append(p)
                waiting.remove(p)
    return bins


@cache
def knapsack(sizes, room):
    """The fullest (total, counts), and of those the one with most of the earliest sizes."""
    if not sizes:
        return 0, ()
    (size, most), options = sizes[0], []
    for count in range(min(most, room // size) + 1):
        total, counts = knapsack(sizes[1:], room - count * size)
        options.append((total + count * size, (count, *counts)))
    return max(options)


def mkpbs(rate, left, free):
    plan, hosted = Counter(), [[] for _ in free]

    def serve(p, m, count):
        if count and p not in hosted[m]:
            hosted[m].append(p)
            free[m] -= rate[p]
        plan[p, m] += count
        left[p] -= count
        free[m] -= count * rate[p]

    whole = {p: (n * rate[p], (n + 1) * rate[p]) for p, n in left.items()}
    for m, publishers in enumerate(greedy_mkp(whole, free)):
        for p in publishers:
            serve(p, m, left[p])
    while any(
        bins := greedy_mkp({p: (n * rate[p], 2 * rate[p]) for p, n in left.items() if n}, free)
    ):
        for m, publishers in enumerate(bins):
            room = free[m] - sum(rate[p] for p in publishers)
            _, counts = knapsack(tuple((rate[p], left[p]) for p in publishers), room)
            for p, count in zip(publishers, counts, strict=True):
                serve(p, m, count)
        for m in range(len(free)):
            for p in hosted[m]:
                if left[p] and rate[p] <= free[m]:
                    serve(p, m, 1)
    return +plan


def counts_of(instance, result):
    table = result.tables()["assignments"].to_pydict()
    topics, machines = instance.workload.topic_ids.to_pylist(), instance.machine_ids.to_pylist()
    placed = zip(table["topic"], table["machine"], strict=True)
    return Counter((topics.index(topic), machines.index(machine)) for topic, machine in placed)


@pytest.mark.parametrize("reading", [gs, mkpbs])
@pytest.mark.parametrize("kind", ["whole", "decimal"])
def test_random_instances(reading, kind):
    for seed in range(60):
        instance = random_maxdatarcvd(seed, kind, topics=9, subscribers=15, pairs=60, machines=6)
        result = pubsubopt.solve(instance, reading.__name__)
        assert counts_of(instance, result) == reading(*read(instance))


@pytest.mark.parametrize("reading", [gs, mkpbs])
@pytest.mark.parametrize("rates", ["homogeneous", "low", "high"])
def test_the_papers_instances(reading, rates):
    instance = pubsubopt.generate("lambert", rates=rates, machines=12, capacity=205, seed=1)
    result = pubsubopt.solve(instance, reading.__name__)
    assert counts_of(instance, result) == reading(*read(instance))


def test_mkpbs_returns_what_it_has_at_the_timeout():
    result = pubsubopt.solve(pubsubopt.generate("lambert"), "mkpbs", timeout=0)
    assert (result.status, result.stopped) == ("feasible", "timeout")
    assert result.objective > 0
