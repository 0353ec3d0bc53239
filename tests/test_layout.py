"""The rules of the tree: layers, packaging and the public names."""

import ast
import tomllib
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module

import pytest

import pubsubopt
from pubsubopt.problems.registry import PROBLEMS
from pubsubopt.solvers.problem import find_problem
from support import ROOT

LAYERS = [
    "cli",
    "reports",
    "solvers",
    "pipeline",
    "heuristics",
    "bounds",
    "formulations",
    "instances",
    "problems",
    "core",
]
SOURCES = [path for layer in LAYERS for path in sorted((ROOT / layer).rglob("*.py"))]


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def imports_of(path, typing_too=True):
    """Absolute names, with the package's own name left off. Those inside functions count."""
    package, waiting = path.relative_to(ROOT).parts[:-1], [ast.parse(path.read_text())]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            for alias in node.names:
                yield ".".join([*base, *filter(None, [node.module]), alias.name])
        elif typing_too or not (
            isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        ):
            waiting += ast.iter_child_nodes(node)


@cache
def import_graph():
    modules = {module_of(path): path for path in SOURCES}
    return {
        name: {
            imported if imported in modules else imported.rpartition(".")[0]
            for imported in imports_of(path, typing_too=False)
        }
        for name, path in modules.items()
    }


def test_no_imports_run_in_a_circle():
    graph = import_graph()
    assert "solvers.search" in graph["solvers.solve"]
    TopologicalSorter(graph).prepare()  # raises CycleError, which names the circle


@pytest.mark.parametrize("problem", PROBLEMS)
def test_an_instance_and_its_checker_do_not_import_each_other(problem):
    graph, instance, checker = (
        import_graph(),
        f"problems.{problem}.instance",
        f"problems.{problem}.checker",
    )
    assert checker not in graph[instance]
    assert instance not in graph.get(checker, ())


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_problem_has_what_its_outline_promises(problem):
    record, outline = find_problem(problem), PROBLEMS[problem]
    assert record.name == problem
    assert (
        tuple(
            own.name for own in record.methods if own.run and not own.searches and own.name != "lp"
        )
        == outline.baselines
    )
    assert record.generators.keys() == outline.families.keys()
    assert import_module(f"pubsubopt.reports.problems.{problem}").WORDS.question.endswith("?")


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_from_below(layer):
    barred = {"pubsubopt", *LAYERS[: LAYERS.index(layer)]}
    if layer in ("heuristics", "bounds", "formulations"):
        barred |= {"instances", "pathlib", "pyspark", "logging", "highspy", "pulp"}
    for path in (ROOT / layer).rglob("*.py"):
        assert not {name.split(".")[0] for name in imports_of(path)} & barred, path


def test_every_source_file_is_packaged():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    packaged = {path for glob in settings["package-data"]["pubsubopt"] for path in ROOT.glob(glob)}
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(LAYERS)
    assert set(SOURCES) <= packaged


def test_the_public_names_resolve_and_are_documented():
    manual = (ROOT / "docs" / "api.md").read_text()
    for name in pubsubopt.__all__:
        assert getattr(pubsubopt, name) is not None
        assert f"`{name}" in manual
