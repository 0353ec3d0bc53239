"""The small instances that ship with the package. ``examples/optima.toml`` gives their optima."""

from pathlib import Path
from typing import Any

from ..core.errors import InputError, unknown_name
from ..problems.base import Instance
from .folders import load

EXAMPLES = Path(__file__).parent / "examples"


def example_folder(name: str) -> Path:
    names = sorted(folder.name for folder in EXAMPLES.iterdir() if folder.is_dir())
    if name not in names:
        raise InputError(unknown_name("example", name, names))
    return EXAMPLES / name


def example(name: str = "mcss", **parameters: Any) -> Instance[Any]:
    """A bundled instance. Each problem has one of its own name."""
    return load(example_folder(name), **parameters)
