"""Each model by itself, on each backend, against brute force. No heuristic helps here."""

from functools import cache

import numpy as np
import pytest

from pubsubopt.bounds.mcss.measures import CostBound, most_machines
from pubsubopt.core.deadline import Deadline
from pubsubopt.core.model import ModelBuilder
from pubsubopt.formulations.mcss.arcflow import ArcFlowModel
from pubsubopt.formulations.mcss.choices import presolve
from pubsubopt.formulations.mcss.compact import CompactModel
from pubsubopt.formulations.mcss.merged import add_merged
from pubsubopt.formulations.mcss.paper import paper_model
from pubsubopt.heuristics.spread import spread
from pubsubopt.problems.placement import chunks_of
from support import check_plan
from support.brute_force import optimum
from support.tiny import random_mcss, with_several_limits


@cache
def cases(kind, several_limits=False):
    """Feasible instances with their optimum, their presolve and the most machines they can need."""
    found = []
    for seed in range(24):
        instance = random_mcss(seed, kind)
        instance = with_several_limits(instance, seed) if several_limits else instance
        if (best := optimum(instance)) is not None:
            pairs = instance.workload.audience * instance.servable
            most = most_machines(instance, pairs, CostBound(0, 0.0, 0.0), best)
            found.append((instance, best, presolve(instance), most))
    return found


def assert_solved(instance, plan, outcome, best):
    verdict = check_plan(instance, plan)
    assert (outcome.status, verdict.violations) == ("optimal", [])
    assert verdict.objective == pytest.approx(best, rel=1e-6)
    assert best * (1 - 1e-6) <= outcome.bound <= best * (1 + 1e-12)


@pytest.mark.parametrize(
    ("model", "kind", "several_limits"),
    [
        *((CompactModel, kind, False) for kind in ("whole", "decimal", "irrational")),
        (CompactModel, "whole", True),
        (ArcFlowModel, "whole", False),
        (ArcFlowModel, "decimal", False),
    ],
)
def test_our_exact_models(backend, model, kind, several_limits):
    for instance, best, choices, most in cases(kind, several_limits):
        exact = model(instance, choices, 0, most)
        outcome = backend.solve(exact.model, Deadline(60))
        taken, chunks = exact.read(outcome.values)
        plan = spread(instance.workload, chunks, choices.selection(taken))
        assert_solved(instance, plan, outcome, best)
        chunks = chunks_of(instance.workload, plan)
        machine = np.unique(chunks.machine, return_inverse=True)[1]
        start = exact.write(taken, type(chunks)(chunks.topic, machine, chunks.count))
        assert exact.model.admits(start), "a plan must come back as a warm start"
        assert exact.model.objective(start) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize(
    ("kind", "several_limits"),
    [("whole", False), ("decimal", False), ("irrational", False), ("whole", True)],
)
def test_the_papers_model(backend, kind, several_limits):
    for instance, best, _, most in cases(kind, several_limits):
        model, columns = paper_model(instance, most)
        outcome = backend.solve(model, Deadline(60))
        assert_solved(instance, columns.read(outcome.values), outcome, best)


@pytest.mark.parametrize("kind", ["whole", "irrational", "wide"])
@pytest.mark.parametrize("several_limits", [False, True])
def test_the_merged_model_is_a_relaxation(backend, kind, several_limits):
    for instance, best, choices, most in cases(kind, several_limits):
        builder = ModelBuilder()
        add_merged(builder, instance, choices, 0, most)
        assert backend.solve(builder.build(), Deadline(60)).bound <= best * (1 + 1e-12)


def test_arc_flow_does_not_apply_without_a_common_unit_or_to_several_limits():
    for instance, _, choices, most in cases("whole", True):
        assert len(instance.limits) == 1 or ArcFlowModel.size(instance, choices, most) == np.inf
    sizes = [ArcFlowModel.size(i, choices, most) for i, _, choices, most in cases("irrational")]
    assert np.inf in sizes
