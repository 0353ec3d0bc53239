"""`auto` and `ilp` from a placement: mend it, spend the moves well, and prove what we can."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.deadline import Deadline, clock
from ...core.model import fits_in_memory, require_room
from ...core.numbers import plain
from ...core.table import Table
from ...core.text import listing, show
from ...formulations.replan import MovesModel, moves_size
from ...heuristics.replan.assigning import assign_pairs
from ...heuristics.replan.changes import SHRINK, Current
from ...problems.base import Verdict
from ...problems.mcss.instance import Mcss
from ...problems.placement import UNSERVED
from ...problems.replan.baseline import read_baseline
from ...problems.replan.checker import with_moves
from ..exact import write_if_asked
from ..result import OPTIMAL_GAP, relative_gap
from ..search import Search
from ..settings import Settings
from ..start import Start, note_start
from .incumbent import FewestMoves, Unlimited, move_counts
from .overloads import OverloadRepair, repair_overloads, too_few_moves
from .problems import ForFleet, ForMcss

_LARGEST_MODEL = 1_000_000
_LARGEST_TO_MINIMISE = 100_000
_MINIMISING_SECONDS = 5.0
_MOST_ROUNDS = 100
_COMPARED = ("machines", "bandwidth", "pairs_served")


def read_start(
    kind: type[ForMcss | ForFleet], instance: Any, tables: Mapping[str, Table], settings: Settings
) -> Start:
    baseline, faults = read_baseline(instance, tables, settings.moves)
    best = FewestMoves(instance, settings.gap, baseline)

    def run(search: Search[Any]) -> None:
        steps = _Steps(search, best, kind(instance, best.replan))
        steps.describe_start(faults)
        if steps.mend():
            steps.search_on()
            steps.describe_end()

    return Start(best, run)


class _Steps:
    def __init__(self, search: Search[Any], best: FewestMoves, problem: ForMcss | ForFleet) -> None:
        self.search, self.best, self.replan, self.problem = search, best, best.replan, problem
        self.limited = best.baseline.max_moves is not None
        self.exact = search.settings.method.name == "ilp"
        self.unlimited = Unlimited(search, best, problem.unlimited, self.limited)
        self._step = 0.0  # the seconds that it takes to make a plan and check it
        self._fewest = 0  # the pairs that leave their homes in any plan
        if self.exact:
            search.log.measure(formulation="none")

    def describe_start(self, faults: list[str]) -> None:
        """As it would run today. A machine that has left the fleet serves nothing."""
        search, baseline, instance = self.search, self.replan.baseline, self.search.instance
        fleet = len(baseline.names) if isinstance(instance, Mcss) else len(instance.capacity)
        machine = np.where(baseline.machine < fleet, baseline.machine, np.int32(UNSERVED))
        verdict = self._check(machine)
        note_start(search, verdict, faults, **self._summary(verdict.metrics, machine))
        if gone := baseline.names[fleet:].to_pylist():
            names = listing(list(map(repr, gone)))
            search.log.note(f"machines that have left the fleet count as drained: {names}")
        if search.settings.moves.drain:
            search.log.measure(drained=list(search.settings.moves.drain))

    def mend(self) -> bool:
        """Make a first plan, with as few moves as we can. False if the limit does not allow one."""
        search = self.search
        repairing = search.deadline.part(0.9)
        repair = repair_overloads(self.replan, search.backend, repairing)
        self._fewest = repair.least
        search.log.cut_short(repairing.expired)
        plans = self.problem.changes.mended(repair.staying)
        began, first = clock(), next(plans)
        if repair.leaving > self.replan.max_moves:
            self._explain(repair, first)
            return False
        self.best.propose(first, "start, mended")
        self._step = clock() - began
        if self.best.verdict is None or move_counts(self.best.verdict) != (0, 0, 0):
            while self._has_time(search.deadline) and (other := next(plans, None)) is not None:
                self.best.propose(other, "start, mended")
        return self.best.plan is not None

    def search_on(self) -> None:
        search, deadline = self.search, self.search.deadline
        mended = self.best.plan, self.best.objective
        self.unlimited.bound_quickly()
        if self.limited:
            self._search_within_limit()
        else:
            self._descend(deadline.part(0.1))
            if self._has_time(deadline) or search.settings.write_model:
                self.unlimited.run(deadline.part(at_most=deadline.remaining - 2 * self._step))
        close = relative_gap(mended[1], self.best.bound) <= OPTIMAL_GAP
        if close and not search.instance.whole_objective and self.best.plan is not mended[0]:
            self.best.report(mended[0])
        self._minimise_moves()

    def describe_end(self) -> None:
        search, inner, verdict = self.search, self.unlimited.best, self.best.verdict
        assert verdict is not None
        after = {"objective": plain(verdict.objective), "valid": True}
        search.log.measure(after=after | self._summary(verdict.metrics, self.best.plan.machine))
        if (most := self.replan.baseline.max_moves) is not None:
            note = f"the status and the bound are those within --max-moves {most}"
            if inner.objective is not None and self.best.improves(inner.objective):
                note += f"; without that limit, a plan of {show(inner.objective)} is known"
            search.log.note(note)

    def _search_within_limit(self) -> None:
        search, deadline = self.search, self.search.deadline
        if not (self._has_time(deadline) or search.settings.write_model):
            return
        with search.log.timing("bound"):
            self.best.prove(self.problem.bound(), "what cannot move")
        self._descend(deadline.part(0.2))
        size = self.problem.size(self._objective)
        if self.exact and (search.settings.write_model or not self.best.closed):
            require_room(MovesModel.name, size, "auto")
        affordable = fits_in_memory(size) and (self.exact or size <= _LARGEST_MODEL)
        if self._has_time(deadline):
            best = self.unlimited.run(deadline.part(0.2 if affordable else 0.5))
            self.problem.changes.learn_from(best.machine)
            self._descend(deadline.part(0.3 if affordable else 1.0))
        finishing = deadline if self.exact else search.while_improving()
        if search.settings.write_model or (affordable and search.has_time_for(size, finishing)):
            built = self.problem.model(self._objective)
            model = built.build()
            write_if_asked(search, model)
            start = built.write(self.best.plan.machine, model.columns)
            search.run_model(
                built.name, model, finishing, lambda values: self._use(built, values), start
            )

    def _descend(self, deadline: Deadline) -> None:
        """Try each kind of change on the best plan, ever smaller where it does not pay."""
        search, shares = self.search, dict.fromkeys(self.problem.changes.kinds(), 1.0)
        current = None
        for _ in range(_MOST_ROUNDS):
            if not shares or not self._has_time(deadline):
                return
            if current is None or current.machine is not self.best.plan.machine:
                current = Current.of(self.replan, self.best.plan.machine)
            sign, earlier = -1 if search.instance.maximize else 1, self._objective
            for change, share in list(shares.items()):
                if not self._has_time(deadline):
                    return
                if (plan := change(current, share)) is None:
                    del shares[change]
                    continue
                verdict = self.best.propose(plan, "moves")
                if not (verdict.valid and sign * (earlier - verdict.objective) > 1e-9 * earlier):
                    shares[change] /= SHRINK

    def _minimise_moves(self) -> None:
        """Among the plans as good as the best, look for the one with the fewest moves."""
        search, whole = self.search, self.search.deadline
        left = (search.settings.timeout or 0.0) - search.log.elapsed
        home = self.replan.home
        away = np.count_nonzero((self.best.plan.machine != home) & (home != UNSERVED))
        small = moves_size(self.replan, 0) <= _LARGEST_TO_MINIMISE
        promising = small and away > self._fewest and left > 0
        if promising and self.problem.size(self._objective) <= _LARGEST_TO_MINIMISE:
            deadline = Deadline(min(left, _MINIMISING_SECONDS), unless=lambda: whole.interrupted)
            built = self.problem.model(self._objective)
            model = built.fewest_moves(self._objective)
            start = built.write(self.best.plan.machine, model.columns)
            search.backend.solve(
                model, deadline, start=start, on_solution=lambda values: self._use(built, values)
            )

    def _explain(self, repair: OverloadRepair, machine: Indices) -> None:
        search, baseline = self.search, self.replan.baseline
        plan, wider = baseline.named(machine), replace(baseline, max_moves=repair.leaving)
        enough = repair.leaving if with_moves(self._check(machine), wider, plan).valid else None
        overload = self._check(self.replan.home).violations[0]
        reason = too_few_moves(self.replan, overload, repair.least, enough)
        if repair.least > self.replan.max_moves:
            search.log.infeasibility = reason
        else:
            search.log.note(reason.message)
            search.log.measure(overload=reason.facts)

    @property
    def _objective(self) -> float:
        """Once the start is mended, there is a plan."""
        return self.best.objective or 0.0

    def _use(self, built: MovesModel, values: Floats) -> None:
        self.best.propose(assign_pairs(self.replan, *built.read(values)), "moves model")

    def _has_time(self, deadline: Deadline) -> bool:
        """For one more plan."""
        return self.search.has_seconds(self._step, deadline)

    def _check(self, machine: Indices) -> Verdict:
        """Without regard to the moves."""
        search = self.search
        with search.log.timing("check"):
            return search.problem.check(search.instance, self.replan.baseline.named(machine))

    def _summary(self, metrics: dict[str, Any], machine: Indices) -> dict[str, Any]:
        shared = {name: metrics[name] for name in _COMPARED}
        return shared | {"peak_load": self.replan.peak_load(machine)}
