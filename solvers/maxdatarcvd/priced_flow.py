"""The arc-flow model, solved on the few arcs that its LP leaves for a plan near the bound.

The LP is nearly always within a step or two of the optimum. A plan that reaches a `target` uses
only arcs whose regret is at most the bound less the target, and the model on those is small. Its
bound or the step below the target, whichever is higher, holds for every plan. The target starts
at the bound and falls until it meets the best plan.
"""

import math
from dataclasses import replace

import numpy as np

from ...bounds.maxdatarcvd.weights import WeightBound
from ...core.arrays import Flags, Floats
from ...core.deadline import Deadline
from ...formulations.maxdatarcvd.arcflow import ArcFlowModel
from .stages import Stages


def solve_flow(stages: Stages, flow: ArcFlowModel, deadline: Deadline) -> None:
    if deadline.expired:
        return
    search = stages.search
    search.log.measure(formulation=flow.name)
    search.log.say(f"{flow.name} model on {search.settings.backend}: {flow.model.describe()}")
    narrowing = _Narrowing(stages, flow)
    narrowing.set_prices(narrowing.lagrangian.quick_prices(narrowing.best))
    duals = search.backend.solve(flow.relaxed(narrowing.allowed), deadline.part(0.7)).duals
    if duals is not None:
        narrowing.set_prices(flow.prices(duals))
    depth = 0
    while not deadline.expired:
        target = max(narrowing.steps(search.best.bound) - depth, narrowing.best + 1)
        if narrowing.arcs_for(narrowing.best + 1).sum() <= 2 * narrowing.arcs_for(target).sum():
            target = narrowing.best + 1  # not much harder, and it settles the matter
        if not narrowing.solve_for(target, deadline) or target <= narrowing.best + 1:
            return
        depth = 2 * depth + 1


class _Narrowing:
    """Any plan better than the best keeps to the `allowed` arcs. Values are in whole units."""

    def __init__(self, stages: Stages, flow: ArcFlowModel) -> None:
        self.stages, self.search, self.flow = stages, stages.search, flow
        self.lagrangian = WeightBound(flow)
        self.allowed = np.ones(flow.model.columns, np.bool_)
        self.bound, self.regret = math.inf, np.zeros(flow.model.columns)

    @property
    def best(self) -> int:
        return self.steps(self.search.best.objective)

    def steps(self, amount: float | None) -> int:
        return round((amount or 0.0) / self.flow.demand.unit)

    def set_prices(self, prices: Floats) -> None:
        self.bound, self.regret = self.lagrangian.at(prices, self.allowed)
        self.allowed = self.arcs_for(self.best + 1)
        self._prove(max(self.bound, self.best), "prices of chunk weights")

    def solve_for(self, target: int, deadline: Deadline) -> bool:
        """Find a plan that reaches the target or prove that none does; False if cut short."""
        flow, backend = self.flow, self.search.settings.backend
        model = replace(flow.model, upper=flow.model.upper * self.arcs_for(target))

        def prove(bound: float) -> None:
            steps = bound / flow.demand.unit * (1 + 1e-12)
            self._prove(max(steps, target - 1, self.best), f"{flow.name} model on {backend}")

        outcome = self.search.backend.solve(
            model,
            deadline,
            gap=self.search.backend_gap,
            on_solution=lambda values: self.stages.offer(flow.read(values), f"{flow.name} model"),
            on_bound=prove,
        )
        return outcome.status == "optimal"

    def arcs_for(self, target: int) -> Flags:
        return self.allowed & (self.regret <= max(self.bound - target, 0) + 1e-9 * self.bound)

    def _prove(self, steps: float, source: str) -> None:
        self.search.best.prove(math.floor(steps) * self.flow.demand.unit, source)
