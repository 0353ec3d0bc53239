"""The `Backend` that the methods use: one child process, a hard deadline, streamed progress."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.backend import Outcome
from ...core.deadline import Deadline
from ...core.machine import cores
from ...core.model import Model
from .child import Child, Request
from .conditioning import Conditioned, condition

GRACE = 0.3
"""Seconds that a solver has to answer after its time limit, before it is killed."""

_POLL = 0.02
_FOREVER = 1e9


@dataclass
class _Progress:
    """The best that a child has reported, in the terms of the caller's model."""

    conditioned: Conditioned
    on_solution: Callable[[Floats], object] | None
    on_bound: Callable[[float], object] | None
    values: Floats | None = None
    bound: float | None = None

    def take(self, values: Floats | None, bound: float | None) -> None:
        model = self.conditioned.model
        if values is not None:
            values = np.where(model.integer, np.rint(values), values)
            if self.values is None or not np.array_equal(values, self.values):
                self.values = values
                if self.on_solution:
                    self.on_solution(values)
        if bound is not None and np.isfinite(bound):
            self.bound = self.conditioned.original_bound(bound)
            if self.on_bound:
                self.on_bound(self.bound)


class ProcessBackend:
    """Starts its child on the first solve and keeps it for the next, until `close`."""

    def __init__(self, name: str, threads: int, seed: int = 0, pulp_solver: str = "HiGHS") -> None:
        self.name, self.seed, self.pulp_solver = name, seed, pulp_solver
        self.threads = min(threads, cores())  # HiGHS's idle threads spin, and starve the busy one
        self.integers_only = name == "ortools"  # whether an integer model may have no other column
        self.failures: list[str] = []
        self._child: Child | None = None

    def solve(
        self,
        model: Model,
        deadline: Deadline,
        *,
        start: Floats | None = None,
        gap: float = 0.0,
        on_solution: Callable[[Floats], object] | None = None,
        on_bound: Callable[[float], object] | None = None,
    ) -> Outcome:
        if deadline.expired:
            return Outcome("stopped")
        progress = _Progress(condition(model, self.integers_only), on_solution, on_bound)
        if model.columns == 0:
            return _without_columns(progress)
        if start is not None and not progress.conditioned.model.admits(start):
            start = None  # HiGHS would solve a restricted model to mend it, and report its bounds
        finish_by = time.monotonic() + min(deadline.remaining, _FOREVER)
        self._child = self._child or Child(self.name)
        settings = (gap, self.threads, self.seed % 2**31, self.pulp_solver)
        self._child.send(Request(progress.conditioned.model, finish_by, start, *settings))
        try:
            outcome = self._follow(self._child, progress, deadline, finish_by)
        except BaseException:
            self.close()
            raise
        if outcome.status == "failed":
            self.failures.append(f"the {self.name} backend failed: {outcome.reason}")
        elif outcome.reason:
            self.failures.append(outcome.reason)
        duals = None if outcome.duals is None else outcome.duals / progress.conditioned.scale
        return replace(outcome, values=progress.values, bound=progress.bound, duals=duals)

    def close(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.kill()

    def __enter__(self) -> "ProcessBackend":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _follow(
        self, child: Child, progress: _Progress, deadline: Deadline, finish_by: float
    ) -> Outcome:
        while True:
            latest: dict[str, Any] = dict(child.replies(_POLL))  # later ones supersede earlier
            progress.take(latest.get("solution"), latest.get("bound"))
            if "done" in latest:
                progress.take(latest["done"].values, latest["done"].bound)
                if "died" in latest:  # the next solve would wait for it in vain
                    self.close()
                return latest["done"]
            if "died" in latest or deadline.stopped or time.monotonic() > finish_by + GRACE:
                self.close()
                return latest.get("died", Outcome("stopped"))


def _without_columns(progress: _Progress) -> Outcome:
    """Solvers disagree on a model with nothing to decide, so it is settled here."""
    model = progress.conditioned.model
    if not model.admits(np.empty(0)):
        return Outcome("infeasible")
    progress.take(np.empty(0), model.offset)
    return Outcome("optimal", progress.values, progress.bound, np.zeros(model.rows))
