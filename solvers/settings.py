"""How to solve: everything that `solve` takes besides the instance."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import InputError, unknown_name
from .backends.choice import require_backend
from .backends.export import require_model_path
from .methods import DEFAULT_FORMULATION, Method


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

    def __post_init__(self) -> None:
        require_backend(self.backend)
        if self.timeout is not None:
            _require("timeout", self.timeout, numbers.Real, 0, math.inf, "seconds, 0 or more")
        _require("gap", self.gap, numbers.Real, 0, 1, "a share from 0 to 1, such as 0.01")
        _require("seed", self.seed, numbers.Integral, 0, 2**63 - 1, "a whole number, 0 or more")
        _require("threads", self.threads, numbers.Integral, 1, 4096, "from 1 to 4096")
        if self.pulp_solver != "HiGHS" and self.backend != "pulp":
            raise InputError("--pulp-solver needs --backend pulp")
        self._check_model_settings()

    def _check_model_settings(self) -> None:
        known = self.method.formulations
        if not known and (self.write_model or self.formulation != DEFAULT_FORMULATION):
            raise InputError(
                f"--formulation and --write-model need --method ilp, not {self.method.name}"
            )
        if known and self.formulation not in known:
            raise InputError(unknown_name("formulation", self.formulation, known))
        if self.write_model:
            require_model_path(self.write_model)


def _require(name: str, value: Any, kind: type, least: float, most: float, wanted: str) -> None:
    if not (isinstance(value, kind) and least <= value <= most):  # pyright: ignore[reportOperatorIssue]
        raise InputError(f"{name} is {value!r}: must be {wanted}")
