"""Every row of the table of methods: bound, optimum and plan stand in the right order."""

from functools import cache

import pytest

import pubsubopt
from pubsubopt.solvers.backends.choice import BACKENDS
from pubsubopt.solvers.search import Search
from support import METHODS
from support.brute_force import optimum
from support.soak import assert_sound, trial
from support.tiny import RATE_KINDS, random_instance, random_mcss, with_several_limits


@cache
def solved(problem, seed, kind):
    instance = random_instance(problem, seed, kind)
    return instance, optimum(instance)


@pytest.mark.parametrize("kind", RATE_KINDS)
@pytest.mark.parametrize("method", METHODS, ids=lambda method: f"{method.problem}-{method.name}")
def test_every_method(method, kind, monkeypatch):
    for seed in range(6 if method.name == "lp" else 20 if method.calls_backend else 60):
        instance, best = solved(method.problem, seed, kind)
        monkeypatch.setattr(Search, "can_try_model_first", seed % 4 == 0)
        result = pubsubopt.solve(instance, method.name)
        assert_sound(instance, result, best)
        if method.searches and kind != "wide":
            assert result.status in ("optimal", "infeasible")


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("problem", "formulation"),
    [
        (method.problem, name)
        for method in METHODS
        if method.searches
        for name in method.formulations
    ],
)
def test_every_formulation_on_every_backend(problem, formulation, backend):
    for seed in range(100, 104):
        instance, best = solved(problem, seed, "decimal" if seed % 2 else "whole")
        result = pubsubopt.solve(instance, "ilp", backend=backend, formulation=formulation)
        assert_sound(instance, result, best)
        assert result.status in ("optimal", "infeasible")


@cache
def solved_in_real_units(seed):
    instance = with_several_limits(random_mcss(seed, RATE_KINDS[seed % 3]), seed)
    return instance, optimum(instance)


@pytest.mark.parametrize(
    ("method", "formulation"),
    [
        *((name, "auto") for name in ("gsp-cbp", "rsp-ffbp", "auto", "ilp")),
        *(("ilp", name) for name in ("compact", "patterns", "paper")),
    ],
)
def test_mcss_in_real_units(method, formulation):
    for seed in range(60 if formulation == "auto" else 10):
        instance, best = solved_in_real_units(seed)
        result = pubsubopt.solve(instance, method, formulation=formulation)
        assert_sound(instance, result, best)
        assert result.status in ("optimal", "infeasible") or method not in ("auto", "ilp")


def test_a_slice_of_the_soak():
    assert [fault for seed in range(40) if (fault := trial(seed).fault)] == []
