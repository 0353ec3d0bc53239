"""`lp`: the relaxation's value, its bound, its tables, and the prices that a planner reads."""

import math

import highspy
import pytest

import pubsubopt
from pubsubopt.problems.registry import PROBLEMS
from pubsubopt.solvers import linear
from pubsubopt.solvers.backends.choice import BACKENDS
from support import methods_of
from support.brute_force import optimum
from support.soak import assert_sound
from support.tiny import RATE_KINDS, random_instance

RELAXATIONS = [(p, name) for p in PROBLEMS for name in methods_of(p)["lp"].formulations[1:]]


@pytest.mark.parametrize(("problem", "formulation"), RELAXATIONS)
def test_the_value_and_the_bound_lie_beyond_the_optimum(problem, formulation):
    for seed in range(9):
        instance = random_instance(problem, seed, "decimal" if seed % 2 else "whole")
        backend, best = list(BACKENDS)[seed // 3], optimum(instance)
        result = pubsubopt.solve(instance, "lp", formulation=formulation, backend=backend)
        assert_sound(instance, result, best)
        if best and formulation != "rectangles":
            sign, value = -1 if instance.maximize else 1, result.metrics["lp_value"]
            assert sign * value <= sign * result.bound + 1e-5 * best


@pytest.mark.parametrize("problem", PROBLEMS)
def test_the_written_lp_has_the_value_and_the_folder_the_tables(problem, tmp_path):
    instance, path = pubsubopt.example(f"{problem}-tiny"), tmp_path / "model.lp"
    result = pubsubopt.solve(instance, "lp", write_model=path)
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(result.metrics["lp_value"], rel=1e-2)
    result.save(tmp_path / "plan")
    assert (tmp_path / "plan/fractional.csv").read_text().startswith("variable,")
    assert (tmp_path / "plan/duals.csv").read_text().startswith("constraint,")
    assert pubsubopt.check(instance, tmp_path / "plan").valid


def test_glop_solves_an_lp_whose_rates_span_sixteen_orders():
    instance = pubsubopt.from_tables(
        "mcss",
        topics={"topic": ["a", "b", "c"], "rate": [3.1e-05, 769800987639.0426, 477329679718.7897]},
        subscriptions={"subscriber": ["x", "x", "y"], "topic": ["b", "c", "b"]},
        subscribers={"subscriber": ["x"], "tau": [477329679718.7897]},
        **{"tau": 6.290184479190028e-05, "capacity": 1539601975278.0852},
        **{"vm_cost": 8, "traffic_cost": 1},
    )
    glop, highs = (
        pubsubopt.solve(instance, "lp", backend=name, formulation="compact").metrics["lp_value"]
        for name in ("ortools", "highs")
    )
    assert glop == pytest.approx(highs, rel=1e-6)


def test_the_prices_of_mcss_are_those_of_a_small_change():
    """Rates in halves and a capacity in bytes make rows whose unit is not the user's."""
    data = pubsubopt.generate("cover", topics=40, subscribers=60).tables()
    data["topics"] = {
        "topic": data["topics"]["topic"],
        "rate": data["topics"]["rate"].to_numpy() * 50,
    }

    def relaxed(capacity=100_000, **more):
        instance = pubsubopt.from_tables(
            "mcss", **data, **more, tau=7000, capacity=capacity, vm_cost=36
        )
        return pubsubopt.solve(instance, "lp")

    result = relaxed()
    value, duals = result.metrics["lp_value"], result.tables()["duals"].to_pylist()
    needs = [row for row in duals if row["constraint"] == "need"]
    assert {row["subscriber"] for row in needs} <= set(
        data["subscriptions"]["subscriber"].to_pylist()
    )
    dearest = result.metrics["cost_of_one_more_unit_of_need"]
    assert len(dearest) == 5
    for row in dearest:
        raised = relaxed(subscribers={"subscriber": [row["subscriber"]], "tau": [7001]})
        assert row["cost"] == pytest.approx(raised.metrics["lp_value"] - value, rel=1e-2)
    saving = result.metrics["saving_if_a_limit_rises_1_percent"]["capacity"]
    assert saving == pytest.approx(value - relaxed(capacity=101_000).metrics["lp_value"], rel=0.02)


@pytest.mark.parametrize("problem", ["mcss", "maxdatarcvd", "b3m", "fb3m", "wtco"])
def test_the_first_order_method_agrees_with_the_simplex_method(problem, monkeypatch):
    if problem == "wtco":
        instance, name = pubsubopt.example("wtco"), "flow"
    else:
        instance, name = pubsubopt.generate("spotify", problem, scale=0.0005), "auto"
    exact = pubsubopt.solve(instance, "lp", formulation=name).metrics["lp_value"]
    monkeypatch.setattr(linear, "_MOST_FOR_SIMPLEX", 0)
    result = pubsubopt.solve(instance, "lp", formulation=name, timeout=20)
    outward = (result.metrics["lp_value"] / exact - 1) * (1 if instance.maximize else -1)
    assert -1e-7 <= outward <= 2e-3 and pubsubopt.check(instance, result).valid


def test_the_fractional_solution_covers_each_need():
    instance = pubsubopt.example("mcss")
    rate = dict(zip(*instance.tables()["topics"].to_pydict().values(), strict=False))
    gets, wants = {}, {}
    for row in pubsubopt.solve(instance, "lp").tables()["fractional"].to_pylist():
        if row["variable"] == "serve":
            gets[row["subscriber"]] = (
                gets.get(row["subscriber"], 0) + row["value"] * rate[row["topic"]]
            )
    for row in instance.tables()["subscriptions"].to_pylist():
        wants[row["subscriber"]] = wants.get(row["subscriber"], 0) + rate[row["topic"]]
    tau = math.inf if instance.parameters["tau"] == "all" else instance.parameters["tau"]
    assert all(gets[v] >= min(tau, total) - 1e-6 for v, total in wants.items())


@pytest.mark.parametrize("problem", PROBLEMS)
def test_without_time_there_is_a_plan_and_no_value(problem):
    instance = random_instance(problem, 1, RATE_KINDS[0])
    result = pubsubopt.solve(instance, "lp", timeout=0)
    assert_sound(instance, result, optimum(instance))
    assert result.metrics.get("lp_value") is None


def test_gap_shows_the_integrality_gap():
    table = pubsubopt.gap(pubsubopt.example("b3m"), ["greedy", "lp"]).to_dict()
    assert table["lp_value"] > table["best"]
    assert table["integrality_gap"] == pytest.approx(1 - table["best"] / table["lp_value"])


def test_an_lp_that_there_is_no_time_to_build_is_named():
    result = pubsubopt.solve(pubsubopt.example("wtco"), "lp", timeout=0)
    assert any("cannot be built within the timeout" in note for note in result.notes)
