"""The baseline: clients take the machines in turn, as behind a load balancer."""

import math

from ...bounds.cluster.loads import Loads
from ...core.deadline import Deadline
from ...formulations.cluster.slots import most_in_use, pinned_slots
from ...heuristics.cluster.placing import in_turn
from ...problems.cluster.checker import check_connections
from ...problems.cluster.instance import Cluster
from ...problems.cluster.plan import Connections
from ..search import Search

_MANY, _PATIENCE = 20, 4


def round_robin(search: Search[Cluster]) -> None:
    search.best.report(plan_in_turn(search.instance, search.deadline))


def plan_in_turn(instance: Cluster, deadline: Deadline) -> Connections:
    """On all of a fixed fleet. Rented machines are added until the limits hold.

    More machines also forward more. Once they no longer help, the lowest peak is the answer.
    """
    fleet, pinned, most = instance.fleet, pinned_slots(instance), most_in_use(instance)
    count = min(Loads.of(instance).fewest_machines, most) if fleet.most == math.inf else most
    best, lowest = None, math.inf
    while True:
        slots = pinned.grown(fleet, max(count - pinned.machines, 0))
        plan = slots.plan(instance, in_turn(instance, slots))
        verdict = check_connections(instance, plan)
        peak = verdict.metrics.get("peak", 0)
        if verdict.valid:
            return plan
        if best is None or peak < 0.99 * lowest:
            best, lowest = plan, peak
        if count >= min(most, 2 * len(best.names) + _PATIENCE) or deadline.expired:
            return best
        count = min(
            count + 1 + int(count * min(max(peak - 1, 0.1), 1) / 2) * (count >= _MANY), most
        )
