"""The checker of a cluster's plan: the definition of the problem, applied to it."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ...core.arrays import Flags
from ...core.numbers import TOLERANCE
from ...core.table import Table
from ..base import Verdict, name_each
from ..replan.baseline import MoveLimits
from .metrics import metrics_of
from .plan import NOWHERE, Connections
from .usage import NO_FAILURE, Usage

if TYPE_CHECKING:
    from .instance import Cluster


def check_connections(instance: "Cluster", plan: Connections) -> Verdict:
    return verdict_on(instance.usage(plan))


def verdict_on(usage: Usage) -> Verdict:
    instance, tariff = usage.instance, usage.instance.tariff
    if instance.minimise == "peak":
        objective = usage.shares.max(initial=0)
    else:
        objective = tariff.rent * usage.rent + tariff.fixed
        objective += tariff.forwarded * usage.forwarded + tariff.crossing * usage.crossing
    violations = [*_of_clients(usage), *_of_fleet(usage), *_overloads(usage)]
    metrics = metrics_of(usage)
    if (start := instance.start) is not None:
        moved = instance.moved(usage.plan)
        counted = int(np.count_nonzero(~instance.fleet.closed[start.home[moved]]))
        metrics["moves"] = len(moved)
        if start.max_moves is not None:
            metrics |= {"moves_counted": counted, "max_moves": start.max_moves}
        if start.max_moves is not None and counted > start.max_moves:
            violations.append(
                f"the clients that move number {counted:,}, over the max_moves of "
                f"{start.max_moves:,}"
            )
    return Verdict(float(objective), violations, metrics)


def check_moves(
    instance: "Cluster",
    plan: Connections,
    _: Verdict,
    start: Mapping[str, Table],
    moves: MoveLimits,
) -> Verdict:
    return check_connections(instance.started(start, moves)[0], plan)


def _of_clients(usage: Usage) -> Iterator[str]:
    instance, plan = usage.instance, usage.plan
    placed, pin = plan.machine != NOWHERE, instance.pin
    known = np.append(instance.fleet.numbers(plan.names), NOWHERE)[plan.machine]

    def each(faulty: Flags, cause: str) -> list[str]:
        def sentence(client: int) -> str:
            pinned = f" {instance.fleet.names[pin[client]]!r}" if "pinned" in cause else ""
            return f"client {instance.messaging.client_id(client)!r} {cause}{pinned}"

        return name_each(np.flatnonzero(faulty), sentence, "such clients")

    yield from each(~placed, "has no machine")
    yield from each(placed & (pin != NOWHERE) & (pin != known), "is pinned to another machine,")
    if instance.survive:
        own, other = (np.append(usage.unit, NOWHERE)[at] for at in (plan.machine, plan.backup))
        if placed.any() and (other == NOWHERE).all():
            yield "no client has a backup"
        else:
            yield from each(placed & (other == NOWHERE), "has no backup")
        yield from each(placed & (own == other), f"has its backup in its own {instance.survive}")


def _of_fleet(usage: Usage) -> Iterator[str]:
    fleet, plan = usage.instance.fleet, usage.plan
    used, drained = len(plan.names), np.append(fleet.closed, False)[fleet.numbers(plan.names)]
    causes = {
        "is not in the machines table": usage.kind < 0,
        "is drained, and still in use": drained & (usage.kind >= 0),
        "is known to be in another zone": (plan.zone >= 0) & (plan.zone != usage.zone),
    }
    for cause, faulty in causes.items():
        yield from name_each(
            np.flatnonzero(faulty),
            lambda at, cause=cause: f"machine {plan.names[at]!r} {cause}",
            "such machines",
        )
    if used > fleet.most and fleet.listed is None:
        yield f"the machines in use number {used:,}, and the fleet has {fleet.most:,}"
    if used < fleet.fewest:
        yield f"the machines in use number {used:,}, under the min_machines of {fleet.fewest:,}"
    count = np.bincount(usage.zone, minlength=fleet.zone_count)
    if fleet.spread and np.ptp(count) > 1:
        most, least = fleet.zones[count.argmax()], fleet.zones[count.argmin()]
        yield (
            f"the machines are not spread evenly: zone {most!r} has {count.max():,}, and zone "
            f"{least!r} has {count.min():,}"
        )


def _overloads(usage: Usage) -> list[str]:
    instance, limits = usage.instance, usage.instance.fleet.limits
    full = instance.fleet.full * (1 + TOLERANCE)

    def sentence(cell: int) -> str:
        machine, limit = divmod(cell, len(limits))
        load, down = usage.load[machine, limit], int(usage.down[machine, limit])
        when = ""
        if load <= full * usage.room[machine, limit] and down != NO_FAILURE:
            load = usage.worst[machine, limit]
            when = f" with {instance.survive} {usage.failure(down)!r} down"
        allowed = instance.fleet.allowance[usage.kind[machine], limit]
        return (
            f"machine {usage.plan.names[machine]!r} carries {instance.show(limit, load)}{when}, "
            f"over its {instance.describe_limit(limit, allowed)}"
        )

    return name_each(np.flatnonzero(usage.shares > full), sentence, "overloads")
