"""Each bound by itself: never below the optimum, and as tight as its idea allows."""

from itertools import product

import numpy as np
import pytest

from pubsubopt.bounds.maxdatarcvd.merged import fractional_bound, merged_knapsack
from pubsubopt.bounds.maxdatarcvd.weights import WeightBound
from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.maxdatarcvd.arcflow import ArcFlowModel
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
