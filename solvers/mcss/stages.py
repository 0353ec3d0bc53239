"""The stages that `auto` and `ilp` are made of, cheapest first."""

from functools import partial

import numpy as np

from ...bounds.mcss.lagrangian import Lagrangian, Needs
from ...bounds.mcss.measures import CostBound, cost_bound, measures_of, most_machines, topic_costs
from ...bounds.mcss.quick import quick_bound
from ...bounds.mcss.shares import all_shares
from ...core.arrays import Flags, Floats, Ints
from ...core.deadline import Deadline
from ...core.model import ModelBuilder
from ...formulations.mcss.arcflow import ArcFlowModel
from ...formulations.mcss.choices import Choices, presolve
from ...formulations.mcss.compact import CompactModel
from ...formulations.mcss.hosting import Hosting
from ...formulations.mcss.merged import add_merged
from ...formulations.mcss.thinning import Thinned
from ...heuristics.mcss.cores import HostingCores, cheapest_pairs
from ...heuristics.mcss.reselection import Reselection
from ...heuristics.mcss.tight_packing import TightPacker
from ...heuristics.spread import spread
from ...problems.mcss.instance import Mcss
from ...problems.placement import UNSERVED, Chunks, Placement, chunks_of
from ..cores import Cores
from ..result import relative_gap
from ..search import Search

ExactModel = CompactModel | ArcFlowModel

_SWEEPS = 120
_ANNEALING_PASSES = (8, 24, 72, 216, 648)
_PACKING_WORK = 600_000
"""Attempts × topics that the packer may spend on one selection."""
_MOST_ATTEMPTS = 400
_WIDE_GAP, _FEW_OPEN, _MANY_OPEN = 0.01, 5000, 2_000_000
CORE_SIZE = 1000


