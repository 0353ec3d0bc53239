"""The stages that `auto` and `ilp` are made of, cheapest first."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from ...bounds.b3m.lagrangian import Lagrangian
from ...bounds.b3m.prices import PricedLagrangian
from ...bounds.b3m.spectral import spectral_bound, spectral_seconds
from ...core.arrays import Flags, Floats
from ...core.deadline import Deadline, Pace
from ...formulations.b3m.coverage import Coverage, Followers, followers_of, relaxed, restrict
from ...formulations.b3m.models import SelectionModel, model_size
from ...formulations.b3m.presolve import presolve, settle
from ...heuristics.b3m.annealing import anneal
from ...heuristics.b3m.greedy import Run
from ...heuristics.b3m.repair import repair, round_demand
from ...heuristics.b3m.sets import any_topic_suffices, needs_every_topic
from ...heuristics.b3m.swaps import Chain
from ...heuristics.b3m.tabu import Tabu
from ...problems.b3m.instance import B3m
from ..result import relative_gap
from ..search import WIDE_GAP, Search

_FIRST_SWEEPS = 40
_FIRST_GROWTH = 3.0
_WIDE, _NARROW = 1.4, 1.1
"""Topics are settled for the prices within this factor of the expected one."""
_WORTHWHILE = 0.9
_SMALL = 1_000_000
"""Up to this size a plan is improved on all the topics, not on the unsettled ones alone."""
_HEAT = 0.08
_TABU_TOPICS = 20_000
_CORE_MODEL = 300_000
_FEW_TOPICS = 24
_CHAINS = (4, 40)
"""The patience of each. One mostly begins afresh, and the other stays near what it has."""
_ROUND_WORK = 300_000_000


class Stages:
    """`coverage` holds every plan as good as the search's. `demand` is that of the best prices."""

    most_rounds, most_sweeps = 12, 2560

    def __init__(self, search: Search[B3m], greedy: Run) -> None:
        self._begin(search, presolve(relaxed(search.instance)), _marginal_price(greedy))

    def _begin(self, search: Search[Any], coverage: Coverage, price: float) -> None:
        self.search, self.coverage = search, coverage
        self.demand: Floats | None = None
        self._rng = np.random.default_rng(search.settings.seed)
        self._price, self._bound, self._bound_price = price, math.inf, 0.0

    def share_costs(self, deadline: Deadline) -> bool:
        """Rounds of ever more sweeps, each turned into a plan, for as long as the gap shrinks.

        False if the deadline ended that.
        """
        sweeps, width = _FIRST_SWEEPS, _WIDE
        for _ in range(self.most_rounds):
            if deadline.expired:
                return False
            before, lowest, highest = self._gap, self._price / width, self._price * width
            lagrangian = self._lagrangian_between(lowest, highest, deadline)
            self._sweep(lagrangian, sweeps, deadline.part(0.7))
            self._round(lagrangian, sweeps, deadline)
            self._price = lagrangian.price
            if lagrangian.sweeps < sweeps / 2:
                return False  # the time that is left would not take another round as far
            if not lowest * 1.01 < lagrangian.price < highest / 1.01:
                width = min(width**2, 1e3)
            elif sweeps < self.most_sweeps and (
                self._gap < _WORTHWHILE * before or sweeps == _FIRST_SWEEPS
            ):
                sweeps, width = (
                    4 * sweeps,
                    _NARROW if lagrangian.coverage.size > _SMALL / 10 else _WIDE,
                )
            else:
                break
        return True

    def tighten(self, deadline: Deadline) -> None:
        """Fix the topics on which all plans as good as the best must agree, given the bound."""
        if self._bound < math.inf and not deadline.expired:
            margin = self._bound * (1 + 1e-9) - (self.search.best.objective or 0.0)
            price = self._bound_price
            self.coverage = settle(self.coverage, price, price, deadline, margin)

    def walk(self, deadline: Deadline) -> None:
        """Tabu walks from the best plan, until it has stood for a time that suits its size."""
        coverage = self.coverage
        if deadline.expired or not 0 < coverage.topics <= _TABU_TOPICS:
            return
        followers = followers_of(coverage)
        tabu, best = Tabu(coverage, followers, self._rng), self.search.best.plan[coverage.origin]
        value, fruitless = coverage.value(best), 0
        while fruitless <= coverage.size // 2 and not deadline.expired:
            found = tabu.walk(best)
            found_value, fruitless = coverage.value(found), fruitless + 1
            if found_value > value * (1 + 1e-12):
                self._offer(coverage, followers, found, "tabu search")
                fruitless = 0
            if found_value >= value:
                best, value = found, found_value

    @property
    def is_hard(self) -> bool:
        """Whether the gap is wide, and the topics too many for a model to close it at once."""
        coverage = self.coverage
        return self._gap > WIDE_GAP and coverage.topics > _FEW_TOPICS and coverage.subscribers > 0

    @property
    def sets_suffice(self) -> bool:
        """Whether each plan is a choice of sets, so that `swap` misses none that `walk` finds."""
        coverage = self.coverage
        return any_topic_suffices(coverage) or (
            not coverage.fractional and needs_every_topic(coverage)
        )

    def bound_spectrally(self, deadline: Deadline) -> None:
        coverage = self.coverage
        suits = self.is_hard and not coverage.fractional
        if suits and spectral_seconds(coverage) < min(deadline.remaining / 4, 2.0):
            self.search.best.prove(spectral_bound(coverage), "spectral")

    def swap(self, deadline: Deadline, patience: int = 3) -> None:
        """Rounds of searches over sets, side by side, until so many in a row gain nothing."""
        coverage, search, fruitless = self.coverage, self.search, 0
        if deadline.expired or not self.is_hard or (coverage.fractional and not self.sets_suffice):
            return
        chains = list(map(partial(Chain, coverage), _CHAINS, self._rng.spawn(len(_CHAINS))))
        followers, work = followers_of(coverage), min(20_000 * coverage.size, _ROUND_WORK)
        with ThreadPoolExecutor(search.settings.threads) as threads:
            while fruitless < patience and not deadline.expired:
                before, plan = search.best.objective, search.best.plan[coverage.origin]
                advance = partial(Chain.advance, plan=plan, work=work, deadline=deadline)
                found = max(threads.map(advance, chains), key=coverage.value)
                self._offer(coverage, followers, found, "search over sets")
                fruitless = fruitless + 1 if search.best.objective == before else 0

    def reheat(self, deadline: Deadline) -> None:
        """Anneal the best plan once more, from a random heat. This suits any size."""
        coverage, heat = self.coverage, _HEAT * 16 ** self._rng.random()
        plan, passes = (
            self.search.best.plan[coverage.origin],
            100 + 10**8 // (coverage.size + 10**4),
        )
        self._anneal(coverage, followers_of(coverage), plan, self._price, passes, deadline, heat)

    def solve_core(self, deadline: Deadline) -> None:
        """Solve for the topics on which the plan and the prices disagree. This proves nothing."""
        if self.demand is None or deadline.expired:
            return
        selected = self.search.best.plan[self.coverage.origin]
        undecided = np.abs(self.demand[self.coverage.origin] - selected) > 0.01
        core = restrict(self.coverage, selected & ~undecided, undecided)
        if 0 < model_size(core) <= min(_CORE_MODEL, 0.7 * model_size(self.coverage)):
            self.solve(self.build(core), deadline, exact=False)

    def build(self, coverage: Coverage) -> SelectionModel:
        return SelectionModel(coverage, self.search.backend.integers_only)

    def solve(self, built: SelectionModel, deadline: Deadline, exact: bool = True) -> None:
        search, coverage, followers = self.search, built.coverage, followers_of(built.coverage)
        start = built.write(search.best.plan[coverage.origin])

        def use(values: Floats) -> None:
            source = "compact model" if exact else "core model"
            self._offer(coverage, followers, built.read(values), source)

        if exact:
            search.run_model("compact", built.model, deadline, use, start)
        else:
            search.log.say(f"core model: {built.model.describe()}")
            gap = min(search.backend_gap, self._gap / 10)
            search.backend.solve(built.model, deadline, start=start, gap=gap, on_solution=use)

    @property
    def _gap(self) -> float:
        return relative_gap(self.search.best.objective, self.search.best.bound)

    def _lagrangian_between(self, lowest: float, highest: float, deadline: Deadline) -> Lagrangian:
        if self.search.settings.certificate:
            whole = relaxed(self.search.instance)
            return PricedLagrangian(whole, self._price, lowest, highest, deadline)
        core = settle(self.coverage, lowest, highest, deadline)
        return Lagrangian(core, self._price, lowest, highest)

    def _sweep(self, lagrangian: Lagrangian, sweeps: int, deadline: Deadline) -> None:
        """The growth falls to 2 / sweeps by the last sweep or by the deadline, if that is first."""
        pace = Pace(deadline)
        while lagrangian.sweeps < sweeps:
            progress = pace.progress(lagrangian.sweeps / sweeps)
            if not lagrangian.sweep(
                _FIRST_GROWTH * (2 / _FIRST_GROWTH / sweeps) ** progress, deadline
            ):
                return
            self.search.best.prove(lagrangian.bound, "Lagrangian")
            if lagrangian.bound < self._bound:
                self._bound, self._bound_price = lagrangian.bound, lagrangian.bound_price
                if isinstance(lagrangian, PricedLagrangian):
                    self.search.best.multipliers["prices"] = lagrangian.multipliers

    def _round(self, lagrangian: Lagrangian, passes: int, deadline: Deadline) -> None:
        """Take the topics in most demand, and anneal from there."""
        coverage = lagrangian.coverage
        if lagrangian.sweeps == 0 or self.search.deadline.expired:
            return
        self.demand = demand = coverage.taken.astype(np.float64)
        demand[coverage.origin] = lagrangian.demand
        if self.coverage.size <= _SMALL or coverage.budget < 0:
            coverage = self.coverage
        followers, selected = (
            followers_of(coverage),
            round_demand(coverage, demand[coverage.origin]),
        )
        self._offer(coverage, followers, selected, "rounded prices")
        self._anneal(coverage, followers, selected, lagrangian.price, passes, deadline.part(0.5))

    def _anneal(
        self,
        coverage: Coverage,
        followers: Followers,
        selected: Flags,
        price: float,
        passes: int,
        deadline: Deadline,
        heat: float = _HEAT,
    ) -> None:
        if coverage.topics and not deadline.expired:
            heat *= float(np.median(coverage.full_values())) if coverage.subscribers else 1.0
            cooling = (price, heat, passes, self._rng, deadline)
            selected = anneal(coverage, followers, selected, *cooling)
            self._offer(coverage, followers, selected, "annealing")

    def _offer(
        self, coverage: Coverage, followers: Followers, selected: Flags, source: str
    ) -> None:
        selected = repair(coverage, followers, selected, self.search.deadline)
        if self.search.best.improves(coverage.value(selected)):
            self.search.best.offer(coverage.lift(selected), source)


def _marginal_price(greedy: Run) -> float:
    """What the last tenth of the greedy's spending gained for each unit, or failing that all."""
    for first in (max(int(np.searchsorted(greedy.spent, 0.9 * greedy.spent[-1])) - 1, 0), 0):
        gained, spent = (
            greedy.value[-1] - greedy.value[first],
            greedy.spent[-1] - greedy.spent[first],
        )
        if gained > 0 and spent > 0:
            return float(gained / spent)
    return 1 / (float(greedy.spent[-1]) or 1.0)
