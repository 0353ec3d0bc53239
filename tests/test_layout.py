"""The rules of the tree: layers, packaging and the public names."""

import ast
import tomllib

import pytest

import pubsubopt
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


def imports_of(path):
    """Absolute names, with the package's own name left off."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            for alias in node.names:
                yield ".".join([*base, *filter(None, [node.module]), alias.name])


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_from_below(layer):
    barred = {"pubsubopt", *LAYERS[: LAYERS.index(layer)]}
    if layer in ("heuristics", "bounds", "formulations"):
        barred |= {"instances", "pathlib", "pyspark", "logging", "highspy", "pulp"}
    for path in (ROOT / layer).rglob("*.py"):
        assert not {name.split(".")[0] for name in imports_of(path)} & barred, path


def test_every_source_folder_is_packaged():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    tops = [path.parent for path in ROOT.glob("*/__init__.py")]
    folders = {path.parent for path in SOURCES} | set(tops) | {ROOT}
    assert set(listed) == {".".join(["pubsubopt", *f.relative_to(ROOT).parts]) for f in folders}


def test_the_public_names_resolve_and_are_documented():
    manual = (ROOT / "docs" / "api.md").read_text()
    for name in pubsubopt.__all__:
        assert getattr(pubsubopt, name) is not None
        assert f"`{name}" in manual
