"""How to solve: everything that `solve` takes besides the instance."""

import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import InputError, require_known
from ..problems.replan.baseline import MoveLimits
from .backends.choice import BACKENDS
from .backends.export import require_model_path
from .problem import DEFAULT_FORMULATION, Method


@dataclass(frozen=True)
class Settings:
    """Checked on creation, so that a wrong argument fails before any work is done."""

    method: Method
    options: Mapping[str, Any]
    backend: str
    formulation: str
    pulp_solver: str
    timeout: float | None
    gap: float
    seed: int
    threads: int
    write_model: Path | None
    certificate: bool = False
    timeout_given: bool = False
    moves: MoveLimits = field(default_factory=MoveLimits)
    on_progress: Callable[[Any], object] | None = None

    def __post_init__(self) -> None:
        require_known("backend", self.backend, BACKENDS)
        if self.timeout is not None:
            _require("timeout", self.timeout, numbers.Real, 0, math.inf, "seconds, 0 or more")
        _require("gap", self.gap, numbers.Real, 0, 1, "a share from 0 to 1, such as 0.01")
        _require("seed", self.seed, numbers.Integral, 0, 2**63 - 1, "a whole number, 0 or more")
        _require("threads", self.threads, numbers.Integral, 1, 4096, "from 1 to 4096")
        if self.pulp_solver != "HiGHS" and self.backend != "pulp":
            raise InputError("--pulp-solver needs --backend pulp")
        if not (self.on_progress is None or callable(self.on_progress)):
            raise InputError(f"on_progress is {self.on_progress!r}: must be a function")
        self._check_model_settings()
        if self.moves.flag:
            self._check_moves(self.moves.flag)

    def _check_moves(self, flag: str) -> None:
        if self.method.name not in ("auto", "ilp"):
            raise InputError(f"{flag} needs --method auto or ilp, not {self.method.name}")
        if self.moves.max_moves is not None and self.formulation != DEFAULT_FORMULATION:
            raise InputError(
                f"the {self.formulation} model cannot count moves: "
                "--max-moves has a model of its own, so leave out --formulation"
            )

    def _check_model_settings(self) -> None:
        known = self.method.formulations
        if not known and self.formulation != DEFAULT_FORMULATION:
            raise InputError(f"--formulation needs --method ilp or lp, not {self.method.name}")
        if self.write_model and not self.method.writes_model:
            raise InputError(f"--write-model needs --method ilp or lp, not {self.method.name}")
        if known:
            require_known("formulation", self.formulation, known)
        if self.write_model:
            require_model_path(self.write_model)


def _require(name: str, value: Any, kind: type, least: float, most: float, wanted: str) -> None:
    if not (isinstance(value, kind) and least <= value <= most):  # pyright: ignore[reportOperatorIssue]
        raise InputError(f"{name} is {value!r}: must be {wanted}")
