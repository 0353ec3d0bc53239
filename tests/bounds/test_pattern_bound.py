"""The bound of the pattern models holds for any duals, with any cuts, and is tight at the LP's."""

import numpy as np
import pytest

import pubsubopt
from pubsubopt.bounds.patterns.bound import Node, price
from pubsubopt.bounds.patterns.generation import ColumnGeneration
from pubsubopt.bounds.patterns.pricing import Pricing
from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.maxdatarcvd.patterns import FleetPatterns, Prices
from pubsubopt.formulations.mcss import patterns
from pubsubopt.formulations.mcss.choices import presolve
from support.brute_force import optimum
from support.tiny import RATE_KINDS, random_maxdatarcvd, random_mcss, tables, with_several_limits


def of_mcss(instance):
    return patterns.McssPatterns(instance, presolve(instance), 0, instance.workload.pairs)


def of_fleet(instance, solid, load=0.5):
    unknown = np.full((2, instance.workload.topics), np.nan)
    return FleetPatterns(instance.demand, solid, Prices(load, *unknown))


def solved(formulation, cuts=True):
    separate = formulation.cuts if cuts else None
    generation = ColumnGeneration(formulation.model, [], separate, Deadline())
    generation.solve(Deadline())
    return generation


def assert_any_duals_bound(formulation, best, rng):
    """The duals are the LP's, disturbed by a little or by a lot, also to the wrong sign."""
    generation = solved(formulation)
    model, duals = generation.model, generation.priced.duals
    for noise in (0, 1e-12, 1e-6, 0.01, 0.3, 10):
        disturbed = duals + noise * rng.normal(size=len(duals)) * (np.abs(duals) + rng.random())
        pricing = Pricing(model.packing, Deadline())
        assert price(model, disturbed, pricing, Node.root(model)).bound <= best
    return generation.priced.bound >= best - 1e-5 * abs(best)


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_any_duals_bound_mcss(kind, monkeypatch):
    rng, tight = np.random.default_rng(0), 0
    for seed in range(60):
        monkeypatch.setattr(patterns, "_FEW_PAIRS", 0 if seed % 3 == 0 else 6)
        instance = random_mcss(seed, kind)
        if seed % 2 and kind != "wide":
            instance = with_several_limits(instance, seed)
        if best := optimum(instance):
            tight += assert_any_duals_bound(of_mcss(instance), best, rng)
    assert tight >= 10


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_any_duals_bound_maxdatarcvd(kind):
    """With unequal machines, and with any part of the topics as fluid."""
    rng, tight = np.random.default_rng(0), 0
    for seed in range(60):
        instance = random_maxdatarcvd(seed, kind, subscribers=6, pairs=10)
        solid = rng.random(instance.workload.topics) < rng.choice([0.5, 1])
        formulation = of_fleet(instance, solid, rng.random())
        tight += assert_any_duals_bound(formulation, -optimum(instance), rng)
    assert tight >= 10


def test_cuts_keep_the_lp_from_buying_part_of_a_copy():
    """Seven pairs of rate 1, of which five fit beside a copy, need two copies and not 1.4."""
    data = tables({"news": 1}, {f"s{i}": ["news"] for i in range(7)})
    instance = pubsubopt.from_tables("mcss", **data, capacity=6, vm_cost=0, traffic_cost=1)
    assert solved(of_mcss(instance), cuts=False).priced.bound == pytest.approx(8.4)
    assert solved(of_mcss(instance)).priced.bound == pytest.approx(9)


def test_patterns_close_most_of_what_merging_leaves_open():
    instance = pubsubopt.generate("lambert", rates="low", machines=10, capacity=200)
    best, merged = 1772, 1809
    bound = -solved(of_fleet(instance, np.ones(100, bool))).priced.bound
    assert best <= bound <= best + (merged - best) / 3
