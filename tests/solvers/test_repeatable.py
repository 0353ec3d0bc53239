"""A method that ends before its timeout gives one plan for a seed, on any number of threads."""

import pytest

import pubsubopt
from pubsubopt.solvers.wtco import stages
from support import METHODS

OVERLAY = {"nodes": 16, "topics": 14, "min_topics": 3, "max_topics": 6, "diameters": "no"}
SIZES = {
    "mcss": ("spotify", {"scale": 0.00001}),
    "maxdatarcvd": ("lambert", {"rates": "high", "capacity": 200}),
    "b3m": ("spotify", {"scale": 0.0002}),
    "fb3m": ("spotify", {"scale": 0.0002}),
    "wtco": ("overlay", OVERLAY | {"weights": "unit"}),
}


def assert_repeats(instance, method, **settings):
    results = [
        pubsubopt.solve(instance, method, seed=3, threads=threads, timeout=600, **settings)
        for threads in (1, 2)
    ]
    assert [result.stopped for result in results] == ["done", "done"]
    assert results[0].tables() == results[1].tables()
    return results[0]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: f"{method.problem}-{method.name}")
def test_every_method(method):
    if method.problem in SIZES:
        family, sizes = SIZES[method.problem]
        instance = pubsubopt.generate(family, method.problem, **sizes)
    else:
        instance = pubsubopt.example(f"{method.problem}-tiny")
    assert_repeats(instance, method.name)


@pytest.mark.parametrize("gap", [0, 0.05])
@pytest.mark.usefixtures("no_shortcut")
def test_branch_and_cut_among_many_optima(gap, monkeypatch):
    for stage in ("_other_algorithms", "anneal", "tighten"):
        monkeypatch.setattr(stages.Stages, stage, lambda *_: None)
    instances = (pubsubopt.generate("overlay", weights="unit", seed=n, **OVERLAY) for n in range(3))
    results = [assert_repeats(instance, "ilp", gap=gap) for instance in instances]
    assert any(result.metrics["formulation"] == "branch and cut" for result in results)
