"""What a solve returns."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from ..core.errors import InputError
from ..core.pieces import Tables, whole
from ..core.text import show
from ..core.version import FORMAT_VERSION
from ..instances.paths import parse_path
from ..instances.plans import write_plan
from ..problems.base import Instance

OPTIMAL_GAP = 1e-6
"""Where the objective is not a whole number, this close to the bound counts as meeting it."""
CERTIFICATE = "certificate"


def relative_gap(objective: float | None, bound: float | None) -> float:
    if objective is None or bound is None:
        return math.inf
    return abs(objective - bound) / (max(abs(objective), abs(bound)) or 1.0)


def work_seconds(seconds: dict[str, float]) -> float:
    """Of a result's times, what its timeout covers."""
    return sum(seconds.get(stage, 0.0) for stage in ("solve", "bound", "check"))


def _local(folder: str | os.PathLike[str]) -> Path:
    if not isinstance(path := parse_path(folder), Path):
        raise InputError(f"{folder}: a URI needs --engine spark")
    return path


@dataclass(frozen=True, kw_only=True)
class Result:
    """A checked plan, a valid bound and the gap between them.

    The attributes are the keys of ``result.json``, which docs/formats.md describes.
    """

    problem: str
    method: str
    backend: str | None
    seed: int
    status: Literal["optimal", "feasible", "infeasible", "unknown", "violated"]
    stopped: Literal["done", "timeout", "interrupted"]
    objective: float | None
    bound: float | None
    bound_source: str | None
    bound_rests_on: Literal["certificate", "backend", "pubsubopt"] | None
    gap: float | None
    seconds: dict[str, float]
    metrics: dict[str, Any]
    parameters: dict[str, Any]
    options: dict[str, Any]
    notes: list[str]
    history: list[list[float | None]] = field(default_factory=list, repr=False)
    versions: dict[str, str]
    format_version: int = FORMAT_VERSION
    _instance: Any = field(repr=False, compare=False)
    _plan: Any = field(repr=False, compare=False)
    _more_tables: Callable[[Any], Tables] = field(default=lambda _: {}, repr=False, compare=False)

    @property
    def finished(self) -> bool:
        """Whether the run ended by itself or at its timeout, and with a plan that is valid."""
        return self.stopped != "interrupted" and self.status in ("optimal", "feasible")

    def tables(self) -> dict[str, pa.Table]:
        """The plan's tables with the user's own ids, if any. On Spark they are DataFrames."""
        if self._plan is None:
            return {}
        on_spark = not isinstance(self._instance, Instance)
        return self._instance.plan_tables(self._plan) if on_spark else whole(self._in_pieces())

    def to_dict(self) -> dict[str, Any]:
        return {key.name: getattr(self, key.name) for key in fields(self) if key.name[0] != "_"}

    def save(self, folder: str | os.PathLike[str], format: str | None = None) -> None:
        """Write the plan folder: as ``csv``, ``parquet`` or ``spreadsheet``, or whichever suits."""
        if self._plan is None:
            raise InputError(f"there is no plan to save: the status is {self.status}")
        if not isinstance(self._instance, Instance):
            self._instance.save_plan(folder, self._plan, self.to_dict(), format)
            return
        write_plan(_local(folder), self._in_pieces, self.to_dict(), format)

    @property
    def _on_driver(self) -> Any:
        return getattr(self._instance, "on_driver", self._instance)

    def _in_pieces(self) -> Tables:
        return {**self._instance.plan_tables(self._plan), **self._more_tables(self._plan)}

    def __str__(self) -> str:
        head = f"{self.problem} by {self.method}: {self.status}"
        if self.objective is None or self.bound is None:
            return "\n".join([head, *self.notes])
        figures = f"objective {show(self.objective)}, bound {show(self.bound)}"
        return f"{head}, {figures}, gap {self.gap:.4%}"
