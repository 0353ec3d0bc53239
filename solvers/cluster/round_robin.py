"""The baseline: clients take the machines in turn, as behind a load balancer."""

import math

from ...bounds.cluster.loads import Loads
from ...formulations.cluster.slots import most_in_use, pinned_slots
from ...heuristics.cluster.placing import in_turn
from ...problems.cluster.checker import check_connections
from ...problems.cluster.instance import Cluster
from ...problems.cluster.plan import Connections
from ..search import Search

_GROWTH = 1.05


def round_robin(search: Search[Cluster]) -> None:
    search.best.report(plan_in_turn(search.instance))


def plan_in_turn(instance: Cluster) -> Connections:
    """On all of a fixed fleet. Rented machines are added until the limits hold, or none would help."""
    fleet, pinned = instance.fleet, pinned_slots(instance)
    most, lowest = most_in_use(instance), math.inf
    count = min(Loads.of(instance).fewest_machines, most) if fleet.most == math.inf else most
    while True:
        slots = pinned.grown(fleet, max(count - pinned.machines, 0))
        plan = slots.plan(instance, in_turn(instance, slots))
        verdict = check_connections(instance, plan)
        peak = verdict.metrics.get("peak", 0)
        if verdict.valid or count >= most or (count > 100 and peak >= lowest):
            return plan
        lowest = min(lowest, peak)
        count = min(int(count * (_GROWTH if count < 100 else max(_GROWTH, min(peak, 2)))) + 1, most)
