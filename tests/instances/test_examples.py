"""The regression suite: every method on every bundled instance, against its known optimum."""

import tomllib

import pytest

import pubsubopt
from pubsubopt.instances.settings import read_settings
from pubsubopt.problems.registry import PROBLEMS
from pubsubopt.solvers.loading import EXAMPLES
from support import methods_of
from support.brute_force import optimum

OPTIMA = tomllib.loads((EXAMPLES / "optima.toml").read_text())
CASES = [
    (name, method)
    for name in OPTIMA
    for method in methods_of(read_settings(EXAMPLES / name)["problem"]).values()
]


def test_each_example_has_an_optimum_and_each_problem_an_example():
    assert (
        set(PROBLEMS) <= set(OPTIMA) == {path.name for path in EXAMPLES.iterdir() if path.is_dir()}
    )


@pytest.mark.parametrize(("name", "method"), CASES, ids=[f"{n}-{m.name}" for n, m in CASES])
def test_method(name, method):
    instance = pubsubopt.example(name)
    result = pubsubopt.solve(instance, method.name)
    if not pubsubopt.check(instance, result).strict:
        assert (instance.problem, method.searches) == ("sa", False)
        assert result.bound <= OPTIMA[name]
        return
    low, high = sorted([result.objective, result.bound])
    assert low - 1e-9 <= OPTIMA[name] <= high + 1e-9
    if method.searches:
        assert (result.status, result.objective) == ("optimal", pytest.approx(OPTIMA[name]))


@pytest.mark.parametrize("name", [name for name in OPTIMA if name not in PROBLEMS])
def test_the_small_optima_by_brute_force(name):
    assert optimum(pubsubopt.example(name)) == pytest.approx(OPTIMA[name])


def test_more_machines_can_cost_less():
    """Two machines suffice, but only by splitting a topic, whose second copy is dearer."""
    cheapest = pubsubopt.solve(pubsubopt.example("mcss-more-machines"), "ilp")
    fewest = pubsubopt.solve(pubsubopt.example("mcss-more-machines", traffic_cost=0), "ilp")
    assert (cheapest.metrics["machines"], fewest.metrics["machines"]) == (3, 2)
