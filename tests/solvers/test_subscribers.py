"""Subscribers with a tau and a weight of their own."""

from functools import cache

import numpy as np
import pytest

import pubsubopt
from pubsubopt.formulations.b3m.coverage import relaxed
from pubsubopt.formulations.b3m.presolve import presolve
from pubsubopt.solvers.backends.choice import BACKENDS
from support import METHODS
from support.brute_force import optimum
from support.shards import in_shards
from support.soak import assert_sound
from support.tiny import RATE_KINDS, random_instance, tables, with_own_subscribers

PROBLEMS = ("mcss", "b3m", "fb3m")
DESKS = tables(
    {"news": 6, "chat": 4}, {"ann": ["news", "chat"], "bob": ["news", "chat"], "cy": ["chat"]}
)


@cache
def solved(problem, seed):
    kind = RATE_KINDS[seed % 4]
    instance = with_own_subscribers(random_instance(problem, seed, kind), seed, kind)
    return instance, optimum(instance)


@pytest.mark.parametrize(
    "method",
    [own for own in METHODS if own.problem in PROBLEMS],
    ids=lambda own: f"{own.problem}-{own.name}",
)
def test_every_method(method):
    for seed in range(40):
        instance, best = solved(method.problem, seed)
        result = pubsubopt.solve(instance, method.name)
        assert_sound(instance, result, best)
        if method.name in ("auto", "ilp") and RATE_KINDS[seed % 4] != "wide":
            assert result.status in ("optimal", "infeasible")


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("problem", "formulation"),
    [
        (own.problem, name)
        for own in METHODS
        if own.problem in PROBLEMS and own.name == "ilp"
        for name in own.formulations
    ],
)
def test_every_formulation_on_every_backend(problem, formulation, backend):
    for seed in (0, 1, 4):
        instance, best = solved(problem, seed)
        result = pubsubopt.solve(instance, "ilp", backend=backend, formulation=formulation)
        assert_sound(instance, result, best)
        assert result.status in ("optimal", "infeasible") or result.bound < 1e-9


@pytest.mark.parametrize("problem", PROBLEMS)
def test_the_spark_engine(problem):
    for seed in range(24):
        instance, best = solved(problem, seed)
        result = pubsubopt.solve(in_shards(instance, 3))
        assert (result.status == "infeasible") == (best is None)
        if best is not None:
            low, high = sorted((result.objective, result.bound))
            assert low * (1 - 1e-9) <= best <= high * (1 + 1e-9)


def test_a_premium_subscriber_gets_everything():
    own = {"subscriber": ["ann", "bob", "gone"], "tau": ["All", None, 1]}
    result = pubsubopt.solve(
        pubsubopt.from_tables("mcss", **DESKS, subscribers=own, tau=4, capacity=40, traffic_cost=1)
    )
    assert result.tables()["dropped"].to_pylist() == [
        {"subscriber": "bob", "topic": "news", "rate": 6}
    ]
    assert result.notes == ["subscribers: rows without a subscription, left out: 1"]


def test_a_weight_decides_and_voids_the_papers_bound():
    own = {"subscriber": ["ann", "cy"], "tau": [6, None], "weight": [10, 2]}
    result = pubsubopt.solve(
        pubsubopt.from_tables("b3m", **DESKS, subscribers=own, tau=4, budget=12)
    )
    assert (result.objective, result.tables()["selected"]["topic"].to_pylist()) == (11, ["news"])
    assert (result.metrics["satisfied"], result.metrics["paper_bound"]) == (2, None)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_the_table_is_saved_and_sampled(format, tmp_path):
    own = {"subscriber": ["ann", "bob"], "tau": ["all", 1.234], "weight": [None, 2.5]}
    instance = pubsubopt.from_tables("b3m", **DESKS, subscribers=own, tau=4, budget=12)
    pubsubopt.save(instance, tmp_path / "desks", format)
    for again in (pubsubopt.load(tmp_path / "desks"), pubsubopt.sample(instance, 3)):
        assert again.tau.tolist() == [np.inf, 1.234, 4]
        assert again.workload.traits.weight.tolist() == [1, 2.5, 1]


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (
            {"subscriber": ["ann", "ann"], "tau": [1, 2]},
            "row 2: subscriber 'ann' is already listed",
        ),
        ({"subscriber": ["ann"], "tau": ["most"]}, "row 1: tau 'most' is not a number"),
        ({"subscriber": ["ann"], "weight": [-1]}, "row 1: weight -1 is negative"),
        ({"subscriber": ["Ann"], "weight": [2]}, "none of its subscribers has a subscription"),
        ({"subscriber": ["ann"], "plan": ["gold"]}, "needs a column tau, a column weight"),
    ],
)
def test_what_is_refused(own, message):
    with pytest.raises(pubsubopt.InputError, match=message):
        pubsubopt.from_tables("b3m", **DESKS, subscribers=own, budget=1)


def test_presolve_merges_subscribers_who_are_written_out():
    follows = {f"s{v}": ["a", "b"] if v < 5 else ["b", "c"] for v in range(7)}
    data = tables(dict.fromkeys("abc", 1), follows)
    coverage = presolve(relaxed(pubsubopt.from_tables("b3m", **data, budget="90%")))
    assert (coverage.worth.tolist(), coverage.topic.tolist()) == ([5, 2], [0, 1, 1, 2])
