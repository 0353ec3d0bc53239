"""Both models alone, with no start and no heuristic, against brute force."""

import random

import numpy as np
import pytest

import pubsubopt
from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.b3m.coverage import relaxed
from pubsubopt.formulations.b3m.models import SelectionModel
from pubsubopt.formulations.b3m.presolve import presolve
from support import check_plan
from support.brute_force import affordable_selections, optimum, satisfaction
from support.tiny import RATE_KINDS, random_instance, tables

pytestmark = pytest.mark.parametrize("problem", ["b3m", "fb3m"])


@pytest.mark.parametrize("cuts", [True, False], ids=["compact", "paper"])
@pytest.mark.parametrize("kind", RATE_KINDS)
def test_the_optimum(backend, problem, kind, cuts):
    for seed in range(10):
        instance = random_instance(problem, seed, kind)
        coverage, best = (
            presolve(relaxed(instance)) if cuts else relaxed(instance),
            optimum(instance),
        )
        built = SelectionModel(coverage, backend.integers_only, cuts)
        outcome = backend.solve(built.model, Deadline(20))
        assert outcome.status == "optimal"
        assert outcome.bound >= best * (1 - 1e-12)
        if kind != "wide":
            verdict = check_plan(instance, coverage.lift(built.read(outcome.values)))
            assert verdict.valid
            assert [verdict.objective, outcome.bound] == pytest.approx([best, best], abs=1e-5)


@pytest.mark.parametrize("cuts", [True, False], ids=["compact", "paper"])
def test_rates_a_hair_below_the_need(backend, problem, cuts):
    """HiGHS's presolve takes such a fraction for a whole number, and then rounds it down to 0."""
    for seed in range(12):
        rng, large = random.Random(seed), 10 ** (7 + seed % 6)
        rates = {topic: rng.choice([2, 2, 3]) * large + rng.randint(0, 9) for topic in "abcde"}
        data = tables(rates, {f"s{v}": rng.sample("abcde", 3) for v in range(5)})
        instance = pubsubopt.from_tables(problem, **data, tau=2 * large + 10, budget="35%")
        coverage = presolve(relaxed(instance)) if cuts else relaxed(instance)
        built = SelectionModel(coverage, backend.integers_only, cuts)
        outcome = backend.solve(built.model, Deadline(20))
        assert outcome.status == "optimal"
        assert outcome.bound >= optimum(instance) * (1 - 1e-12)


@pytest.mark.parametrize("integers_only", [False, True])
@pytest.mark.parametrize("kind", RATE_KINDS)
def test_no_cut_removes_a_plan(problem, kind, integers_only):
    for seed in range(25):
        instance = random_instance(problem, seed, kind)
        coverage = presolve(relaxed(instance))
        built = SelectionModel(coverage, integers_only)
        for plan in affordable_selections(instance):
            values = built.write(np.isin(coverage.origin, list(plan)))
            assert built.model.admits(values)
            assert built.model.objective(values) >= satisfaction(instance, plan) * (1 - 1e-12)
