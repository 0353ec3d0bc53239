"""The pattern stage of MaxDataRcvd.

At first all topics but a few heavy ones are fluid, and the LP is solved in a few rounds. Each time
it is, its solution is rounded, more topics turn solid, and the search goes on from the best prices
so far. Once no fluid is left, the model is exact, and is searched like that of MCSS.
"""

from functools import partial

import numpy as np

from ...bounds.maxdatarcvd.merged import capacity_price, fractional_bound
from ...bounds.patterns.generation import ColumnGeneration
from ...core.arrays import Flags, Floats
from ...core.deadline import Deadline
from ...formulations.maxdatarcvd.patterns import FleetPatterns, Prices
from ...formulations.patterns import Machines, Pattern
from ...heuristics.maxdatarcvd.neighbourhoods import Fleet
from ...problems.maxdatarcvd.demand import Filling
from ..patterns import PatternSearch
from .stages import Stages

_FIRST_SOLIDS = 16
_GROWTH = 3
_CONVERGED = 0.03
"""With fluid, the LP is solved to within this share of the gap."""
_ROUNDINGS = 8


class PatternStage:
    def __init__(self, stages: Stages) -> None:
        self.stages, self.search, self.demand = stages, stages.search, stages.demand
        self.search.log.measure(formulation="patterns")
        self._weight = self.demand.rate * (self.demand.count + 1)
        self._bound = -fractional_bound(self.demand) * self.demand.unit
        self._solids = len(self._weight) if stages.has_short_patterns else _FIRST_SOLIDS
        unknown = np.full((2, len(self._weight)), np.nan)
        self._formulate(self._heaviest(), Prices(capacity_price(self.demand), *unknown), [])

    def run(self, deadline: Deadline, alone: bool = False) -> None:
        """With no stage after this one, it is `alone`."""
        self.generate(generating := deadline.part(0.85), deadline)
        if self._exact:
            if generating.expired or not self.stages.has_short_patterns:
                self._round(_ROUNDINGS, deadline)
            self.patterns.close_gap(self.patterns.dive, deadline, alone)

    def generate(self, deadline: Deadline, rounding: Deadline) -> None:
        """Solve the LP with ever less fluid. Its solutions become plans until `rounding` ends."""
        while not self._exact and not deadline.expired:
            self._relax(deadline, _CONVERGED)
            self._round(_ROUNDINGS if deadline.expired else 1, rounding)
            if not deadline.expired:
                self._solidify(self._heaviest())
        if self._exact:
            self._relax(deadline, 1e-4)

    def _relax(self, deadline: Deadline, share: float) -> None:
        self.patterns.relax(deadline, share)
        if (root := self.patterns.root).bound > self._bound:
            make = partial(self.formulation.multipliers, root.duals, root.value)
            self._bound, self.search.best.multipliers["prices"] = root.bound, make

    def make_exact(self) -> None:
        if not self._exact:
            self._solidify(self.demand.count > 0)

    def write(self) -> None:
        self.make_exact()
        self.patterns.write(self._patterns_of(self._machines()))

    def _heaviest(self) -> Flags:
        """Ever more of the best plan's heaviest topics, and all others that are as heavy."""
        hosted, solids = np.unique(self.stages.chunks().topic), self._solids
        self._solids *= _GROWTH
        lightest = np.sort(self._weight[hosted])[-solids] if solids < len(hosted) else 0
        return self._weight >= lightest

    def _solidify(self, turning: Flags) -> None:
        formulation, generation = self.formulation, self.patterns.generation
        prices = formulation.prices(self.patterns.root.duals)
        known = [formulation.filling(pattern) for pattern in generation.patterns]
        self._formulate(turning | (formulation.place >= 0), prices, known)

    def _formulate(self, solid: Flags, prices: Prices, known: list[tuple[int, Filling]]) -> None:
        self.formulation = formulation = FleetPatterns(self.demand, solid, prices)
        self._exact = formulation.model.ordinary == 0

        def offer(_: Floats, machines: Machines, source: str) -> None:
            self.stages.offer(formulation.chunks(machines), source)

        seeds = self._patterns_of(known + self._machines())
        cuts = formulation.cuts if self._exact else None
        generation = ColumnGeneration(formulation.model, seeds, cuts, self.search.deadline)
        self.patterns = PatternSearch(self.search, generation, offer, self.stages.rng)

    def _round(self, times: int, deadline: Deadline) -> None:
        solution, rng = self.patterns.generation.solution, self.stages.rng
        for _ in range(times):
            if solution is not None and not deadline.expired:
                chunks = self.formulation.rounded(solution.patterns, solution.amounts, rng)
                self.stages.complete(chunks, "rounded patterns", deadline)

    def _machines(self) -> list[tuple[int, Filling]]:
        """The kind and the filling of each machine in the best plan."""
        fillings = Fleet(self.demand, self.stages.chunks(), self.stages.rng).fillings
        return list(zip(self.formulation.kind.tolist(), fillings, strict=True))

    def _patterns_of(self, machines: list[tuple[int, Filling]]) -> list[Pattern]:
        return [self.formulation.pattern(kind, filling) for kind, filling in machines]
