"""The incumbent of a re-plan."""

from typing import Any

from ...core.arrays import Indices
from ...core.pieces import Tables
from ...heuristics.replan.assigning import with_idle_served
from ...problems.base import Verdict
from ...problems.placement import Placement
from ...problems.replan.baseline import Baseline, Placing
from ...problems.replan.checker import moves_table, with_moves
from ...problems.replan.comparison import loads_table
from ...problems.replan.instance import ReplanInstance
from ..incumbent import Incumbent
from ..problem import find_problem
from ..result import relative_gap

_SAME = 1e-12


class FewestMoves(Incumbent):
    """A plan must pass the check of its moves too. A tie goes to the one with fewer moves."""

    def __init__(self, instance: Placing, gap: float, baseline: Baseline) -> None:
        super().__init__(instance, find_problem(instance.problem).check, gap)
        self.baseline, self.replan = baseline, ReplanInstance.of(instance, baseline)

    def check(self, plan: Any) -> Verdict:
        return with_moves(super().check(plan), self.baseline, plan)

    def prefers(self, verdict: Verdict) -> bool:
        same = 0.0 if self.instance.whole_objective else _SAME
        if self.verdict is not None and relative_gap(verdict.objective, self.objective) <= same:
            return move_counts(verdict) < move_counts(self.verdict)
        return super().prefers(verdict)

    def propose(self, machine: Indices, source: str) -> Verdict:
        return self.offer(self.baseline.named(with_idle_served(self.replan, machine)), source)

    def more_tables(self, plan: Placement) -> Tables:
        return {
            "moves": moves_table(self.replan.workload, self.baseline, plan),
            "loads": loads_table(self.replan, plan),
        }


def move_counts(verdict: Verdict) -> tuple[int, int, int]:
    """The pairs that leave their machines, those of them that stop, and those that start."""
    moves, stopped, started = (
        verdict.metrics[k] for k in ("moves", "pairs_stopped", "pairs_started")
    )
    return moves + stopped, stopped, started
