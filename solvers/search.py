"""What a method works with: the instance, the time left, a backend, the incumbent and the log."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from ..core.arrays import Floats
from ..core.backend import Outcome
from ..core.deadline import Deadline, clock
from ..core.model import Model
from ..core.numbers import plain
from ..problems.base import Instance, Solvable
from .backends.process import ProcessBackend
from .incumbent import Incumbent
from .log import Log
from .problem import Problem
from .result import OPTIMAL_GAP, relative_gap
from .settings import Settings

Data = TypeVar("Data", bound=Instance[Any] | Solvable, covariant=True)

WIDE_GAP = 0.03
"""Whoever gave a timeout would rather wait than have a gap above this."""
_PATIENCE, _MOMENT, _FOR_A_BACKEND = 5.0, 0.05, 2.0
_BUILD_SECONDS = 1e-6
"""For each non-zero: building a model and handing it over, which no deadline can interrupt."""


@dataclass(frozen=True)
class Search(Generic[Data]):
    """The `deadline` stops as soon as the gap is closed, so a method only has to watch that."""

    problem: Problem
    instance: Data
    settings: Settings
    deadline: Deadline
    backend: ProcessBackend
    best: Incumbent
    log: Log

    @staticmethod
    def begin(problem: Problem, settings: Settings, best: Incumbent) -> "Search[Any]":
        """The clock starts now."""
        method = settings.method
        deadline = Deadline(settings.timeout, unless=lambda: method.searches and best.closed)
        backend = ProcessBackend(
            settings.backend, settings.threads, settings.seed, settings.pulp_solver
        )
        log = Log(live=method.calls_backend)
        log.watch(best)
        return Search(problem, best.instance, settings, deadline, backend, best, log)

    def child(self, **changes: Any) -> "Search[Any]":
        """A nested search, which shares all that is not changed. A new `best` has its instance."""
        child = replace(self, **changes)
        if child.best is self.best:
            return child
        best, searches = child.best, child.settings.method.searches
        deadline = Deadline(None, child.deadline, lambda: searches and best.closed)
        return replace(child, instance=best.instance, deadline=deadline)

    def run_method(self) -> None:
        known = {method.name: method for method in self.problem.methods}
        run = known.get(self.settings.method.name, self.settings.method).run
        assert run is not None
        run(self, **self.settings.options)

    @property
    def backend_gap(self) -> float:
        """The gap at which a backend may stop."""
        return max(self.settings.gap, 0.0 if self.instance.whole_objective else OPTIMAL_GAP / 2)

    def bound_quickly(self, **known: Any) -> None:
        """Prove the paper's bound and our quick ones, unless that has been done.

        A method can pass on what it has `known` already, to save computing it again.
        """
        if "paper_bound" in self.log.metrics:
            return
        with self.log.timing("bound"):
            bounds = self.problem.quick_bounds(self.instance, **known)
            self.log.measure(paper_bound=plain(bounds["paper"]) if "paper" in bounds else None)
            for source, bound in bounds.items():
                self.best.prove(bound, source)

    def while_improving(self, share: float = 1.0) -> Deadline:
        """A share of the time left, cut short once the gap has stopped shrinking."""
        began = clock()

        def stalled() -> bool:
            since = max(self.best.gained_at, began)
            return clock() - since > max(_PATIENCE, (since - self.log.began) / 2)

        return Deadline(share * self.deadline.remaining, self.deadline, stalled)

    def while_wide_or_improving(self, share: float = 1.0) -> Deadline:
        """As `while_improving`, but a wide gap is not given up before the user's timeout."""
        improving = self.while_improving(share)
        if not self.settings.timeout_given:
            return improving

        def good_enough() -> bool:
            gap = relative_gap(self.best.objective, self.best.bound)
            return improving.stopped and gap <= WIDE_GAP

        return Deadline(improving.left, self.deadline, good_enough)

    @property
    def can_try_model_first(self) -> bool:
        """A tiny model spares `auto` the compiler, but starting a backend uses up a short time."""
        return self.deadline.remaining > _FOR_A_BACKEND

    def has_time_for(self, nonzeros: float, deadline: Deadline) -> bool:
        """Whether a model of this size is worth building before the deadline."""
        return self.has_seconds(_BUILD_SECONDS * nonzeros, deadline)

    def has_seconds(self, seconds: float, deadline: Deadline) -> bool:
        """If not, the log records that work was left undone."""
        enough = deadline.remaining > seconds
        self.log.cut_short(not (enough or deadline.stopped))
        return enough

    def run_model(
        self,
        name: str,
        model: Model,
        deadline: Deadline,
        on_solution: Callable[[Floats], object],
        start: Floats | None = None,
    ) -> Outcome:
        """Solve an exact model or a relaxation: its bound must hold for the instance."""
        self.log.measure(formulation=name)
        source = f"{name} model on {self.settings.backend}"
        self.log.say(f"{source}: {model.describe()}")
        outcome = self.backend.solve(
            model,
            deadline,
            start=start,
            gap=self.backend_gap,
            on_solution=on_solution,
            on_bound=lambda bound: self.best.prove(bound, source),
        )
        last = self.deadline.remaining - deadline.remaining < _MOMENT
        self.log.cut_short(last and outcome.status == "stopped" and not deadline.stopped)
        self.log.solved_in_vain = outcome.status == "optimal" and not self.best.closed
        return outcome
