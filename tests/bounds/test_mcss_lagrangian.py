"""The Lagrangian bound, apart from the search that would hide an invalid one."""

import numpy as np
import pytest

import pubsubopt
from pubsubopt.bounds.mcss.lagrangian import Lagrangian
from pubsubopt.bounds.mcss.measures import cost_bound, measures_of
from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.mcss.choices import presolve
from support.brute_force import optimum
from support.tiny import RATE_KINDS, random_mcss, tables, with_several_limits


def lagrangian(instance, sweeps):
    choices, measures = presolve(instance), measures_of(instance)
    lagrangians = [Lagrangian(choices, measure) for measure in measures]
    for sweep in range(sweeps):
        for lagrangian in lagrangians:
            assert lagrangian.sweep(Deadline(), exact=sweep % 2 == 1)
    return cost_bound(instance, measures, [lagrangian.bound for lagrangian in lagrangians]).cost


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_it_never_passes_the_optimum(kind):
    for seed in range(60):
        instance = random_mcss(seed, kind)
        if seed % 3 == 0 and kind == "whole":
            instance = with_several_limits(instance, seed)
        if (best := optimum(instance)) is not None:
            assert lagrangian(instance, 30) <= best * (1 + 1e-12)


def test_it_charges_the_further_copies_of_a_topic_that_overflows():
    """A machine serves two pairs, so eight pairs need four copies whichever topic is taken."""
    follows = {f"s{v}": ["a", "b"] for v in range(8)}
    prices = {"capacity": 15, "vm_cost": 0, "traffic_cost": 1}
    instance = pubsubopt.from_tables("mcss", **tables({"a": 5, "b": 5}, follows), tau=5, **prices)
    assert lagrangian(instance, 40) == 5 * (8 + 4)


@pytest.mark.parametrize("tau", [1e3, 1e7])
def test_a_subscriber_of_100_000_topics_with_fractional_rates(tau):
    """Alone, it pays each rate twice, and can come very close to `tau`."""
    rates = dict(enumerate(np.random.default_rng(0).uniform(1, 400, 100_000)))
    prices = {"capacity": 1e9, "vm_cost": 0, "traffic_cost": 1}
    instance = pubsubopt.from_tables("mcss", **tables(rates, {"s": rates}), tau=tau, **prices)
    plan = pubsubopt.solve(instance, "gsp-cbp")
    assert 2 * tau * (1 - 1e-8) <= lagrangian(instance, 2) <= plan.objective
