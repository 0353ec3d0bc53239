"""The ordinary search inside a re-plan. Its bound holds under any limit on moves."""

from dataclasses import replace
from typing import Any

from ...core.deadline import Deadline, clock
from ...heuristics.replan.assigning import aligned
from ...problems.placement import Placement
from ...problems.replan.baseline import Placing
from ..incumbent import Incumbent
from ..log import Log
from ..problem import DEFAULT_FORMULATION, DEFAULT_METHOD
from ..search import Search
from .incumbent import FewestMoves

_PASSING_SHARE = 0.1


class Unlimited:
    """Under a `binding` limit the method is `auto`, and its plan is looked at only in the end."""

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
