"""What keeps a very large search small: easy subscribers set aside, and a lean bound."""

from importlib import import_module

import pytest

import pubsubopt
from pubsubopt.bounds.mcss.lagrangian import Lagrangian
from pubsubopt.bounds.mcss.measures import cost_bound, measures_of
from pubsubopt.bounds.mcss.quick import quick_bound
from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.mcss import choices as presolving
from pubsubopt.formulations.mcss.thinning import set_aside, thinned
from support import infeasibility_of
from support.brute_force import optimum
from support.tiny import RATE_KINDS, random_mcss, tables, with_several_limits

auto = import_module("pubsubopt.solvers.mcss.auto")


def thin(instance):
    classes = presolving.classify(instance)
    return thinned(instance, classes, set_aside(instance, classes, Deadline()))


def bounds(instance, choices):
    measures = measures_of(instance)
    lagrangians = [Lagrangian(choices, measure) for measure in measures]
    for lagrangian in lagrangians * 10:
        lagrangian.sweep(Deadline())
    shared = cost_bound(instance, measures, [lagrangian.bound for lagrangian in lagrangians])
    return quick_bound(instance, choices).cost, shared.cost


@pytest.mark.parametrize("unit", [1, 0.1, 2**0.5])
@pytest.mark.parametrize("capacity", [12, 15, 20, 40])
@pytest.mark.parametrize("vm_cost", [0, 30])
def test_an_easy_subscriber_counts_with_its_need_alone(unit, capacity, vm_cost):
    """x and y need a and b. z has its 5 from those two, or from c."""
    rates = {"a": 2 * unit, "b": 3 * unit, "c": 5 * unit}
    data = tables(rates, {"x": "a", "y": "b", "z": "abc"})
    prices = {"capacity": capacity * unit, "vm_cost": vm_cost, "traffic_cost": 1}
    instance = pubsubopt.from_tables("mcss", **data, tau=5 * unit, **prices)
    choices = thin(instance)
    assert (choices.subscribers, choices.aside.tolist()) == (0, [1, 1, 0])
    least = 15 * unit + vm_cost * (2 if capacity < 15 else 1)
    assert bounds(instance, choices) == pytest.approx((least, least))
    assert least <= optimum(instance) * (1 + 1e-12)


def test_no_bound_passes_the_optimum():
    thinned_out = 0
    for seed in range(400):
        instance = random_mcss(seed, topics=3, subscribers=4, pairs=8)
        instance = with_several_limits(instance, seed) if seed % 5 == 0 else instance
        if not infeasibility_of(instance) and (choices := thin(instance)).aside.any():
            thinned_out += 1
            assert max(bounds(instance, choices)) <= optimum(instance) * (1 + 1e-12)
    assert thinned_out >= 15


def test_a_thinned_search_certifies_twitter(monkeypatch):
    instance = pubsubopt.generate("twitter", scale=0.001, vm_cost=0)
    assert len(thin(instance).topic) < len(presolving.presolve(instance).topic) / 4
    whole = pubsubopt.solve(instance, gap=0.002)
    monkeypatch.setattr(auto, "_MANY_CHOICES", 0)
    result = pubsubopt.solve(instance, gap=0.002)
    assert max(result.bound, whole.bound) <= min(result.objective, whole.objective)
    assert result.gap <= 0.002


def test_a_search_too_large_for_memory_is_left_out(monkeypatch):
    instance = pubsubopt.generate("twitter", scale=0.0002)
    monkeypatch.setattr(auto, "_MANY_CHOICES", 0)
    monkeypatch.setenv("PUBSUBOPT_MEMORY_GB", "0.001")
    result = pubsubopt.solve(instance)
    assert result.objective == pubsubopt.solve(instance, "gsp-cbp").objective
    assert "--engine spark" in result.notes[0]


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_the_quick_bound_is_the_same_without_the_choices(kind):
    for seed in range(10):
        instance = random_mcss(seed, kind, topics=8, subscribers=20, pairs=60)
        instance = with_several_limits(instance, seed) if seed % 3 == 0 else instance
        if infeasibility_of(instance):
            continue
        at_once = quick_bound(instance, presolving.presolve(instance))
        assert quick_bound(instance).cost == pytest.approx(at_once.cost, rel=1e-12)
