"""One contract for all backends."""

import subprocess
import sys

import numpy as np
import pytest

from pubsubopt.core.deadline import Deadline
from pubsubopt.core.errors import InputError
from pubsubopt.core.model import ModelBuilder
from pubsubopt.solvers.backends.choice import pulp_name
from pubsubopt.solvers.backends.process import ProcessBackend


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


def test_a_linear_model_has_duals(backend):
    outcome = backend.solve(knapsack(integer=False), Deadline(30))
    assert outcome.values[1:] == pytest.approx([1, 1, 0.4])
    assert outcome.duals == pytest.approx([0, 1.2, 0])


def test_an_infeasible_model(backend):
    outcome = backend.solve(knapsack(capacity=2), Deadline(30))
    assert (outcome.status, outcome.values) == ("infeasible", None)


@pytest.mark.parametrize("start", [[0, 1, 0, 0], [0, 1, 1, 1]], ids=["poor", "infeasible"])
def test_a_start_does_not_change_the_optimum(backend, start):
    assert backend.solve(knapsack(), Deadline(30), start=np.array(start, float)).bound == 111


def test_cbc_through_pulp():
    try:
        solver = pulp_name("cbc")
    except InputError:
        pytest.skip("this PuLP comes without CBC")
    with ProcessBackend("pulp", 1, pulp_solver=solver) as cbc:
        outcome = cbc.solve(knapsack(), Deadline(30), start=np.array([0, 1, 0, 0.0]))
        assert (outcome.status, outcome.bound) == ("optimal", 111)
        assert cbc.solve(knapsack(capacity=2), Deadline(30)).status == "infeasible"
        assert cbc.solve(knapsack(integer=False), Deadline(30)).duals == pytest.approx([0, 1.2, 0])


@pytest.mark.parametrize("order", [1, -1])
def test_highspy_and_ortools_share_a_process(order):
    modules = ["highspy", "ortools.sat.python.cp_model"][::order]
    assert subprocess.run([sys.executable, "-c", f"import {', '.join(modules)}"]).returncode == 0
