"""The measures of an MCSS plan: the paper's, and those in real units."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.arrays import Floats
from ...core.numbers import plain
from ..delivery import count_dropped
from ..placement import Chunks
from .limits import Limits

if TYPE_CHECKING:
    from .instance import Mcss


def metrics_of(
    instance: "Mcss", chunks: Chunks, machines: int, loads: list[Floats]
) -> dict[str, Any]:
    """`loads` has each machine's load against each limit."""

    def totals(host: Floats, pair: Floats) -> tuple[float, float]:
        return float(np.sum(host[chunks.topic])), float(np.sum(chunks.count * pair[chunks.topic]))

    rate, units, prices = instance.workload.rate, instance.limits.units, instance.prices
    inbound, outbound = totals(rate, rate)
    metrics: dict[str, Any] = {
        "machines": machines,
        "bandwidth": plain(inbound + outbound),
        "inbound": plain(inbound),
        "outbound": plain(outbound),
        "pairs_served": int(chunks.count.sum()),
        "pairs_dropped": count_dropped(instance.workload, chunks),
    }
    filled = [
        load.sum() / max(most, 1e-200)
        for load, most in zip(loads, instance.limits.capacity, strict=True)
    ]
    metrics["idle_cost"] = plain(prices.machine * max(machines - max(filled, default=0), 0))
    if "vm" in instance.parameters:
        metrics["vm"] = instance.parameters["vm"]
    if instance.limits.names != ("capacity",):
        period = float(units.period)
        metrics |= _use_of_limits(instance.limits, loads)
        metrics["messages_per_second"] = plain((inbound + outbound) / period)
        messages = np.bincount(chunks.machine, (chunks.count + 1) * rate[chunks.topic])
        metrics["busiest_messages_per_second"] = plain(messages.max(initial=0) / period)
        if instance.data is not None:
            for way, total in zip(("in", "out"), totals(instance.data, instance.data), strict=True):
                metrics[f"bytes_{way}_per_second"] = plain(total / period)
    if "vm_price" in instance.parameters:
        items = (prices.machine * machines, *totals(prices.host, prices.pair))
        names = ("machines", "inbound", "outbound", "total")
        metrics["monthly_cost"] = dict(zip(names, map(plain, (*items, sum(items))), strict=True))
    return metrics


def _use_of_limits(limits: Limits, loads: list[Floats]) -> dict[str, Any]:
    """The limit that binds is the one whose total load fills the most machines."""
    use = {}
    for name, capacity, load in zip(limits.names, limits.capacity, loads, strict=True):
        share = load / max(capacity, 1e-200)
        use[name] = {
            "allows": limits.units.show(name, capacity),
            "machines_filled": float(share.sum()),
            "fullest": float(share.max(initial=0)),
        }
    return {"binding_limit": max(use, key=lambda name: use[name]["machines_filled"]), "limits": use}
