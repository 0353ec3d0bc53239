"""Solvers for planning publish/subscribe systems.

Every answer is a checked plan, a valid bound and the gap between them. The names in `__all__` are
the public interface; each is imported on first use, so that ``--help`` loads no solver.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.errors import InputError
    from .core.version import VERSION as __version__
    from .instances.bundled import example
    from .instances.folders import load, save
    from .instances.generators.families import generate
    from .instances.memory import from_tables
    from .pipeline.engine.loading import on_spark
    from .pipeline.sample.samples import sample
    from .problems.base import Verdict
    from .reports.gap import GapTable, gap
    from .solvers.check import check
    from .solvers.result import Result
    from .solvers.solve import solve

__all__ = [
    "GapTable",
    "InputError",
    "Result",
    "Verdict",
    "__version__",
    "check",
    "example",
    "from_tables",
    "gap",
    "generate",
    "load",
    "on_spark",
    "sample",
    "save",
    "solve",
]

_HOMES = {
    "GapTable": "reports.gap",
    "InputError": "core.errors",
    "Result": "solvers.result",
    "Verdict": "problems.base",
    "check": "solvers.check",
    "example": "instances.bundled",
    "from_tables": "instances.memory",
    "gap": "reports.gap",
    "generate": "instances.generators.families",
    "load": "instances.folders",
    "on_spark": "pipeline.engine.loading",
    "sample": "pipeline.sample.samples",
    "save": "instances.folders",
    "solve": "solvers.solve",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module(".core.version", __name__).VERSION
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return list(__all__)
