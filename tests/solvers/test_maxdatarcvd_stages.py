"""`ilp` on MaxDataRcvd past the reach of brute force, and its narrowing of the arc-flow model."""

from dataclasses import replace

import numpy as np
import pytest

import pubsubopt
from pubsubopt.problems.placement import Chunks
from pubsubopt.solvers.maxdatarcvd import ilp
from pubsubopt.solvers.maxdatarcvd.stages import Stages
from support.brute_force import optimum
from support.tiny import random_maxdatarcvd


@pytest.mark.parametrize(
    ("cell", "formulation", "best"),
    [
        ({"capacity": 500, "machines": 30}, "none", 6804),
        ({"capacity": 500, "machines": 15}, "merged", 6360),
        ({"capacity": 200, "machines": 10}, "arcflow", 1772),
        ({"capacity": 200, "machines": 25, "seed": 1}, "arcflow", 4341),
    ],
)
def test_the_papers_grid_is_proven(cell, formulation, best):
    """The last two optima are also those of the whole arc-flow model, with no arc ruled out."""
    result = pubsubopt.solve(pubsubopt.generate("lambert", rates="low", **cell), "ilp")
    assert (result.status, result.objective) == ("optimal", best)
    assert (result.metrics["formulation"], result.notes) == (formulation, [])


@pytest.mark.parametrize("kind", ["whole", "decimal"])
def test_narrowing_from_the_empty_plan_ends_at_the_optimum(kind, monkeypatch):
    """With no heuristic, a target that rules out the optimum would show."""

    def begin(search):
        stages = Stages(search)
        search.bound_quickly()
        stages.offer(Chunks.from_rows(np.empty((0, 3), np.int64)), "nothing")
        return stages

    monkeypatch.setitem(ilp.__globals__, "begin", begin)
    for seed in range(10):
        instance = random_maxdatarcvd(seed, kind, topics=5, pairs=10)
        result = pubsubopt.solve(instance, "ilp", formulation="arcflow")
        assert (result.status, result.notes) == ("optimal", [])
        assert result.objective == pytest.approx(optimum(instance))


def with_large_rates(**cell):
    """Rates of about 10⁷ with no useful common unit."""
    instance = pubsubopt.generate("lambert", rates="low", **cell)
    noise = np.random.default_rng(0).integers(10**6, size=instance.workload.topics)
    workload = replace(instance.workload, rate=instance.workload.rate * 10**6 + noise)
    return replace(instance, workload=workload, capacity=instance.capacity * 10**6)


def test_large_rates_get_their_bound_from_patterns():
    result = pubsubopt.solve(with_large_rates(capacity=200, machines=10), "ilp", gap=0.006)
    assert (result.stopped, result.metrics["formulation"]) == ("done", "patterns")
    assert result.bound_source == "prices of patterns"


def test_arc_flow_says_what_it_cannot_take():
    with pytest.raises(pubsubopt.InputError, match=r"common unit.*--formulation compact"):
        pubsubopt.solve(with_large_rates(), "ilp", formulation="arcflow")


@pytest.mark.parametrize("formulation", ["auto", "arcflow", "compact", "patterns"])
@pytest.mark.parametrize("capacity", [[], [0, 0], [0, 200], [1, 41.5, 200]], ids=str)
def test_fleets_with_useless_machines(capacity, formulation):
    instance = pubsubopt.generate("lambert", publishers=8, subscribers=5, machines=len(capacity))
    instance = replace(instance, capacity=np.array(capacity, float))
    result = pubsubopt.solve(instance, "ilp", formulation=formulation)
    assert result.status == "optimal"
    assert result.objective == pubsubopt.solve(instance, "ilp", formulation="paper").objective
