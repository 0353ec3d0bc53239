"""The reductions, and what `auto` and `ilp` do beyond the reach of brute force."""

import random
import runpy
from itertools import combinations

import pytest

import pubsubopt
from support import ROOT, shared_file
from support.tiny import tables

reductions = runpy.run_path(str(ROOT / "benchmarks" / "reductions.py"))
both = pytest.mark.parametrize("problem", ["b3m", "fb3m"])


def proven(instance):
    result = pubsubopt.solve(instance, "ilp")
    assert result.status == "optimal"
    return result.objective


def choices(count):
    return (set(some) for k in range(count + 1) for some in combinations(range(1, count + 1), k))


@pytest.mark.parametrize("seed", range(3))
def test_densest_subgraph(seed):
    edges = random.Random(seed).sample(list(combinations(range(1, 10), 2)), 16)
    best = max(sum(set(edge) <= some for edge in edges) for some in choices(9) if len(some) == 4)
    assert proven(reductions["densest_subgraph"](9, edges, 4)) == best


@pytest.mark.parametrize("seed", range(3))
def test_knapsack(seed):
    rng = random.Random(seed)
    profits, weights = rng.sample(range(1, 30), 9), rng.sample(range(1, 30), 9)
    fitting = [some for some in choices(9) if sum(weights[i - 1] for i in some) <= 50]
    best = max(sum(profits[i - 1] for i in some) for some in fitting)
    assert proven(reductions["knapsack"](profits, weights, 50)) == best


@pytest.mark.parametrize("seed", range(3))
def test_set_cover(seed):
    rng = random.Random(seed)
    costs, covering = rng.sample(range(1, 30), 9), [rng.sample(range(1, 10), 3) for _ in range(12)]
    covers = [some for some in choices(9) if all(some.intersection(sets) for sets in covering)]
    least = min(sum(costs[i - 1] for i in some) for some in covers)
    assert proven(reductions["set_cover"](costs, covering, least)) == 12
    assert proven(reductions["set_cover"](costs, covering, least - 1)) < 12


def test_maximum_coverage_as_fb3m():
    """Theorem V.1. The greedy takes the largest set, which the best two leave out."""
    sets = {1: "ab", 2: "ab", 3: "b", 4: "ac", 5: "ac", 6: "c"}
    data = tables(dict.fromkeys("abc", 1), sets)
    data["topics"]["cost"] = [1, 1, 1]
    instance = pubsubopt.from_tables("fb3m", **data, tau=1, budget=2)
    assert (pubsubopt.solve(instance, "greedy").objective, proven(instance)) == (5, 6)


def test_published_optima():
    data = shared_file("data")
    assert proven(reductions["read_knapsack"](data, "2_200")) == 1634
    assert proven(reductions["read_set_cover"](data, "scp41")) == 200


@both
def test_auto_certifies_what_the_greedy_cannot(problem):
    instance = pubsubopt.generate("spotify", problem, scale=0.01, tau=276, budget="1%")
    greedy, result = pubsubopt.solve(instance, "greedy"), pubsubopt.solve(instance, gap=0.002)
    assert greedy.gap > 0.02 and result.gap <= 0.002
    assert result.objective >= greedy.objective
    assert (result.bound_source, result.stopped) == ("Lagrangian", "done")


@both
@pytest.mark.parametrize("seed", range(3))
def test_fixing_topics_by_price_keeps_the_textbook_optimum(problem, seed):
    instance = pubsubopt.generate("spotify", problem, seed=seed, scale=0.00004, tau=900)
    textbook = pubsubopt.solve(instance, "ilp", formulation="paper")
    assert textbook.status == "optimal"
    assert proven(instance) == pytest.approx(textbook.objective, rel=1e-6)


@both
@pytest.mark.parametrize("method", ["greedy", "auto", "ilp"])
def test_no_time_still_gives_a_plan_and_a_bound(problem, method):
    instance = pubsubopt.generate("spotify", problem, scale=0.005)
    result = pubsubopt.solve(instance, method, timeout=0)
    assert (result.status, result.stopped) == ("feasible", "timeout")
    assert 0 < result.objective < result.bound


@both
@pytest.mark.parametrize("method", ["greedy", "auto", "ilp"])
def test_the_extremes(problem, method):
    def solved(instance):
        result = pubsubopt.solve(instance, method)
        return result.status, result.objective

    assert solved(pubsubopt.from_tables(problem, **tables({}, {}), budget=1)) == ("optimal", 0)
    name = f"{problem}-tiny"
    assert solved(pubsubopt.example(name, budget=0)) == ("optimal", 0)
    assert solved(pubsubopt.example(name, budget=0, tau=0)) == ("optimal", 3)
    assert solved(pubsubopt.example(name, budget="100%", tau="all")) == ("optimal", 3)
