"""The sweep against every subset, and the bound and presolve against brute force."""

import random
from itertools import product

import numpy as np
import pytest

import pubsubopt
from pubsubopt.bounds.b3m.lagrangian import Lagrangian
from pubsubopt.bounds.b3m.sweep import SubscriberChoice, buy, shift_shares
from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.b3m.coverage import relaxed, restrict
from pubsubopt.formulations.b3m.presolve import presolve, settle
from support.brute_force import affordable_selections, optimum, satisfaction
from support.tiny import RATE_KINDS, draw_rate, random_instance, tables

pytestmark = pytest.mark.parametrize("problem", ["b3m", "fb3m"])


def subsets(count):
    return np.array(list(product([False, True], repeat=count)), np.bool_).reshape(2**count, count)


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_a_subscriber_buys_the_best_of_all_subsets(problem, kind):
    """Rates without a common unit can defeat the knapsack's search. The surplus then errs high."""
    inexact = 0
    for seed in range(150):
        rng = random.Random(seed)
        rates = {f"t{t}": draw_rate(rng, kind) or 1.0 for t in range(rng.randint(1, 11))}
        tau = sum(rng.sample(list(rates.values()), rng.randint(1, len(rates))))
        data = tables(rates, {"s": rates})
        coverage = relaxed(pubsubopt.from_tables(problem, **data, tau=tau, budget=0))
        rate, need = coverage.rate, coverage.need[0]
        price = np.array([rng.uniform(0, 1.2) for _ in rates]) * np.minimum(rate / need, 1)
        buyers = SubscriberChoice.of(coverage)
        buy(buyers, np.column_stack([rate, price]), 0, 1)
        choices = np.vstack([subsets(len(rate)), buyers.bought])
        gets = choices @ rate
        surplus = (
            np.minimum(gets / need, 1) if problem == "fb3m" else gets >= need
        ) - choices @ price
        assert buyers.surplus[0] >= surplus.max() - 1e-12
        inexact += buyers.surplus[0] > surplus[-1] + 1e-12
    assert inexact <= (7 if kind == "wide" else 0)


def test_topics_that_add_up_to_just_the_need_are_not_lost_to_rounding(problem):
    """Counts for an hour as rates for a second, in which no unit is found."""
    for seed in range(100):
        rng = random.Random(seed)
        counts, tau = np.array([rng.choice([2, 3, 5, 7]) for _ in range(8)]), rng.randint(8, 16)
        rates = {f"t{t}": count / 3600 for t, count in enumerate(counts)}
        data = tables(rates, {"s": rates})
        coverage = relaxed(pubsubopt.from_tables(problem, **data, tau=tau / 3600, budget=0))
        price = np.array([rng.uniform(0.3, 0.9) for _ in rates]) * counts / tau
        buyers = SubscriberChoice.of(coverage)
        buy(buyers, np.column_stack([coverage.rate, price]), 0, 1)
        gets = subsets(8) @ counts / tau
        surplus = (np.minimum(gets, 1) if problem == "fb3m" else gets >= 1) - subsets(8) @ price
        assert buyers.surplus[0] == pytest.approx(surplus.max(), abs=1e-12)


def test_a_million_equal_shares_add_up_to_no_more_than_the_price(problem):
    """All need both topics, and can have them. The bound is tight, so any overcharge shows."""
    count, rates = 1_000_000, {"a": 1, "b": 1}
    one = relaxed(pubsubopt.from_tables(problem, **tables(rates, {"s": rates}), budget=2))
    many = one._replace(
        start=2 * np.arange(count + 1),
        topic=np.tile(one.topic, count),
        need=np.tile(one.need, count),
        worth=np.tile(one.worth, count),
        cost=count * one.cost,
        budget=count * one.budget,
    )
    lagrangian = Lagrangian(many, 0.45, 0.45, 0.45)
    for growth in np.geomspace(3, 0.1, 8):
        assert lagrangian.sweep(growth, Deadline())
    assert count <= lagrangian.bound < count + 0.01


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_the_bound_holds_at_any_price(problem, kind):
    for seed in range(40):
        instance = random_instance(problem, seed, kind)
        best, coverage = optimum(instance), presolve(relaxed(instance))
        for price in np.array([0.3, 3, 10]) / max(instance.budget, 1e-9):
            prices = (price / 1.3, price * 1.3)
            lagrangian = Lagrangian(settle(coverage, *prices, Deadline()), price, *prices)
            for growth in np.geomspace(3, 0.1, 12):
                assert lagrangian.sweep(growth, Deadline())
            assert lagrangian.bound >= best


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_restricting_changes_no_objective(problem, kind):
    rng = np.random.default_rng(0)
    for seed in range(40):
        instance = random_instance(problem, seed, kind)
        coverage = relaxed(instance)
        for _ in range(2):
            coverage = restrict(coverage, *(rng.random((2, coverage.topics)) < [[0.2], [0.8]]))
            for selected in subsets(coverage.topics)[::3]:
                expected = satisfaction(instance, set(np.flatnonzero(coverage.lift(selected))))
                assert coverage.value(selected) == pytest.approx(expected, rel=1e-12)


def test_settling_with_a_margin_keeps_the_optimum(problem):
    fixed = 0
    for seed in range(60):
        instance = random_instance(problem, seed)
        best, coverage = optimum(instance), presolve(relaxed(instance))
        price = best / 2 / max(instance.budget, 1) + 0.01
        lagrangian = Lagrangian(coverage, price, price, price)
        lagrangian.sweep(1.0, Deadline())
        core = settle(coverage, price, price, Deadline(), lagrangian.bound - best)
        plans = [set(np.flatnonzero(core.lift(selected))) for selected in subsets(core.topics)]
        valid = [plan for plan in affordable_selections(instance) if plan in plans]
        assert max(satisfaction(instance, plan) for plan in valid) == pytest.approx(best)
        fixed += coverage.topics - core.topics
    assert fixed > 10


def test_partitions_add_up_to_the_whole_sweep(problem):
    coverage = presolve(relaxed(pubsubopt.generate("spotify", problem, scale=0.001, tau=276)))
    tariff = np.column_stack([coverage.rate, coverage.rate / 1000])

    def sweep(first, last):
        start = coverage.start[first : last + 1]
        part = coverage._replace(
            start=start - start[0],
            topic=coverage.topic[start[0] : start[-1]],
            need=coverage.need[first:last],
            worth=coverage.worth[first:last],
        )
        buyers = SubscriberChoice.of(part)
        buy(buyers, tariff, 0, last - first)
        sums = shift_shares(buyers, np.full(coverage.topics, 0.5), 1.0)
        return np.append(sums, buyers.surplus.sum())

    whole = sweep(0, coverage.subscribers)
    assert whole[-1] > 0
    assert sweep(0, 700) + sweep(700, coverage.subscribers) == pytest.approx(whole)


def test_a_subscriber_to_100_000_topics(problem):
    """Fractional rates and a large tau defeat the exact knapsack, but not the bound."""
    rng, ids = np.random.default_rng(0), np.arange(100_000)
    rate = rng.uniform(1, 100, len(ids))
    instance = pubsubopt.from_tables(
        problem,
        topics={"topic": ids, "rate": rate, "cost": rate * rng.uniform(1, 1.001, len(ids))},
        subscriptions={"subscriber": 0 * ids, "topic": ids},
        tau=1e6,
        budget=1.002e6,
    )
    lagrangian = Lagrangian(presolve(relaxed(instance)), 5e-7, 5e-7, 5e-7)
    assert lagrangian.sweep(1.0, Deadline())
    assert 1 <= lagrangian.bound <= 1.001
