"""One contract for all backends."""

import os
import resource
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pulp
import pytest

import pubsubopt
from pubsubopt.core.deadline import Deadline
from pubsubopt.core.machine import cores
from pubsubopt.core.model import ModelBuilder
from pubsubopt.solvers.backends import with_pulp
from pubsubopt.solvers.backends.child import Child, Request
from pubsubopt.solvers.backends.process import ProcessBackend
from support import cbc_name
from support.processes import workers_of
from support.tiny import tables

pytestmark = pytest.mark.own_children


def knapsack(weight=(3, 4, 5), capacity=9, integer=True):
    """With the defaults the optimum is 100 + 11, by the last two items."""
    builder = ModelBuilder(maximize=True, offset=100)
    builder.columns("unused", 1, integer=integer)
    x = builder.columns("x", 3, cost=[4, 5, 6], integer=integer)
    builder.rows(1, upper=0)
    builder.add(builder.rows(1, upper=capacity), x, weight)
    builder.add(builder.rows(1, lower=1, upper=3), x)
    return builder.build()


def test_an_integer_model(backend):
    solutions, bounds = [], []
    outcome = backend.solve(
        knapsack(), Deadline(30), on_solution=solutions.append, on_bound=bounds.append
    )
    assert (outcome.status, outcome.bound, outcome.values[1:].tolist()) == (
        "optimal",
        111,
        [0, 1, 1],
    )
    assert solutions[-1] is outcome.values
    assert min(bounds) == 111


@pytest.mark.parametrize("scale", [1e-9, 2**0.5, 1e17])
def test_rows_of_any_scale(backend, scale):
    model = knapsack(np.array([3, 4, 5]) * scale, 8.5 * scale)
    assert backend.solve(model, Deadline(30)).bound == 110


@pytest.mark.parametrize("interior", [False, True])
def test_a_linear_model_has_duals(backend, interior):
    outcome = backend.solve(replace(knapsack(integer=False), interior=interior), Deadline(30))
    assert outcome.values[1:] == pytest.approx([1, 1, 0.4])
    assert outcome.duals[0] >= 0  # the empty row is tight, at any price
    assert outcome.duals[1:] == pytest.approx([1.2, 0], abs=1e-7)


def test_a_model_without_costs(backend):
    model = replace(knapsack(), cost=np.zeros(4))
    outcome = backend.solve(model, Deadline(30))
    assert (outcome.status, outcome.bound) == ("optimal", 100)
    assert model.admits(outcome.values)


def test_an_infeasible_model(backend):
    outcome = backend.solve(knapsack(capacity=2), Deadline(30))
    assert (outcome.status, outcome.values) == ("infeasible", None)


@pytest.mark.parametrize("start", [[0, 1, 0, 0], [0, 1, 1, 1]], ids=["poor", "infeasible"])
def test_a_start_does_not_change_the_optimum(backend, start):
    assert backend.solve(knapsack(), Deadline(30), start=np.array(start, float)).bound == 111


def test_cbc_through_pulp():
    with ProcessBackend("pulp", 1, pulp_solver=cbc_name()) as cbc:
        outcome = cbc.solve(knapsack(), Deadline(30), start=np.array([0, 1, 0, 0.0]))
        assert (outcome.status, outcome.bound) == ("optimal", 111)
        assert cbc.solve(knapsack(capacity=2), Deadline(30)).status == "infeasible"
        assert cbc.solve(knapsack(integer=False), Deadline(30)).duals == pytest.approx([0, 1.2, 0])


@pytest.mark.parametrize("order", [1, -1])
def test_highspy_and_ortools_share_a_process(order):
    modules = ["highspy", "ortools.sat.python.cp_model"][::order]
    assert subprocess.run([sys.executable, "-c", f"import {', '.join(modules)}"]).returncode == 0


def test_cp_sat_keeps_the_optimum_among_large_coefficients():
    rates = [4.447606588256692, 1.3238484707022038, 3.391094598646586, 2.976600792019101]
    data = tables(dict(zip("abcd", rates, strict=True)), {0: "dcba", 1: "b", 2: "bad", 3: "acb"})
    instance = pubsubopt.from_tables(
        "mcss", **data, tau=rates[2], capacity=13.462998920326786, traffic_cost=0.001
    )
    result = pubsubopt.solve(instance, "ilp", backend="ortools", formulation="paper")
    assert result.bound <= 2.0200980308
    assert (result.status, result.objective) == ("optimal", pytest.approx(2.0200980308))


def test_cbc_is_believed_on_fractional_costs_only_with_a_margin():
    model = replace(knapsack(), cost=np.array([0, 4, 5, 6 * 2**0.5]), offset=0.0)
    with ProcessBackend("pulp", 1, pulp_solver=cbc_name()) as cbc:
        outcome = cbc.solve(model, Deadline(30))
    assert 1e-8 < outcome.bound / (5 + 6 * 2**0.5) - 1 < 1e-6


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit and /proc")
def test_a_backend_that_runs_out_of_memory_says_so():
    others, builder = set(workers_of(os.getpid())), ModelBuilder()
    builder.columns("x", 5_000_000, cost=1)
    with ProcessBackend("highs", 1) as highs:
        assert highs.solve(knapsack(), Deadline(30)).bound == 111
        (worker,) = set(workers_of(os.getpid())) - others
        assert int(Path(f"/proc/{worker}/oom_score_adj").read_text()) == 1000
        held = int(Path(f"/proc/{worker}/statm").read_text().split()[0]) * resource.getpagesize()
        resource.prlimit(worker, resource.RLIMIT_AS, (held, held))
        assert highs.solve(builder.build(), Deadline(30)).status == "failed"
        assert "MemoryError" in highs.failures[-1]
        assert highs.solve(knapsack(), Deadline(30)).bound == 111


