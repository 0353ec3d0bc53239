"""Certificates against brute force: ours, damaged ones, random ones, those of other instances."""

import json

import numpy as np
import pyarrow as pa
import pytest

import pubsubopt
from pubsubopt.problems.certificate import best_fillings, cheapest_covers
from pubsubopt.solvers.certifying import rechecked
from pubsubopt.solvers.problem import find_problem
from support.brute_force import optimum
from support.tiny import RATE_KINDS, random_instance, with_own_subscribers, with_several_limits

CERTIFIED = ["mcss", "maxdatarcvd", "b3m", "fb3m", "wtco"]


def instances(problem, count):
    for seed in range(count):
        kind = RATE_KINDS[seed % len(RATE_KINDS)]
        instance = random_instance(problem, seed, kind)
        if problem == "mcss" and seed % 4 == 1:
            instance = with_several_limits(instance, seed)
        if "subscribers" in instance.schema and seed % 3 == 2:
            instance = with_own_subscribers(instance, seed, kind)
        if (best := optimum(instance)) is not None:
            yield instance, best


def holds(instance, bound, best):
    return bound >= best * (1 - 1e-14) if instance.maximize else bound <= best * (1 + 1e-14)


def damaged(table, rng):
    value = table["value"].to_numpy() * rng.choice([0, 0.5, 1, 1, 1.01, 2, -1, 1e30], len(table))
    table = table.set_column(table.num_columns - 1, "value", pa.array(value))
    return table.take(rng.integers(len(table), size=len(table) + 1)) if len(table) else table


@pytest.mark.parametrize("problem", CERTIFIED)
def test_no_certificate_proves_more_than_the_optimum(problem):
    rng, earlier, met = np.random.default_rng(0), {}, []
    for instance, best in instances(problem, 40):
        result = pubsubopt.solve(instance, certificate=True)
        tables, bound = result.tables(), pubsubopt.check(instance, result).bound
        assert bound == pytest.approx(result.metrics["rechecked_bound"], rel=1e-12)
        assert holds(instance, bound, best) and holds(instance, result.bound, best)
        met.append(bound == pytest.approx(best, rel=0.05))
        own = {name: table for name, table in tables.items() if name.startswith("certificate")}
        others = [{name: damaged(table, rng) for name, table in own.items()} for _ in range(3)]
        for certificate in [*others, earlier]:
            assert holds(instance, pubsubopt.check(instance, tables | certificate).bound, best)
        earlier = own
    assert np.mean(met) > 0.6


@pytest.mark.parametrize("problem", CERTIFIED)
def test_a_search_over_any_multipliers_never_passes_the_optimum(problem):
    """Random ones are far from tight, so each is the start of a climb."""
    rng, layout = np.random.default_rng(1), find_problem(problem).certifier.layout
    for instance, best in instances(problem, 12):
        workload, sign = instance.workload, -1 if instance.maximize else 1
        chunks = np.argwhere(np.ones((workload.topics, 3))) + np.array([0, 1])
        sizes = {"single": 1, "pair": workload.pairs, "chunk": len(chunks)}

        def bound_at(values, instance=instance, chunks=chunks):
            rows = {k: np.c_[chunks, v] for k, v in values.items() if layout[k] == "chunk"}
            return rechecked(instance, values | rows)

        values = {name: rng.random(sizes[kind]) for name, kind in layout.items()}
        reached = bound_at(values)
        for _ in range(60):
            name = rng.choice(list(layout))
            factors = np.exp(rng.normal(size=rng.choice([1, len(values[name]) or 1])))
            bound = bound_at(tried := values | {name: values[name] * factors})
            assert holds(instance, bound, best)
            if sign * bound >= sign * reached:
                values, reached = tried, bound


