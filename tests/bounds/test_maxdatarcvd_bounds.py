"""Each bound by itself: never below the optimum, and as tight as its idea allows."""

from itertools import product

import numpy as np
import pytest

import pubsubopt
from pubsubopt.bounds.maxdatarcvd import patterns
from pubsubopt.bounds.maxdatarcvd.merged import fractional_bound, merged_knapsack
from pubsubopt.bounds.maxdatarcvd.weights import WeightBound
from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.maxdatarcvd.arcflow import ArcFlowModel
from pubsubopt.formulations.maxdatarcvd.patterns import PatternModel, Prices
from pubsubopt.heuristics.maxdatarcvd.greedy import greedy_schedule
from pubsubopt.heuristics.maxdatarcvd.neighbourhoods import Fleet
from support.brute_force import optimum
from support.tiny import RATE_KINDS, random_maxdatarcvd


def merged_optimum(rate, count, rooms):
    def weight(rate, pairs):
        held = np.cumsum([0, *(max(room // rate - 1, 0) for room in sorted(rooms)[::-1])])
        return (pairs + np.searchsorted(held, pairs)) * rate if pairs <= held[-1] else np.inf

    choices = product(*(range(n + 1) for n in count))
    return max(rate @ pairs for pairs in choices if sum(map(weight, rate, pairs)) <= sum(rooms))


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_the_merged_knapsack(kind):
    for seed in range(100):
        instance = random_maxdatarcvd(seed, kind, topics=5, pairs=10)
        demand, topics = instance.demand, np.flatnonzero(instance.demand.count)
        knapsack = demand.rate[topics], demand.count[topics], demand.ceiling
        _, bound = merged_knapsack(*knapsack, demand.whole, 1000)
        assert optimum(instance) <= bound * demand.unit * (1 + 1e-14)
        assert bound == pytest.approx(merged_optimum(*knapsack), abs=2e-8 * demand.ceiling.sum())
        assert bound <= fractional_bound(demand) * (1 + 1e-12)


def test_any_prices_of_weights_bound_the_optimum_and_keep_its_arcs(backend):
    rng, ruled_out = np.random.default_rng(0), 0
    for seed in range(12):
        instance = random_maxdatarcvd(seed, topics=5, pairs=10)
        if not instance.demand.count.any():
            continue
        flow, best = ArcFlowModel(instance.demand), optimum(instance) / instance.demand.unit
        everything, weights = np.ones(flow.model.columns, bool), flow.packing.weights
        used = backend.solve(flow.model, Deadline(60)).values > 0
        lp = backend.solve(flow.relaxed(everything), Deadline(60))
        lagrangian, wild = WeightBound(flow), weights * rng.uniform(-0.1, 1, len(weights))
        for prices in (wild, lagrangian.quick_prices(best), flow.prices(lp.duals)):
            bound, regret = lagrangian.at(prices, everything)
            assert best + regret[used].max() <= bound + 1e-9
        assert bound == pytest.approx(flow.relaxed(everything).objective(lp.values), abs=1e-4)
        ruled_out += np.count_nonzero(regret > bound - best + 1e-6)
    assert ruled_out > 0


def column_generation(demand):
    fleet = Fleet(demand, greedy_schedule(demand), np.random.default_rng(0))
    return patterns.ColumnGeneration(demand, fleet.fillings, fleet.value)


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_any_prices_of_patterns_bound_the_optimum(kind):
    """With any part of the topics as fluid."""
    rng = np.random.default_rng(0)
    for seed in range(60):
        instance = random_maxdatarcvd(seed, kind, subscribers=6, pairs=10)
        demand = instance.demand
        generation = column_generation(demand)
        for _ in range(10 if demand.count.any() else 0):
            generation.master = master = PatternModel(demand)
            free = Prices(rng.uniform(0, 0.9), *np.zeros((2, len(demand.rate))))
            prices = master.solidify(rng.random(len(demand.rate)) < 0.5, free)
            generation._try_prices(prices.towards(free, rng.random() ** 3), Deadline())
        assert optimum(instance) <= generation.bound * demand.unit * (1 + 1e-13)


def pattern_bound(demand, backend):
    generation, bounds = column_generation(demand), [0.0]
    while generation.master.fluid.any():
        bounds += generation.next_stage(backend, Deadline(60))
    return bounds[-1] * demand.unit


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_column_generation_bounds_the_optimum(backend, kind, monkeypatch):
    monkeypatch.setattr(patterns, "_FIRST_SOLIDS", 1)
    for seed in range(10):
        instance = random_maxdatarcvd(seed, kind, subscribers=6, pairs=10)
        assert optimum(instance) <= pattern_bound(instance.demand, backend) * (1 + 1e-14)


def test_patterns_close_most_of_what_merging_leaves_open(backend):
    instance = pubsubopt.generate("lambert", rates="low", machines=10, capacity=200)
    best, merged = 1772, 1809
    assert best <= pattern_bound(instance.demand, backend) <= best + (merged - best) / 3
