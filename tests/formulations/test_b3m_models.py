"""Both models alone, with no start and no heuristic, against brute force."""

import numpy as np
import pytest

from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.b3m.coverage import relaxed
from pubsubopt.formulations.b3m.models import SelectionModel
from pubsubopt.formulations.b3m.presolve import presolve
from support.brute_force import affordable_selections, optimum, satisfaction
from support.tiny import RATE_KINDS, random_instance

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
            verdict = instance.check(coverage.lift(built.read(outcome.values)))
            assert verdict.valid
            assert [verdict.objective, outcome.bound] == pytest.approx([best, best], abs=1e-5)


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