def test_the_knapsacks_are_exact_on_small_cases():
    rng, sets = np.random.default_rng(2), np.arange(256)[:, None] >> np.arange(8) & 1
    for fine in [np.inf, 0.3] * 50:
        rate, price, need = rng.integers(0, 9, 8) * 1.0, rng.random(8).round(1), rng.integers(1, 30)
        short = np.maximum(need - sets @ rate, 0)
        least = np.min(sets @ price + np.where(short > 0, fine, 0) * np.maximum(short, 1))
        given = np.array([0, 8]), rate, price, np.array([need * 1.0]), np.array([fine])
        assert cheapest_covers(*given)[0] == pytest.approx(least)
        most = best_fillings(np.arange(9), price, np.zeros(8), rate / 7, np.array([need + 0.5]) / 7)
        assert most[0] == pytest.approx(np.max((sets @ price)[sets @ rate <= need]))


@pytest.mark.parametrize(
    ("family", "given", "gap"),
    [
        ("spotify", {"problem": "mcss", "scale": 0.003}, 0.002),
        ("spotify", {"problem": "b3m", "scale": 0.003}, 0.005),
        ("spotify", {"problem": "fb3m", "scale": 0.003, "tau": 276}, 0.005),
        ("heavy-topics", {"topics": 30, "subscribers": 60}, 0.01),
        (
            "heavy-topics",
            {"topics": 30, "subscribers": 60, "tau": 30_000, "traffic_cost": 1e-5},
            0.04,
        ),
        (
            "heavy-topics",
            {"problem": "maxdatarcvd", "topics": 30, "subscribers": 60, "machines": 20},
            0.01,
        ),
        ("overlay", {"nodes": 20, "topics": 10, "min_topics": 2, "max_topics": 5}, 0.05),
    ],
)
def test_a_certificate_is_nearly_as_strong_as_the_search(family, given, gap, tmp_path, command):
    pubsubopt.save(pubsubopt.generate(family, **given), instance := tmp_path / "instance")
    flags = [
        "--certificate",
        "--gap",
        gap / 2,
        "--timeout",
        10,
        "--out",
        tmp_path / "plan",
        "--json",
    ]
    result = json.loads(command("solve", instance, *flags)[1])
    verdict = json.loads(command("check", instance, tmp_path / "plan", "--json")[1])
    assert verdict["bound"] == pytest.approx(result["metrics"]["rechecked_bound"], rel=1e-12)
    assert verdict["bound"] == pytest.approx(result["objective"], rel=gap)


def test_a_result_says_what_its_bound_rests_on():
    instance = pubsubopt.example("b3m")
    paper = pubsubopt.solve(instance, "ilp", formulation="paper")
    assert (paper.bound_rests_on, pubsubopt.check(instance, paper).bound) == ("backend", None)
    assert pubsubopt.solve(instance, "greedy").bound_rests_on == "pubsubopt"
    assert pubsubopt.solve(instance, "greedy", certificate=True).bound_rests_on == "certificate"
    with pytest.raises(pubsubopt.InputError, match="sa has no certificate"):
        pubsubopt.solve(pubsubopt.example("sa"), certificate=True)


@pytest.mark.parametrize("method", ["ilp", "lp"])
def test_a_certificate_goes_with_any_formulation(method):
    instance = pubsubopt.example("mcss-tiny")
    result = pubsubopt.solve(instance, method, formulation="compact", certificate=True)
    assert 0 < pubsubopt.check(instance, result).bound <= 65


def test_the_smallest_floats_prove_nothing_false():
    instance = pubsubopt.from_tables(
        "mcss",
        topics={"topic": ["a", "b"], "rate": [15, 10]},
        subscriptions=(pairs := {"subscriber": list("uuvv"), "topic": list("abab")}),
        capacity=30,
        tau=10,
    )
    a, b = 9 * 5e-324, 6 * 5e-324
    plan = {
        "assignments": {"subscriber": ["u", "v"], "topic": ["b", "b"], "machine": ["m1", "m1"]},
        "certificate_fleet_chunks": {
            "topic": list("abb"),
            "pairs": [1, 1, 2],
            "value": [a, b, 2 * b],
        },
        "certificate_fleet_charges": pairs | {"value": [a, b, a, b]},
    }
    verdict = pubsubopt.check(instance, plan)
    assert verdict.bound <= verdict.objective == 1
