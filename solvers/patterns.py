"""The search on a pattern model, for MCSS and MaxDataRcvd: its LP, dives, and an exact model.

A solution costs at least the LP's bound plus the reduced costs of its patterns. So one that reaches
a target uses only patterns whose reduced cost is at most the target less the bound. Near the bound
those are few enough to list, and the backend solves the integer model on them.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..bounds.patterns.generation import ColumnGeneration
from ..core.arrays import Floats
from ..core.deadline import Deadline
from ..core.model import Model
from ..core.numbers import round_up_to
from ..formulations.patterns import Machines, Pattern
from ..heuristics.diving import Diver
from .exact import write_if_asked
from .result import OPTIMAL_GAP
from .search import Search

_LISTING_SHARES = (0.3, 0.4, 0.5, 0.8)
"""For each round, the share of the time left that its integer model may take."""
_FIRST_NODES = 300
_FIRST_LISTING = 3000
_NARROWINGS = 6
_MOST_WRITTEN = 200_000
_SMALL = 10_000
_ROUNDING = 1e-14
"""Taking a large offset from a cost must not lift it to the next step."""


class PatternSearch:
    """The model minimises, so its costs are the objective times −1 where that is maximised.

    `offer` turns the ordinary columns' values and the machines into a plan. A model that is not
    `proving` has only some of the instance's plans, and its bounds stay here.
    """

    def __init__(
        self,
        search: Search[Any],
        generation: ColumnGeneration,
        offer: Callable[[Floats, Machines, str], object],
        rng: np.random.Generator,
        proving: bool = True,
    ) -> None:
        self.search, self.generation, self._offer = search, generation, offer
        self.diver, self.root = Diver(generation, self.cutoff, rng), generation.priced
        self._proving, self._sign = proving, -1.0 if search.instance.maximize else 1.0
        self._bound = -math.inf

    @property
    def settled(self) -> bool:
        """Whether the model is known to have nothing better than the best plan."""
        return self._bound > self.cutoff()

    def cutoff(self) -> float:
        """No solution that is worth finding costs more."""
        if self.search.best.objective is None:
            return math.inf
        model, best = self.generation.model, self._sign * self.search.best.objective
        if model.step is None:
            return best - OPTIMAL_GAP * abs(best) / 2
        return self._rounded_up(best) - (1 - 1e-6) * model.step

    def relax(self, deadline: Deadline, share: float = 1e-4) -> None:
        """Solve the LP to within this share of the gap. Call this first."""
        generation = self.generation
        generation.solve(deadline, self.cutoff(), share, self._prove_priced)
        self.root = generation.priced
        self._prove_priced(self.root.bound)

    def relaxation(self, deadline: Deadline) -> Model | None:
        """The LP over the patterns that its optimum needs. None if the deadline comes first."""
        solved = self.generation.solve(deadline, on_bound=self._prove_priced)
        self.root = self.generation.priced
        self.search.log.cut_short(not solved)
        return self._as_stated(self.generation.patterns) if solved else None

    def close_gap(
        self, dive: Callable[[int, Deadline], None], deadline: Deadline, alone: bool
    ) -> None:
        """Dive and then list patterns, with more effort in each round.

        A search that is `alone` spends the rest of a timeout on further dives.
        """
        for effort, share in enumerate(_LISTING_SHARES):
            dive(effort, deadline)
            self._solve_listed(_FIRST_LISTING * 4**effort, deadline.part(share))
        while alone and 0 < deadline.remaining < math.inf and not self.settled:
            dive(len(_LISTING_SHARES), deadline)

    def dive(self, effort: int, deadline: Deadline) -> None:
        """For a model whose ordinary columns leave no choice. `effort` counts from 0."""
        model = self.generation.model
        nodes = _FIRST_NODES * 3**effort + 2 * len(model.packing.count)
        for discrepancies, hasty in ((min(effort, 1), True), (min(effort, 2), False)):
            if self.settled:
                return
            for plan in self.diver.plans(self.root.duals, discrepancies, nodes, deadline, hasty):
                self._offer(np.zeros(model.ordinary), plan, "diving")

    def _solve_listed(self, most: int, deadline: Deadline) -> None:
        """Solve for the furthest target that leaves no more than `most` patterns."""
        model, allowance = self.generation.model, self.cutoff() - self.root.bound
        for _ in range(_NARROWINGS):
            target = self._rounded_down(self.root.bound + allowance)
            beyond = target + (model.step or 0.0)
            if self.settled or deadline.expired or beyond <= self._bound:
                return
            if (patterns := self._within(target, most, deadline)) is not None:
                self._solve(patterns, target, beyond, deadline)
                return
            allowance /= 4

    def write(self, plan: Iterable[Pattern]) -> None:
        """Write a model that has the instance's optimum, or say so where that is too large."""
        search, generation = self.search, self.generation
        best = math.inf if search.best.objective is None else self._sign * search.best.objective
        for target in (math.inf, best):
            if (patterns := self._within(target, _MOST_WRITTEN, Deadline())) is not None:
                break
        else:
            patterns = list(dict.fromkeys([*generation.patterns, *plan]))
            search.log.note(
                f"the written model has only the {len(patterns):,} patterns that the search and "
                f"its plan used, because a better plan could use more than {_MOST_WRITTEN:,}. "
                "Its optimum is a plan, but no bound. --formulation compact writes a whole model"
            )
        write_if_asked(search, self._as_stated(patterns))

    def _as_stated(self, patterns: list[Pattern]) -> Model:
        model, sign = self.generation.model.over(patterns), self._sign
        return replace(model, cost=sign * model.cost, offset=sign * model.offset, maximize=sign < 0)

    def _allowance(self, target: float) -> float:
        """The most that a solution's reduced costs add up to, if it reaches the target."""
        root = self.root
        return max(target - root.bound, 0) + 1e-9 * (self.generation.unit + root.floors.max())

    def _within(self, target: float, most: int, deadline: Deadline) -> list[Pattern] | None:
        """The patterns that a solution can use if it costs no more than the target."""
        floors = self.root.floors - self._allowance(target)
        return self.generation.pricing.every(self.root.value, floors, most, deadline)

    def _solve(
        self, patterns: list[Pattern], target: float, beyond: float, deadline: Deadline
    ) -> None:
        """Any solution that is not in this model costs `beyond` or more."""
        search, own = self.search, self.generation.model.ordinary
        model = self.generation.model.over(patterns)
        model = _without_slack(model, self.root.duals, self._allowance(target))
        if self.generation.model.rented and model.cost[0] > 0:
            affordable = (target * (1 + 1e-9) - model.offset) / model.cost[0]
            model.upper[0] = max(min(model.upper[0], np.floor(affordable)), 0)
        source = f"patterns model on {search.settings.backend}"

        def use(values: Floats) -> None:
            amounts = values[own:].astype(np.int64).tolist()
            machines = +Counter(dict(zip(patterns, amounts, strict=True)))
            self._offer(values[:own], machines, "patterns model")

        search.log.say(f"{source}: {model.describe()}")
        outcome = search.backend.solve(
            model,
            deadline,
            gap=search.backend_gap,
            on_solution=use,
            on_bound=lambda bound: self._prove(min(bound, beyond), source),
        )
        if outcome.status == "infeasible":
            self._prove(beyond, source)

    def _prove_priced(self, bound: float) -> None:
        self._prove(bound, "prices of patterns")

    def _prove(self, bound: float, source: str) -> None:
        bound = self._rounded_up(bound - _ROUNDING * abs(bound))
        if bound > self._bound:
            self._bound = bound
            if self._proving:
                self.search.best.prove(self._sign * bound, source)

    def _rounded_up(self, cost: float) -> float:
        model = self.generation.model
        if model.step is None:
            return cost
        return model.whole.offset + round_up_to(cost - model.whole.offset, model.step)

    def _rounded_down(self, cost: float) -> float:
        """A cost that plans can have, so that the next one is a whole step beyond it."""
        offset, step = self.generation.model.whole.offset, self.generation.model.step
        if step is None or not math.isfinite(cost):
            return cost
        return offset + math.floor((cost - offset) / step) * step


def _without_slack(model: Model, duals: Floats, allowance: float) -> Model:
    """Make an equation of each row in whole numbers where one unit of slack would cost too much.

    A solver is far quicker to refute a partition than a cover.
    """
    duals = np.pad(duals, (0, model.rows - len(duals)))
    limit = np.where(duals > 0, model.row_lower, model.row_upper)
    awkward = (model.value % 1 != 0) | (np.abs(model.value) > _SMALL) | ~model.integer[model.index]
    whole = np.bincount(model.row_of_entries(), awkward, model.rows) == 0
    tight = whole & (np.abs(duals) > allowance) & (np.floor(limit) == limit)
    lower, upper = (np.where(tight, limit, side) for side in (model.row_lower, model.row_upper))
    return replace(model, row_lower=lower, row_upper=upper, proving=True)
