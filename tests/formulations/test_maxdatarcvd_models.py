"""Each model by itself, on each backend, against brute force. No heuristic helps here."""

import pytest

from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.maxdatarcvd.arcflow import ArcFlowModel
from pubsubopt.formulations.maxdatarcvd.compact import CompactModel
from pubsubopt.formulations.maxdatarcvd.paper import paper_model
from pubsubopt.heuristics.maxdatarcvd.greedy import greedy_schedule
from pubsubopt.heuristics.spread import spread
from support import check_plan
from support.brute_force import optimum
from support.tiny import random_maxdatarcvd

KINDS = ["whole", "decimal", "irrational"]


def assert_solved(instance, plan, outcome):
    verdict, best = check_plan(instance, plan), optimum(instance)
    assert (outcome.status, verdict.violations) == ("optimal", [])
    assert verdict.objective == pytest.approx(best, rel=1e-6)
    assert best * (1 - 1e-12) <= outcome.bound <= best * (1 + 1e-6) + 1e-9


@pytest.mark.parametrize(
    ("model", "kind"),
    [*((CompactModel, kind) for kind in KINDS), (ArcFlowModel, "whole"), (ArcFlowModel, "decimal")],
)
def test_our_models(backend, model, kind):
    for seed in range(24):
        instance = random_maxdatarcvd(seed, kind)
        exact = model(instance.demand)
        outcome = backend.solve(exact.model, Deadline(60))
        assert_solved(instance, spread(instance.workload, exact.read(outcome.values)), outcome)


@pytest.mark.parametrize("kind", KINDS)
def test_the_papers_model(backend, kind):
    for seed in range(24):
        instance = random_maxdatarcvd(seed, kind)
        model, columns = paper_model(instance)
        outcome = backend.solve(model, Deadline(60))
        assert_solved(instance, columns.read(outcome.values), outcome)


def test_any_plan_is_a_warm_start_despite_the_order_of_machines():
    for seed in range(40):
        demand = random_maxdatarcvd(seed, topics=9, subscribers=5, pairs=25, machines=8).demand
        exact = CompactModel(demand)
        assert exact.model.admits(exact.write(greedy_schedule(demand)))
