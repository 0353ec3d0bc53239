"""A search among the placements that keep the terms of a re-plan."""

from typing import Any

from ...core.arrays import Indices
from ...core.deadline import Deadline
from ...core.pieces import Tables
from ...heuristics.replan.dealing import with_idle_served
from ...problems.base import Verdict
from ...problems.placement import Placement
from ...problems.replan.baseline import Baseline, Placing
from ...problems.replan.checker import moves_table, with_moves
from ...problems.replan.comparison import loads_table
from ...problems.replan.situation import Situation
from ..result import relative_gap
from ..search import Search
from ..settings import Settings

_SAME = 1e-12


class Replanning(Search[Placing]):
    """A plan must pass the check of its moves too. Of two equally good ones, the calmer is kept."""

    def __init__(
        self, instance: Placing, settings: Settings, deadline: Deadline, baseline: Baseline
    ) -> None:
        super().__init__(instance, settings, deadline)
        self.baseline, self.situation = baseline, Situation.of(instance, baseline)
        self.more_tables = self._changes

    def check(self, plan: Any) -> Verdict:
        return with_moves(super().check(plan), self.baseline, plan)

    def prefers(self, verdict: Verdict) -> bool:
        same = 0.0 if self.instance.whole_objective else _SAME
        if self.verdict is not None and relative_gap(verdict.objective, self.objective) <= same:
            return upheaval(verdict) < upheaval(self.verdict)
        return super().prefers(verdict)

    def propose(self, machine: Indices, source: str) -> Verdict:
        return self.offer(self.baseline.named(with_idle_served(self.situation, machine)), source)

    def _changes(self, plan: Placement) -> Tables:
        return {
            "moves": moves_table(self.instance.workload, self.baseline, plan),
            "loads": loads_table(self.situation, plan),
        }


def upheaval(verdict: Verdict) -> tuple[int, int, int]:
    """The pairs that leave their machines, those of them that stop, and those that start."""
    moves, stopped, started = (
        verdict.metrics[k] for k in ("moves", "pairs_stopped", "pairs_started")
    )
    return moves + stopped, stopped, started
