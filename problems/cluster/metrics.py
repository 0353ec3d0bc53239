"""The measures of a cluster's plan."""

import math
from collections import Counter
from typing import Any

import numpy as np

from ...core.numbers import plain
from .fleet import CONNECTIONS
from .plan import NOWHERE
from .usage import NO_FAILURE, Usage


def metrics_of(usage: Usage) -> dict[str, Any]:
    instance, fleet = usage.instance, usage.instance.fleet
    messages, period = usage.messages.received + usage.messages.sent, float(instance.units.period)
    metrics: dict[str, Any] = {"machines": len(messages), "forwarded": plain(usage.forwarded)}
    if "vm" in instance.parameters:
        metrics["vm"] = instance.parameters["vm"]
    if fleet.types:
        metrics["types"] = dict(Counter(fleet.types[kind] for kind in sorted(usage.kind)))
    if len(messages):
        metrics["busiest_machine"] = usage.plan.names[int(messages.argmax())]
        metrics["busiest_messages"] = plain(messages.max())
        metrics |= _use_of_limits(usage)
    if instance.units.timed or "period" in instance.parameters:
        metrics["busiest_messages_per_second"] = plain(messages.max(initial=0) / period)
        if fleet.zones and instance.size is not None:
            metrics["bytes_between_zones_per_second"] = plain(usage.crossing / period)
    if fleet.spread and (guessed := usage.guessed_zones):
        metrics["zones_assumed"] = guessed
    if instance.monthly:
        items = {"machines": usage.rent, **instance.client_traffic_cost}
        items["cross_zone"] = instance.units.monthly("cross_zone_price") * usage.crossing
        items["total"] = sum(items.values())
        metrics["monthly_cost"] = {name: plain(cost) for name, cost in items.items()}
    return metrics


def _use_of_limits(usage: Usage) -> dict[str, Any]:
    """`growth` is the factor by which all rates can be multiplied before a limit is reached."""
    instance, fleet, shares = usage.instance, usage.instance.fleet, usage.shares
    machine, limit = divmod(int(shares.argmax()), len(fleet.limits))
    down, metrics = int(usage.down[machine, limit]), {}
    if instance.survive and usage.plan.backup.min() == NOWHERE:
        return {}  # the failures' loads are not known
    if instance.survive:
        metrics["worst_failure"] = None if down == NO_FAILURE else usage.failure(down)
    if fleet.full == math.inf:
        return metrics
    usual = usage.load / usage.room
    of_rates = shares[:, np.array(fleet.limits) != CONNECTIONS].max(initial=0)
    metrics["peak"] = float(shares.max())
    if instance.survive:
        metrics["peak_with_all_up"] = float(usual.max())
    metrics["growth"] = 1 / float(of_rates) if of_rates else None
    metrics["binding_limit"], metrics["limits"] = fleet.limits[limit], {}
    for at, name in enumerate(fleet.limits):
        if (room := usage.room[shares[:, at].argmax(), at]) < np.inf:
            where = "" if (usage.room[:, at] == room).all() else " on the fullest machine"
            metrics["limits"][name] = {
                "allows": instance.show(at, room if room > 1e-100 else 0) + where,
                "machines_filled": float(usual[:, at].sum()),
                "fullest": float(shares[:, at].max()),
            }
    return metrics
