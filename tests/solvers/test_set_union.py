"""Subscribers who need several topics at once: the search over sets, and the spectral bound."""

import math
from itertools import product

import numpy as np
import pytest

import pubsubopt
from pubsubopt.bounds.b3m.spectral import bound_for, spectral_bound
from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.b3m.coverage import relaxed
from pubsubopt.formulations.b3m.presolve import presolve
from pubsubopt.heuristics.b3m import swaps
from pubsubopt.heuristics.b3m.sets import subscriber_sets, topic_sets


def small(seed, tau):
    sizes = {"topics": 12, "subscribers": 14, "per_subscriber": 4, "seed": seed}
    instance = pubsubopt.generate(
        "set-union", **sizes, tau=tau, budget=f"{(8, 12, 16, 25, 45, 65)[seed % 6]}%"
    )
    coverage = presolve(relaxed(instance))
    plans = np.array(list(product([False, True], repeat=coverage.topics)), np.bool_)
    return coverage, max(map(coverage.value, plans[plans @ coverage.cost <= coverage.budget]))


@pytest.mark.parametrize("tau", [1, "all"])
def test_a_walk_finds_the_optimum_and_knows_its_value(tau):
    for seed in range(12):
        (coverage, best), rng = small(seed, tau), np.random.default_rng(seed)
        if not coverage.subscribers:
            continue
        sets = subscriber_sets(coverage, np.zeros(coverage.topics, np.bool_), rng)
        if tau == 1:
            sets = topic_sets(coverage)
        chosen, value, _ = swaps.walk(sets, np.zeros(len(sets.value), np.bool_), rng)
        selected = sets.selection(coverage, chosen)
        assert coverage.cost[selected].sum() <= coverage.budget
        assert coverage.value(selected) == coverage.offset + value == best


@pytest.mark.parametrize("tau", [2, 3, "all"])
def test_the_spectral_bound_holds_for_any_masses(tau):
    finite = 0
    for seed in range(12):
        (coverage, best), rng = small(seed, tau), np.random.default_rng(seed)
        if coverage.subscribers:
            masses = rng.lognormal(0, 0.5, (5, len(coverage.topic)))
            bounds = [
                spectral_bound(coverage),
                *(bound_for(coverage, own) for own in masses),
            ]
            assert min(bounds) >= best
            finite += min(bounds) < math.inf
    assert finite >= 4


def test_the_spectral_bound_beats_the_lp_on_a_set_union_knapsack():
    """The LP satisfies three quarters of everyone."""
    coverage = presolve(relaxed(pubsubopt.generate("set-union")))
    assert spectral_bound(coverage) < 0.5 * coverage.worth.sum()


def test_a_timeout_is_used_while_the_gap_is_wide():
    instance = pubsubopt.generate("set-union", topics=100, subscribers=100, per_subscriber=10)
    result = pubsubopt.solve(instance, timeout=2)
    assert result.stopped == "timeout"
    assert result.objective > 1.05 * pubsubopt.solve(instance, "greedy").objective


@pytest.mark.parametrize("tau", [1, 2])
def test_a_chain_works_on_a_part_of_a_large_instance(tau):
    sizes = {"topics": 4000, "subscribers": 4000, "per_subscriber": 3}
    coverage = presolve(relaxed(pubsubopt.generate("quorum", **sizes, tau=tau, budget="5%")))
    plan = np.cumsum(coverage.cost) <= coverage.budget
    found = swaps.Chain(coverage, 2, np.random.default_rng(0)).advance(plan, 1e7, Deadline())
    assert coverage.cost[found].sum() <= coverage.budget
    assert coverage.value(found) > coverage.value(plan)
