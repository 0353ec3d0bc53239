"""The incumbent of a re-plan, and the ordinary search that passes its plans on to it."""

from dataclasses import replace
from typing import Any

from ...core.arrays import Indices
from ...core.deadline import Deadline, clock
from ...core.pieces import Tables
from ...heuristics.replan.assigning import aligned, with_idle_served
from ...problems.base import Verdict
from ...problems.placement import Placement
from ...problems.replan.baseline import Baseline, Placing
from ...problems.replan.checker import moves_table, with_moves
from ...problems.replan.instance import ReplanInstance
from ..incumbent import Incumbent
from ..log import Log
from ..problem import DEFAULT_FORMULATION, DEFAULT_METHOD, find_problem
from ..result import relative_gap
from ..search import Search

_SAME = 1e-12
_PASSING_SHARE = 0.1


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
            **super().more_tables(plan),
            "moves": moves_table(self.replan.workload, self.baseline, plan),
            "loads": self.replan.loads_table(plan),
        }


def move_counts(verdict: Verdict) -> tuple[int, int, int]:
    """The pairs that leave their machines, those of them that stop, and those that start."""
    metrics, stopped = verdict.metrics, verdict.metrics["pairs_stopped"]
    return metrics["moves"] + stopped, stopped, metrics["pairs_started"]


class Unlimited:
    """The search without a limit on moves. Its bound holds under any limit.

    Under a `binding` limit the method is `auto`, and its plan is looked at only in the end.
    """

    def __init__(
        self, outer: Search[Any], moves: FewestMoves, instance: Placing, binding: bool
    ) -> None:
        settings, log = outer.settings, outer.log
        if binding:
            own = {"formulation": DEFAULT_FORMULATION, "write_model": None, "options": {}}
            settings = replace(settings, method=outer.problem.method(DEFAULT_METHOD), **own)
            log = Log(live=False)
        self.best = Incumbent(instance, outer.problem.check, settings.gap)
        self._search = outer.child(settings=settings, best=self.best, log=log)
        self._outer, self._moves, self._binding = outer, moves, binding
        self._passed: Any = None
        self._next_pass = 0.0

    def bound_quickly(self) -> None:
        self._search.bound_quickly()
        self._outer.log.measure(paper_bound=self._search.log.metrics["paper_bound"])
        self._moves.take_bound(self.best)

    def run(self, deadline: Deadline) -> Placement:
        """Returns the best plan, whatever its moves."""
        best, self._passed = self.best, self._moves.plan
        best.report(self._passed)
        if not self._binding:
            best.watchers.append(self._pass_now_and_then)
        search = self._search.child(deadline=Deadline(None, deadline, lambda: best.closed))
        if not best.closed or search.settings.write_model:
            search.run_method()
        self._pass_plan()
        self._moves.take_bound(best)
        self._outer.log.cut_short(search.log.unfinished or search.deadline.ran_out)
        return best.plan

    def _pass_now_and_then(self, *_: object) -> None:
        if self.best.plan is not self._passed and (began := clock()) >= self._next_pass:
            self._pass_plan()
            self._next_pass = began + (clock() - began) / _PASSING_SHARE
        self._moves.take_bound(self.best)

    def _pass_plan(self) -> None:
        if self.best.plan is not self._passed:
            self._passed = self.best.plan
            self._moves.propose(aligned(self._moves.replan, self._passed.machine), "search")
