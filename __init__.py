"""Solvers for planning publish/subscribe systems.

Every answer is a checked plan, a valid bound and the gap between them. The names in `__all__` are
the public interface; each is imported on first use, so that ``--help`` loads no solver.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.errors import InputError
    from .core.version import VERSION as __version__
    from .instances.folders import save
    from .problems.base import Verdict
    from .reports.gap import GapTable, gap
    from .reports.page.document import report
    from .solvers.check import check
    from .solvers.generating import generate, sample
    from .solvers.loading import example, from_tables, load
    from .solvers.result import Result
    from .solvers.solve import solve
    from .solvers.spark.loading import on_spark
    from .solvers.user_model import model

_HOMES = {
    "GapTable": "reports.gap",
    "InputError": "core.errors",
    "Result": "solvers.result",
    "Verdict": "problems.base",
    "check": "solvers.check",
    "example": "solvers.loading",
    "from_tables": "solvers.loading",
    "gap": "reports.gap",
    "generate": "solvers.generating",
    "load": "solvers.loading",
    "model": "solvers.user_model",
    "on_spark": "solvers.spark.loading",
    "report": "reports.page.document",
    "sample": "solvers.generating",
    "save": "instances.folders",
    "solve": "solvers.solve",
}
__all__ = ["__version__", *_HOMES]  # pyright: ignore[reportUnsupportedDunderAll]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module(".core.version", __name__).VERSION
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return list(__all__)
