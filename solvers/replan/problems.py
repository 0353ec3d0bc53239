"""Where the re-planning of the two placement problems differs."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...bounds.mcss.measures import CostBound, most_machines
from ...bounds.replan.move_limit import least_cost, machines_remaining, most_received
from ...formulations.replan.moves import FleetMovesModel, McssMovesModel, MovesModel
from ...heuristics.replan.changes import Changes
from ...heuristics.replan.maxdatarcvd import FleetChanges
from ...heuristics.replan.mcss import McssChanges
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.mcss.instance import Mcss
from ...problems.placement import UNSERVED
from ...problems.replan.instance import ReplanInstance
from ...problems.replan.needs import Needs


class ForMcss:
    """`unlimited` is the instance with the drain but no limit on moves."""

    def __init__(self, instance: Mcss, replan: ReplanInstance) -> None:
        self.unlimited, self._replan, self._needs = instance, replan, Needs.of(instance)
        self.changes: Changes = McssChanges(instance, replan, self._needs)

    def bound(self) -> float:
        return self._least.cost

    def further_machines(self, objective: float) -> int:
        """How many new ones some best plan keeps to. Each needs a pair that is not at home."""
        instance, replan = self.unlimited, self._replan
        servable = instance.servable[instance.workload.topic]
        loose = replan.max_moves + np.count_nonzero(servable & (replan.home == UNSERVED))
        rent = instance.prices.machine * machines_remaining(replan)
        bound = CostBound(0, self._least.traffic + rent, math.nan)
        pairs = instance.workload.audience * instance.servable
        return int(min(loose, most_machines(instance, pairs, bound, objective)))

    def model(self, further: int) -> MovesModel:
        arguments = self._replan, self._needs, further, self._least.machines
        return McssMovesModel(self.unlimited, *arguments)

    @cached_property
    def _least(self) -> CostBound:
        return least_cost(self.unlimited, self._replan, self._needs)


class ForFleet:
    """As `ForMcss`. A drained machine has no capacity."""

    def __init__(self, instance: MaxDataRcvd, replan: ReplanInstance) -> None:
        closed = replan.baseline.closed[: len(instance.capacity)]
        self.unlimited = replace(instance, capacity=instance.capacity * ~closed)
        self._replan = replan
        self.changes: Changes = FleetChanges(replan)

    def bound(self) -> float:
        return most_received(self.unlimited, self._replan)

    def further_machines(self, objective: float) -> int:
        return 0

    def model(self, further: int) -> MovesModel:
        return FleetMovesModel(self._replan)
