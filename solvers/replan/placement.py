"""`auto` and `ilp` from a placement: mend it, spend the moves well, and prove what we can."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.deadline import Deadline, clock
from ...core.model import fits_in_memory, require_room
from ...core.numbers import plain, show
from ...formulations.replan.moves import MovesModel, moves_size
from ...heuristics.replan.changes import SHRINK, Current
from ...heuristics.replan.dealing import deal
from ...problems.mcss.instance import Mcss
from ...problems.placement import UNSERVED
from ...problems.replan.checker import with_moves
from ...problems.replan.comparison import peak_load
from ..exact import write_if_asked
from ..result import OPTIMAL_GAP, relative_gap
from .notes import note_start
from .overloads import Relief, relieve, too_few_moves
from .problems import ForFleet, ForMcss
from .search import Replanning, upheaval
from .unlimited import Unlimited

_LARGEST_MODEL = 1_000_000
_LARGEST_TO_CALM = 100_000
_CALMING_SECONDS = 5.0
_MOST_ROUNDS = 100
_COMPARED = ("machines", "bandwidth", "pairs_served")


def replan(search: Replanning, faults: list[str]) -> None:
    """`faults` name the rows of the start that were left out."""
    steps = _Steps(search)
    steps.describe_start(faults)
    if steps.mend():
        steps.search_on()
        steps.describe_end()


class _Steps:
    def __init__(self, search: Replanning) -> None:
        self.search, self.situation, instance = search, search.situation, search.instance
        self.problem = (
            ForMcss(instance, self.situation)
            if isinstance(instance, Mcss)
            else ForFleet(instance, self.situation)
        )
        self.limited = search.baseline.max_moves is not None
        self.exact = search.settings.method.name == "ilp"
        self.unlimited = Unlimited(search, self.problem.unlimited, self.limited)
        self._step = 0.0  # the seconds that it takes to make a plan and check it
        self._fewest = 0  # the pairs that leave their homes in any plan
        search.metrics |= {"formulation": "none"} if self.exact else {}

    def describe_start(self, faults: list[str]) -> None:
        """As it would run today. A machine that has left the fleet serves nothing."""
        search, baseline, instance = self.search, self.search.baseline, self.search.instance
        fleet = len(baseline.names) if isinstance(instance, Mcss) else len(instance.capacity)
        machine = np.where(baseline.machine < fleet, baseline.machine, np.int32(UNSERVED))
        with search.timing("check"):
            verdict = instance.check(baseline.named(machine))
        note_start(search, verdict, faults)
        search.metrics["before"] |= self._summary(verdict.metrics, machine)
        if gone := baseline.names[fleet:].to_pylist():
            search.notes.append(
                f"machines of the start that have left the fleet count as drained: {len(gone):,}, "
                f"such as {gone[0]!r}"
            )
        if search.settings.terms.drain:
            search.metrics["drained"] = list(search.settings.terms.drain)

    def mend(self) -> bool:
        """Make a first plan, with as few moves as we can. False if the limit does not allow one."""
        search = self.search
        relieving = search.deadline.part(0.9)
        relief = relieve(search, relieving)
        self._fewest, search.cut_short = relief.least, relieving.expired
        plans = self.problem.changes.mended(relief.staying)
        began, first = clock(), next(plans)
        if relief.leaving > self.situation.max_moves:
            self._explain(relief, first)
            return False
        search.propose(first, "start, mended")
        self._step = clock() - began
        if search.verdict is None or upheaval(search.verdict) != (0, 0, 0):
            while self._has_time(search.deadline) and (other := next(plans, None)) is not None:
                search.propose(other, "start, mended")
        return search.plan is not None

    def search_on(self) -> None:
        search, deadline = self.search, self.search.deadline
        mended = search.plan, search.objective
        self.unlimited.bound_quickly()
        if self.limited:
            self._search_within_limit()
        else:
            self._descend(deadline.part(0.1))
            if self._has_time(deadline) or search.settings.write_model:
                self.unlimited.run(deadline.part(at_most=deadline.remaining - 2 * self._step))
        close = relative_gap(mended[1], search.bound) <= OPTIMAL_GAP
        if close and not search.instance.whole_objective and search.plan is not mended[0]:
            search.report(mended[0])
        self._calm()

    def describe_end(self) -> None:
        search, inner = self.search, self.unlimited.search
        assert search.verdict is not None
        after = {"objective": plain(search.verdict.objective), "valid": True}
        search.metrics["after"] = after | self._summary(search.verdict.metrics, search.plan.machine)
        if self.limited:
            note = (
                f"the status and the bound are those within --max-moves {search.baseline.max_moves}"
            )
            if inner.objective is not None and search.improves(inner.objective):
                note += f"; without that limit, a plan of {show(inner.objective)} is known"
            search.notes.append(note)

    def _search_within_limit(self) -> None:
        search, deadline = self.search, self.search.deadline
        if not (self._has_time(deadline) or search.settings.write_model):
            return
        with search.timing("bound"):
            search.prove(self.problem.bound(), "what cannot move")
        self._descend(deadline.part(0.2))
        size = self._size()
        if self.exact and (search.settings.write_model or not search.closed):
            require_room(MovesModel.name, size, "auto")
        affordable = fits_in_memory(size) and (self.exact or size <= _LARGEST_MODEL)
        if self._has_time(deadline):
            best = self.unlimited.run(deadline.part(0.2 if affordable else 0.5))
            self.problem.changes.learn_from(best.machine)
            self._descend(deadline.part(0.3 if affordable else 1.0))
        finishing = deadline if self.exact else search.while_improving()
        if search.settings.write_model or (affordable and search.has_time_for(size, finishing)):
            built = self._model()
            model = built.build()
            write_if_asked(search, model)
            start = built.write(search.plan.machine, model.columns)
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
            if current is None or current.machine is not search.plan.machine:
                current = Current.of(self.situation, search.plan.machine)
            sign, earlier = -1 if search.instance.maximize else 1, search.objective or 0.0
            for change, share in list(shares.items()):
                if not self._has_time(deadline):
                    return
                if (plan := change(current, share)) is None:
                    del shares[change]
                    continue
                verdict = search.propose(plan, "moves")
                if not (verdict.valid and sign * (earlier - verdict.objective) > 1e-9 * earlier):
                    shares[change] /= SHRINK

    def _calm(self) -> None:
        """Among the plans as good as the best, look for the one with the fewest moves."""
        search, whole = self.search, self.search.deadline
        left = (search.settings.timeout or 0.0) - whole.elapsed
        home = self.situation.home
        away = np.count_nonzero((search.plan.machine != home) & (home != UNSERVED))
        small = moves_size(self.situation, 0) <= _LARGEST_TO_CALM
        if small and away > self._fewest and left > 0 and self._size() <= _LARGEST_TO_CALM:
            deadline = Deadline(min(left, _CALMING_SECONDS), unless=lambda: whole.interrupted)
            built = self._model()
            model = built.fewest_moves(search.objective or 0.0)
            start = built.write(search.plan.machine, model.columns)
            search.backend.solve(
                model, deadline, start=start, on_solution=lambda values: self._use(built, values)
            )

    def _explain(self, relief: Relief, machine: Indices) -> None:
        search, baseline = self.search, self.search.baseline
        plan, wider = baseline.named(machine), replace(baseline, max_moves=relief.leaving)
        with search.timing("check"):
            checked = with_moves(search.instance.check(plan), wider, plan).valid
        reason = too_few_moves(search, relief.least, relief.leaving if checked else None)
        if relief.least > self.situation.max_moves:
            search.infeasibility = reason
        else:
            search.notes.append(reason.message)
            search.metrics["overload"] = reason.facts

    def _size(self) -> int:
        return moves_size(self.situation, self._further_machines())

    def _model(self) -> MovesModel:
        return self.problem.model(self._further_machines())

    def _further_machines(self) -> int:
        objective = self.search.objective
        return self.problem.further_machines(math.inf if objective is None else objective)

    def _use(self, built: MovesModel, values: Floats) -> None:
        self.search.propose(deal(self.situation, *built.read(values)), "moves model")

    def _has_time(self, deadline: Deadline) -> bool:
        """For one more plan."""
        if deadline.remaining > self._step:
            return True
        self.search.cut_short |= not deadline.stopped
        return False

    def _summary(self, metrics: dict[str, Any], machine: Indices) -> dict[str, Any]:
        shared = {name: metrics[name] for name in _COMPARED}
        return shared | {"peak_load": peak_load(self.situation, machine)}
