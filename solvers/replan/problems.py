"""Where the re-planning of the two placement problems differs."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...bounds.mcss.measures import CostBound, most_machines
from ...bounds.replan import least_cost, machines_remaining, most_received
from ...formulations.replan import FleetMovesModel, McssMovesModel, MovesModel, moves_size
from ...heuristics.replan.maxdatarcvd import FleetChanges
from ...heuristics.replan.mcss import McssChanges
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.mcss.instance import Mcss
from ...problems.placement import UNSERVED
from ...problems.replan.instance import ReplanInstance
from ...problems.replan.needs import Needs


class ForMcss:
    """`unlimited` is the instance with the drain but no limit on moves.

    The moves model, and its `size`, are for the plans that are as good as a given `objective`.
    """

    def __init__(self, instance: Mcss, replan: ReplanInstance) -> None:
        self.unlimited, self._replan, self._needs = instance, replan, Needs.of(instance)
        self.changes = McssChanges(instance, replan, self._needs)

    def bound(self) -> float:
        return self._least.cost

    def size(self, objective: float) -> int:
        return moves_size(self._replan, self._further_machines(objective))

    def model(self, objective: float) -> MovesModel:
        fleet = self._further_machines(objective), self._least.machines
        return McssMovesModel(self.unlimited, self._replan, self._needs, *fleet)

    def _further_machines(self, objective: float) -> int:
        """How many new ones some best plan keeps to. Each needs a pair that is not at home."""
        instance, replan = self.unlimited, self._replan
        servable = instance.servable[instance.workload.topic]
        loose = replan.max_moves + np.count_nonzero(servable & (replan.home == UNSERVED))
        rent = instance.prices.machine * machines_remaining(replan)
        bound = CostBound(0, self._least.traffic + rent, math.nan)
        pairs = instance.workload.audience * instance.servable
        return int(min(loose, most_machines(instance, pairs, bound, objective)))

    @cached_property
    def _least(self) -> CostBound:
        return least_cost(self.unlimited, self._replan, self._needs)


class ForFleet:
    """As `ForMcss`. A drained machine has no capacity."""

    def __init__(self, instance: MaxDataRcvd, replan: ReplanInstance) -> None:
        closed = replan.baseline.closed[: len(instance.capacity)]
        self.unlimited = replace(instance, capacity=instance.capacity * ~closed)
        self._replan, self.changes = replan, FleetChanges(replan)

    def bound(self) -> float:
        return most_received(self.unlimited, self._replan)

    def size(self, objective: float) -> int:
        return moves_size(self._replan, 0)

    def model(self, objective: float) -> MovesModel:
        return FleetMovesModel(self._replan)