def test_a_child_that_dies_right_after_its_answer_is_replaced(monkeypatch):
    replies = Child.replies

    def then_dying(child, wait):
        arrived = replies(child, wait)
        if "done" in dict(arrived):
            child.kill()
            arrived += replies(child, wait)
        return arrived

    monkeypatch.setattr(Child, "replies", then_dying)
    with ProcessBackend("highs", 1) as highs:
        assert [highs.solve(knapsack(), Deadline(30)).bound for _ in range(2)] == [111, 111]


def test_a_backend_gets_no_more_threads_than_cores():
    assert ProcessBackend("highs", 4096).threads == cores()


def test_the_child_runs_the_copy_that_is_first_on_the_module_path(tmp_path):
    copy, root = tmp_path / "pubsubopt", Path(pubsubopt.__file__).parent
    for folder in ("core", "solvers/backends"):
        shutil.copytree(root / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "__init__.py").touch()
    (copy / "solvers/backends/worker.py").write_text("raise SystemExit('the copy')")
    program = (
        "from pubsubopt.solvers.backends.child import Child\n"
        "child = Child('highs'); print(child.replies(20)); child.kill()"
    )
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-P", "-c", program], env=environment, capture_output=True, text=True
    )
    assert "the copy" in done.stdout


@pytest.mark.parametrize("claim", ["optimal", "infeasible"])
@pytest.mark.parametrize("integer", [True, False])
def test_an_untested_solver_gives_plans_alone(monkeypatch, claim, integer):
    class Boastful:
        """It takes no gap and no start, and only whole seconds."""

        def __init__(self, msg, timeLimit=0):
            assert isinstance(timeLimit, int)

    def solve(problem, solver):
        for variable in problem.variables():
            variable.varValue = float(variable.name.endswith("1"))
        status = problem.sol_status = 1 if claim == "optimal" else -1
        return status

    monkeypatch.setattr(pulp, "getSolver", lambda _, msg: Boastful(msg))
    monkeypatch.setattr(pulp.LpProblem, "solve", solve)
    request = Request(knapsack(integer=integer), time.monotonic() + 9, np.zeros(4), 0, 1, 0, "SCIP")
    outcome = with_pulp.run(request, print)
    assert (outcome.status, outcome.bound, outcome.duals) == ("stopped", None, None)
    assert np.array_equal(outcome.values, [0, 1, 0, 0] if claim == "optimal" else None)


def test_cbc_proves_nothing_false_where_large_costs_nearly_tie():
    costs = [2000000002, 3000000003, 1000000001, 1000000003, 3000000003, 3000000000]
    instance = pubsubopt.from_tables(
        "b3m",
        topics={"topic": list("abcdef"), "rate": [3, 2, 2, 2, 2, 1], "cost": costs},
        subscriptions={"subscriber": list("uuvvvvwwwxxx"), "topic": list("adabdebcface")},
        budget=7000000006,
        tau=7,
    )
    settings = {"formulation": "compact", "backend": "pulp", "pulp_solver": cbc_name()}
    assert pubsubopt.solve(instance, "ilp", **settings).bound >= 2


def test_cbc_proves_nothing_at_its_timeout():
    """Rows that are split in halves, with a price on the excess: the bound stays at 0 for hours."""
    weights, builder = np.random.default_rng(0).integers(1, 100, (6, 50)), ModelBuilder()
    rows = builder.rows(6, lower=weights.sum(1) // 2, upper=weights.sum(1) // 2)
    builder.add(rows[:, None], builder.columns("x", 50), weights)
    builder.add(rows, builder.columns("excess", 6, cost=1, upper=5000))
    with ProcessBackend("pulp", 1, pulp_solver=cbc_name()) as cbc:
        cbc.solve(knapsack(), Deadline(30))
        outcome = cbc.solve(builder.build(), Deadline(1.5))
    assert outcome.status == "stopped" and (outcome.bound or 0) == 0


def test_cbc_closes_a_gap_below_the_usual_default():
    weights = np.random.default_rng(1).integers(400, 4000, 16)
    worth, capacity = 100 * weights + np.arange(16), weights.sum() // 2
    builder = ModelBuilder(maximize=True)
    builder.add(builder.rows(1, upper=capacity), builder.columns("x", 16, cost=worth), weights)
    sets = np.arange(2**16)[:, None] >> np.arange(16) & 1
    with ProcessBackend("pulp", 1, pulp_solver=cbc_name()) as cbc:
        outcome = cbc.solve(builder.build(), Deadline(60))
    assert (
        outcome.bound == outcome.values @ worth == (sets[sets @ weights <= capacity] @ worth).max()
    )
