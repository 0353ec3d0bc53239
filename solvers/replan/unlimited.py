"""The ordinary search inside a re-plan. Its bound holds under any limit on moves."""

from dataclasses import replace
from typing import Any

from ...core.deadline import Deadline, clock
from ...heuristics.replan.dealing import aligned
from ...problems.placement import Placement
from ...problems.replan.baseline import Placing
from ..methods import DEFAULT_FORMULATION, DEFAULT_METHOD, find_method
from ..progress import Progress
from ..search import Search
from .search import Replanning

_PASSING_SHARE = 0.1


class Unlimited:
    """Under a `binding` limit the method is `auto`, and its plan is looked at only in the end."""

    def __init__(self, outer: Replanning, instance: Placing, binding: bool) -> None:
        settings = outer.settings
        if binding:
            method = find_method(instance.problem, DEFAULT_METHOD)
            own = {"formulation": DEFAULT_FORMULATION, "write_model": None, "options": {}}
            settings = replace(settings, method=method, **own)
        self.outer, self._binding = outer, binding
        self.search = search = Search(instance, settings, outer.deadline.part())
        search.backend, search.seconds = outer.backend, outer.seconds
        search.progress = Progress(outer.deadline, enabled=False)
        self._passed: Any = None
        self._next_pass = 0.0

    def bound_quickly(self) -> None:
        self.search.bound_quickly()
        self.outer.metrics |= self.search.metrics
        self._pass_bound()

    def run(self, deadline: Deadline) -> Placement:
        """Returns the best plan, whatever its moves."""
        outer, search = self.outer, self.search
        search.deadline, self._passed = deadline, outer.plan
        search.plan, search.verdict = outer.plan, outer.verdict
        search.watchers += [] if self._binding else [self._pass_now_and_then]
        if not search.closed or search.settings.write_model:
            search.settings.method.load()(search, **search.settings.options)
        self._pass_plan()
        self._pass_bound()
        outer.notes += search.notes
        outer.cut_short |= search.cut_short or (deadline.expired and not deadline.stopped)
        if not self._binding:
            outer.metrics |= search.metrics
            outer.solved_in_vain = search.solved_in_vain
        return search.plan

    def _pass_now_and_then(self) -> None:
        if self.search.plan is not self._passed and (began := clock()) >= self._next_pass:
            self._pass_plan()
            self._next_pass = began + (clock() - began) / _PASSING_SHARE
        self._pass_bound()

    def _pass_plan(self) -> None:
        if self.search.plan is not self._passed:
            self._passed = self.search.plan
            self.outer.propose(aligned(self.outer.situation, self._passed.machine), "search")

    def _pass_bound(self) -> None:
        if (bound := self.search.bound) is not None:
            self.outer.prove(bound, str(self.search.bound_source))
