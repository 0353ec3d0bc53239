"""What several test modules share: tiny instances, brute force, and the papers' pseudocode."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from pubsubopt.core.errors import InputError
from pubsubopt.problems.base import Instance
from pubsubopt.problems.registry import PROBLEMS
from pubsubopt.solvers.backends.choice import pulp_name
from pubsubopt.solvers.problem import find_problem

ROOT = Path(__file__).resolve().parents[2]


def shared_file(name):
    """A public data set kept beside the checkout. The test skips where it is absent."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}, which is not part of the repository")
    return path


def cbc_name():
    try:
        return pulp_name("cbc")
    except InputError:
        pytest.skip("this PuLP comes without CBC")


def record_of(instance):
    if isinstance(instance, Instance):
        return find_problem(instance.problem)
    from pubsubopt.solvers.spark.engine import record_on_spark

    return record_on_spark(instance.problem)


def check_plan(instance, plan):
    return record_of(instance).check(instance, plan)


def infeasibility_of(instance):
    return record_of(instance).infeasibility(instance)


def methods_of(problem):
    """By name, those of the local engine."""
    return {method.name: method for method in find_problem(problem).methods if method.run}


METHODS = [
    SimpleNamespace(problem=problem, calls_backend=method.calls_backend, **vars(method))
    for problem in PROBLEMS
    for method in methods_of(problem).values()
]
