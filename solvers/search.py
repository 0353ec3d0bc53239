"""The state of one solve: the best checked plan, the best bound, and the time left."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from ..core.arrays import Floats
from ..core.backend import Outcome
from ..core.deadline import Deadline, clock
from ..core.model import Model
from ..core.numbers import plain, round_up_to
from ..core.pieces import Tables
from ..problems.base import Infeasibility, Instance, Verdict
from .backends.process import ProcessBackend
from .history import Moment
from .methods import load_entry, load_on_spark
from .progress import Progress
from .result import OPTIMAL_GAP, relative_gap
from .settings import Settings

Problem = TypeVar("Problem", bound=Instance[Any])

_CONTRADICTION = 1e-9
_PATIENCE = 5.0
_WORTHWHILE = 0.02
_BUILD_SECONDS = 1e-6
"""For each non-zero: building a model and handing it over, which no deadline can interrupt."""


class Search(Generic[Problem]):
    """Methods `offer` plans and `prove` bounds. Only a plan that passes the checker is kept.

    The deadline is stopped as soon as the gap is closed, so a method only has to watch that.
    """

    def __init__(self, instance: Problem, settings: Settings, deadline: Deadline) -> None:
        self.instance, self.settings, self.deadline = instance, settings, deadline
        self.backend = ProcessBackend(
            settings.backend, settings.threads, settings.seed, settings.pulp_solver
        )
        self.plan: Any = None
        self.verdict: Verdict | None = None
        self.metrics: dict[str, Any] = {}
        self.notes: list[str] = []
        self.history: list[Moment] = []
        self.cut_short = False  # whether work was left undone for lack of time
        self.solved_in_vain = False  # whether the last model was solved and left a gap
        self.seconds: dict[str, float] = defaultdict(float)
        self.progress = Progress(deadline, enabled=settings.method.calls_backend)
        self.infeasibility: Infeasibility | None = None
        self.more_tables: Callable[[Any], Tables] = lambda plan: {}  # of a plan, beside its own
        self.watchers: list[Callable[[], None]] = []  # called after each new plan or bound
        self._sign = -1.0 if instance.maximize else 1.0
        self._bounds: dict[str, float] = {}  # by source, times the sign, so larger is tighter
        self._last_gain = (math.inf, 0.0)  # the gap when it last shrank notably, and the time

    @property
    def objective(self) -> float | None:
        return None if self.verdict is None else self.verdict.objective

    @property
    def bound_source(self) -> str | None:
        return max(self._bounds, key=self._bounds.__getitem__, default=None)

    @property
    def bound(self) -> float | None:
        if not self._bounds:
            return None
        best = max(self._bounds.values())
        near = relative_gap(self._sign * best, self.objective) < 1e-13
        if near and not self.instance.whole_objective:
            return self.objective  # the same number, summed in another order
        return self._sign * min(best, self._reached) + 0.0

    @property
    def optimal(self) -> bool:
        if self.verdict is None or not self.verdict.strict or self.bound is None:
            return False
        allowed = 0.0 if self.instance.whole_objective else OPTIMAL_GAP
        return relative_gap(self.objective, self.bound) <= allowed

    @property
    def closed(self) -> bool:
        """Whether the plan is as good as was asked for."""
        gap = relative_gap(self.objective, self.bound)
        return self.optimal or gap <= self.settings.gap

    @property
    def backend_gap(self) -> float:
        """The gap at which a backend may stop."""
        return max(self.settings.gap, 0.0 if self.instance.whole_objective else OPTIMAL_GAP / 2)

    def improves(self, objective: float) -> bool:
        return self.objective is None or self._sign * objective < self._sign * self.objective

    def check(self, plan: Any) -> Verdict:
        return self.instance.check(plan)

    def prefers(self, verdict: Verdict) -> bool:
        return self.improves(verdict.objective)

    def offer(self, plan: Any, source: str) -> Verdict:
        """Check a plan, and keep it if it is valid, makes no concession and is the best so far."""
        with self.timing("check"):
            verdict = self.check(plan)
        if verdict.strict and self.prefers(verdict):
            self.plan, self.verdict = plan, verdict
            self._changed(source, new_plan=True)
        return verdict

    def report(self, plan: Any) -> Verdict:
        """Keep a baseline's one plan, whatever the checker says of it."""
        with self.timing("check"):
            self.plan, self.verdict = plan, self.check(plan)
        return self.verdict

    @property
    def _reached(self) -> float:
        """The objective that no bound can pass, times the sign."""
        valid = self.verdict is not None and self.verdict.valid
        return self._sign * (self.objective or 0.0) if valid else math.inf

    def prove(self, bound: float, source: str) -> None:
        """Record a bound that holds for every plan at least as good as the best so far."""
        signed = round_up_to(self._sign * bound, self.instance.objective_step)
        if signed > self._bounds.get(source, -math.inf):
            self._bounds[source] = signed
            self._changed(source, new_plan=False)

    def bound_quickly(self, **known: Any) -> None:
        """Prove the paper's bound and our quick ones, unless that has been done.

        A method can pass on what it has `known` already, to save computing it again.
        """
        if "paper_bound" in self.metrics:
            return
        if self.instance.engine == "spark":
            quick_bounds = load_on_spark(self.instance.problem, "quick_bounds")
        else:
            quick_bounds = load_entry(self.instance.problem, "bounds:quick_bounds")
        with self.timing("bound"):
            bounds = quick_bounds(self.instance, **known)
            self.metrics["paper_bound"] = plain(bounds["paper"]) if "paper" in bounds else None
            for source, bound in bounds.items():
                self.prove(bound, source)

    def while_improving(self, share: float = 1.0) -> Deadline:
        """A share of the time left, cut short once the gap has stopped shrinking."""
        began = self.deadline.elapsed

        def stalled() -> bool:
            since = max(self._last_gain[1], began)
            return self.deadline.elapsed - since > max(_PATIENCE, since / 2)

        return Deadline(share * self.deadline.remaining, self.deadline, stalled)

    def has_time_for(self, nonzeros: float, deadline: Deadline) -> bool:
        """Whether a model of this size is worth building before the deadline."""
        if deadline.remaining > _BUILD_SECONDS * nonzeros:
            return True
        self.cut_short = self.cut_short or not deadline.stopped
        return False

    def run_model(
        self,
        name: str,
        model: Model,
        deadline: Deadline,
        on_solution: Callable[[Floats], object],
        start: Floats | None = None,
    ) -> Outcome:
        """Solve an exact model or a relaxation: its bound must hold for the instance."""
        self.metrics["formulation"] = name
        self.progress.say(f"{name} model on {self.settings.backend}: {model.describe()}")
        source = f"{name} model on {self.settings.backend}"
        outcome = self.backend.solve(
            model,
            deadline,
            start=start,
            gap=self.backend_gap,
            on_solution=on_solution,
            on_bound=lambda bound: self.prove(bound, source),
        )
        self.solved_in_vain = outcome.status == "optimal" and not self.closed
        return outcome

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        began = clock()
        try:
            yield
        finally:
            self.seconds[stage] += clock() - began

    def _changed(self, source: str, new_plan: bool) -> None:
        self._drop_contradicted_bounds()
        gap = relative_gap(self.objective, self.bound)
        if gap < (1 - _WORTHWHILE) * self._last_gain[0]:
            self._last_gain = (gap, self.deadline.elapsed)
        self.history.append((self.deadline.elapsed, self.objective, self.bound))
        self.progress.update(self.objective, self.bound, source, new_plan)
        if self.settings.method.searches and self._bounds and self.closed:
            self.deadline.stop()
        for watcher in self.watchers:
            watcher()

    def _drop_contradicted_bounds(self) -> None:
        """A bound past a checked plan is a solver's numerical error, and must not pass as proof."""
        limit = self._reached + _CONTRADICTION * abs(self._reached)
        for source in [source for source, bound in self._bounds.items() if bound > limit]:
            del self._bounds[source]
            note = f"the bound from {source} was discarded: a checked plan is better"
            self.notes += [] if note in self.notes else [note]
