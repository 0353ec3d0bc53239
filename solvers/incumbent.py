"""The best checked plan, the best bound, and how the two moved."""

import math
from collections.abc import Callable, Mapping
from itertools import groupby
from typing import Any

import pyarrow as pa

from ..core.arrays import Floats
from ..core.deadline import clock
from ..core.numbers import plain, round_up_to
from ..core.pieces import Tables
from ..problems.base import Instance, Solvable, Verdict
from .result import CERTIFICATE, OPTIMAL_GAP, relative_gap

Moment = tuple[float, float | None, float | None]
"""The seconds so far, the objective and the bound."""

MOST_MOMENTS = 200
_CONTRADICTION = 1e-9
_TIE = 1e-13
_WORTHWHILE = 0.02


class Incumbent:
    """Methods `offer` plans and `prove` bounds. The status follows from those two alone.

    Attributes
    ----------
    closed
        Whether the plan is within the `gap` that was asked for.
    gained_at
        When the gap last shrank notably. This and the `history` are in the time of `clock`.
    discarded
        The sources of the bounds that a checked plan contradicted.
    extras
        By name, what makes each further table of the plan's folder, or several by their names.
    multipliers
        For a certificate: by the stage that found them, what makes its best multipliers.
    watchers
        Called after each new plan or bound, with its source and whether it is a plan.
    """

    def __init__(
        self, instance: Instance[Any] | Solvable, check: Callable[[Any, Any], Verdict], gap: float
    ) -> None:
        self.instance, self.gap, self._check = instance, gap, check
        self.plan: Any = None
        self.verdict: Verdict | None = None
        self.closed, self.gained_at, self.check_seconds = False, 0.0, 0.0
        self.history: list[Moment] = []
        self.discarded: list[str] = []
        self.extras: dict[str, Callable[[], pa.Table | Tables]] = {}
        self.multipliers: dict[str, Callable[[], Mapping[str, Floats]]] = {}
        self.watchers: list[Callable[[str, bool], None]] = []
        self._sign = -1.0 if instance.maximize else 1.0
        self._bounds: dict[str, float] = {}  # by source, times the sign, so larger is tighter
        self._gap_at_gain = math.inf

    @property
    def objective(self) -> float | None:
        return None if self.verdict is None else self.verdict.objective

    @property
    def bound_source(self) -> str | None:
        """The certificate, if that proves as much as any other up to its margin for rounding."""
        source = max(self._bounds, key=self._bounds.__getitem__, default=None)
        if (
            source
            and relative_gap(self._bounds.get(CERTIFICATE), self._bounds[source]) <= self._margin
        ):
            return CERTIFICATE
        return source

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

    def improves(self, objective: float) -> bool:
        return self.objective is None or self._sign * objective < self._sign * self.objective

    def prefers(self, verdict: Verdict) -> bool:
        return self.improves(verdict.objective)

    def check(self, plan: Any) -> Verdict:
        began = clock()
        verdict = self._check(self.instance, plan)
        self.check_seconds += clock() - began
        return verdict

    def offer(self, plan: Any, source: str, wins_ties: bool = False) -> Verdict:
        """Check a plan, and keep it if it is valid, makes no concession and is the best so far."""
        verdict = self.check(plan)
        tied = wins_ties and relative_gap(verdict.objective, self.objective) < _TIE
        if verdict.strict and (tied or self.prefers(verdict)):
            self.plan, self.verdict = plan, verdict
            self._changed(source, new_plan=True)
        return verdict

    def report(self, plan: Any) -> Verdict:
        """Keep a plan whatever the checker says of it, as a baseline does with its only one."""
        self.plan, self.verdict = plan, self.check(plan)
        self._update_closed()
        return self.verdict

    def prove(self, bound: float, source: str) -> None:
        """Record a bound that holds for every plan at least as good as the best so far."""
        signed = round_up_to(self._sign * bound, self.instance.objective_step)
        if signed > self._bounds.get(source, -math.inf):
            self._bounds[source] = signed
            self._changed(source, new_plan=False)

    def take_bound(self, other: "Incumbent") -> None:
        """From a search whose plans include all of ours."""
        if other.bound is not None:
            self.prove(other.bound, str(other.bound_source))

    def more_tables(self, plan: Any) -> Tables:
        """The tables that a plan's folder has beside the instance's own."""
        tables: dict[str, Any] = {}
        for name, make in self.extras.items():
            tables |= made if isinstance(made := make(), Mapping) else {name: made}
        return tables

    @property
    def _margin(self) -> float:
        return 0.0 if self.instance.whole_objective else OPTIMAL_GAP / 10

    @property
    def _reached(self) -> float:
        """The objective that no bound can pass, times the sign."""
        valid = self.verdict is not None and self.verdict.valid
        return self._sign * (self.objective or 0.0) if valid else math.inf

    def _changed(self, source: str, new_plan: bool) -> None:
        self._drop_contradicted_bounds()
        self._update_closed()
        gap = relative_gap(self.objective, self.bound)
        if gap < (1 - _WORTHWHILE) * self._gap_at_gain:
            self._gap_at_gain, self.gained_at = gap, clock()
        self.history.append((clock(), self.objective, self.bound))
        for watcher in self.watchers:
            watcher(source, new_plan)

    def _update_closed(self) -> None:
        self.closed = self.optimal or relative_gap(self.objective, self.bound) <= self.gap

    def _drop_contradicted_bounds(self) -> None:
        """A bound past a checked plan is a solver's numerical error, and must not pass as proof."""
        limit = self._reached + _CONTRADICTION * abs(self._reached)
        for source in [source for source, bound in self._bounds.items() if bound > limit]:
            del self._bounds[source]
            self.discarded.append(source)


def condensed(moments: list[Moment], maximize: bool) -> list[list[float | None]]:
    """The changes and the last moment, thinned evenly. No bound is tighter than the last.

    One that was must have been discarded since, as a checked plan contradicted it.
    """
    sign, last = -1 if maximize else 1, moments[-1][2]

    def held(bound: float | None) -> bool:
        return bound is not None and last is not None and sign * bound <= sign * last

    sound = [(at, objective, bound if held(bound) else None) for at, objective, bound in moments]
    changes = [next(same) for _, same in groupby(sound[:-1], key=lambda moment: moment[1:])]
    kept = [*changes[:: len(changes) // (MOST_MOMENTS - 1) + 1], sound[-1]]
    return [
        [round(at, 6), *(None if value is None else plain(value) for value in values)]
        for at, *values in kept
    ]