def packing_attempts(count: Ints) -> int:
    """Some dozens of pairs get few, since a model packs those at once."""
    affordable = _PACKING_WORK // (int(np.count_nonzero(count)) + 1)
    return min(min(affordable, int(count.sum()) ** 2 // 32) + 3, _MOST_ATTEMPTS)


class Stages:
    """Starts from the search's plan. `taken` is the selection that could cost least, if packed."""

    def __init__(self, search: Search[Mcss], choices: Choices | None = None) -> None:
        self.search, self.instance = search, search.instance
        self.choices = choices = choices or presolve(self.instance)
        search.bound_quickly(choices=choices)
        self.bound = quick_bound(self.instance, choices)
        self._measures = measures_of(self.instance)
        self._reselection = Reselection(choices, *topic_costs(self.instance, self._measures))
        self.rng = np.random.default_rng(search.settings.seed)
        self._certifies = search.settings.certificate and not isinstance(choices, Thinned)
        self.own_plan: Placement | None = None
        self._own_cost = self._least_cost = np.inf
        self.taken = self._taken_in(search.best.plan)

    @property
    def most_machines(self) -> int:
        pairs, cost = self.choices.forced + self.choices.candidates, self.search.best.objective
        return most_machines(self.instance, pairs, self.bound, np.inf if cost is None else cost)

    @property
    def packing_has_room(self) -> bool:
        """Whether a perfect packing of `taken` would beat the best plan."""
        return self.search.best.improves(self._least_cost * (1 + 1e-9))

    def require_machines(self, fewest: int) -> None:
        """Record that every plan worth finding has at least this many machines."""
        if fewest > self.bound.machines:
            cost = self.instance.prices.machine * fewest + self.bound.traffic
            self.bound = CostBound(fewest, self.bound.traffic, cost)

    def improve(self, taken: Flags, deadline: Deadline, source: str = "reselection") -> None:
        """Let each subscriber choose again, and pack."""
        taken = self._reselection.descend(taken, 8, deadline)
        self.pack(self._reselection.descend(taken, 1, deadline, exact=True), deadline, source)

    def anneal(self, deadline: Deadline) -> None:
        """Anneal the best selection for ever longer, while that closes a fair part of the gap."""
        search, idle = self.search, 0
        for passes in _ANNEALING_PASSES if self.choices.subscribers else ():
            began, earlier = deadline.elapsed, self._least_cost
            seed = int(self.rng.integers(2**62))
            taken = self._reselection.anneal(self.taken, passes, seed, deadline)
            if deadline.expired:
                return
            self.improve(taken, deadline, "annealing")
            gained = earlier - self._least_cost > 0.02 * (earlier - self.bound.cost)
            idle = 0 if gained else idle + 1
            if idle == 2 or search.best.closed:
                return
            if deadline.remaining < 2 * (deadline.elapsed - began):
                search.log.cut_short()
                return

    def solve_cores(self, deadline: Deadline) -> None:
        """Where the gap is wide and the whole model is large, solve it on connected parts."""
        search, choices = self.search, self.choices
        wide = relative_gap(search.best.objective, search.best.bound) > _WIDE_GAP
        if deadline.expired or not wide or not _FEW_OPEN < len(choices.topic) < _MANY_OPEN:
            return
        needs, costs = Needs.of(choices), topic_costs(self.instance, self._measures)
        hosting = Hosting.of(choices, choices.counts(self.taken), *costs)
        is_open = (choices.forced == 0) & (choices.candidates > 0)
        cores = Cores(search.child(deadline=deadline), CORE_SIZE, 1000)
        if cores.improve(HostingCores(needs, hosting, is_open).draw):
            taken = cheapest_pairs(needs, hosting.price(hosting.hosted))
            self.improve(taken, search.deadline.part(0.5), "cores")

    def pack(self, taken: Flags, deadline: Deadline, source: str) -> None:
        if self.search.deadline.expired:
            return
        count = self.choices.counts(taken)
        packer = TightPacker(self.instance, count)
        if packer.least_cost < self._least_cost and self.choices.is_covered_by(taken):
            self._least_cost, self.taken = packer.least_cost, taken
        if packer.least_cost < self._own_cost:
            packing = packer.search(packing_attempts(count), deadline, self.rng)
            if packing.cost < self._own_cost:
                self._offer(taken, packing.chunks, source)

    def share_copies(self, deadline: Deadline) -> None:
        """Raise the Lagrangian bound, and now and then turn its choices into a plan."""
        if self.choices.subscribers == 0 or not self._measures or deadline.expired:
            return
        lagrangians = [Lagrangian(self.choices, measure) for measure in self._measures]
        history = []
        for sweep in range(1, _SWEEPS + 1):
            level = sweep > 20 and history[-1] <= history[-20] * (1 + 1e-8)
            milestone = level or sweep in (4, 12, 24) or sweep % 40 == 0
            if not all(lagrangian.sweep(deadline, exact=milestone) for lagrangian in lagrangians):
                return
            least = [lagrangian.bound for lagrangian in lagrangians]
            bound = cost_bound(self.instance, self._measures, least, self.bound.machines)
            self.bound = max(self.bound, bound, key=lambda candidate: candidate.cost)
            self.search.best.prove(bound.cost, "Lagrangian")
            if self._certifies and sum(least) > max(history, default=0):
                self._keep_shares(lagrangians)
            history.append(sum(least))
            if milestone:
                for lagrangian in lagrangians:
                    self.improve(lagrangian.taken, deadline)
            if level:
                return

    def _keep_shares(self, lagrangians: list[Lagrangian]) -> None:
        """Those of the measure that costs the most, of the ones in which a copy weighs anything."""

        def worth(at: int) -> float:
            measure = self._measures[at]
            price = measure.price + self.instance.prices.machine / max(measure.per_machine, 1e-100)
            return price * lagrangians[at].bound * measure.host.any()

        shares = lagrangians[max(range(len(lagrangians)), key=worth)].shares()
        make = partial(all_shares, self.instance.workload, self.choices, shares)
        self.search.best.multipliers["shares"] = make

    def solve_merged(self, deadline: Deadline) -> None:
        """Solve the relaxation, and pack each selection that it finds."""
        builder = ModelBuilder()
        merged = add_merged(
            builder, self.instance, self.choices, self.bound.machines, self.most_machines
        )
        model, count = builder.build(), self.choices.counts(self.taken)
        start = np.zeros(model.columns)
        fewest = max(TightPacker(self.instance, count).fewest, self.bound.machines)
        merged.write(start, self.taken, self.choices.copies(count), fewest)

        def use(values: Floats) -> None:
            self._pack_or_mend(merged.read(values), "merged model")

        self.search.run_model("merged", model, deadline, use, start)

    def pack_exactly(self, kind: type[ExactModel], deadline: Deadline) -> None:
        """Pack the most promising selection with a model. Its bound holds for that one alone."""
        taken = self.taken
        exact = kind(
            self.instance, self.choices.settled(taken), self.bound.machines, self.most_machines
        )
        self.search.log.say(f"packing by the {kind.name} model: {exact.model.describe()}")
        self.search.backend.solve(
            exact.model,
            deadline,
            start=self._start_for(exact),
            gap=self.search.backend_gap,
            on_solution=lambda values: self._offer(taken, exact.read(values)[1], "exact packing"),
        )

    def build(self, kind: type[ExactModel]) -> ExactModel:
        return kind(self.instance, self.choices, self.bound.machines, self.most_machines)

    def solve_exactly(self, exact: ExactModel, deadline: Deadline) -> None:
        def use(values: Floats) -> None:
            self.offer_or_mend(*exact.read(values), f"{exact.name} model")

        self.search.run_model(exact.name, exact.model, deadline, use, self._start_for(exact))

    def offer_or_mend(self, taken: Flags, chunks: Chunks, source: str) -> None:
        if not self._offer(taken, chunks, source):
            self._pack_or_mend(taken, source)

    def _pack_or_mend(self, taken: Flags, source: str) -> None:
        """A solver's tolerance can leave a subscriber a hair short."""
        deadline = self.search.deadline.part(0.2)
        if self.choices.is_covered_by(taken):
            self.pack(taken, deadline, source)
        else:
            self.improve(taken, deadline)

    def _offer(self, taken: Flags, chunks: Chunks, source: str) -> bool:
        plan = spread(self.instance.workload, chunks, self.choices.selection(taken))
        verdict = self.search.best.offer(plan, source)
        if verdict.valid and verdict.objective < self._own_cost:
            self.own_plan, self._own_cost = plan, verdict.objective
        return verdict.valid

    def _start_for(self, exact: ExactModel) -> Floats | None:
        """The best plan may serve a pair that presolve ruled out; our own never does."""
        for plan in filter(None, (self.search.best.plan, self.own_plan)):
            chunks = chunks_of(self.instance.workload, plan)
            machine = np.unique(chunks.machine, return_inverse=True)[1]
            taken = plan.machine[exact.merged.choices.pair] != UNSERVED
            start = exact.write(taken, Chunks(chunks.topic, machine, chunks.count))
            if start is not None and exact.model.admits(start):
                return start
        return None

    def _taken_in(self, plan: Placement | None) -> Flags:
        if plan is None:
            return np.zeros(len(self.choices.pair), np.bool_)
        return plan.machine[self.choices.pair] != UNSERVED
