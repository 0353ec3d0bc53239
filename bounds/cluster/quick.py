"""The bounds that every result of a cluster carries, and why an instance has no plan."""

import math

import numpy as np

from ...core.arrays import first_of
from ...core.numbers import plain
from ...core.text import show
from ...formulations.cluster.audiences import IN, OUT
from ...formulations.cluster.slots import fewest_in_use, most_in_use
from ...problems.base import Infeasibility
from .loads import ROUNDING, Loads


def quick_bound(loads: Loads) -> float:
    instance, tariff = loads.instance, loads.instance.tariff
    if instance.minimise == "peak":
        return loads.least_peak
    return (tariff.rent * least_rent(loads) + least_traffic_cost(loads)) * (1 - 1e-14)


def least_traffic_cost(loads: Loads) -> float:
    """All of the objective but the rent."""
    instance, tariff = loads.instance, loads.instance.tariff
    if loads.audiences.clients == 0:
        return tariff.fixed
    known, wanted = loads.forwarded(loads.ceiling)
    live = min(loads.fewest_live(loads.ceiling, False), loads.audiences.clients)
    forwarded = known[0] + wanted[0] * (live - 1) / live
    far = instance.client_zone >= len(instance.fleet.zones)
    crossing = loads.audiences.own[far][:, [IN[1], OUT[1]]].sum()
    variable = tariff.forwarded * forwarded + tariff.crossing * crossing
    return tariff.fixed + float(variable) * (1 - ROUNDING)


def least_rent(loads: Loads) -> float:
    """Of the fewest machines, one of which holds the heaviest client. Or of the load itself, at the
    best price for a unit of it."""
    fleet, machines = loads.instance.fleet, loads.fewest_machines
    price, room = fleet.price[loads.kinds], fleet.room[loads.kinds] * loads.ceiling
    if machines == 0 or len(price) == 0:
        return 0.0
    if not fleet.types:
        return machines * price.min()
    heaviest = loads.alone.max(axis=0, initial=0)
    holding = np.where(heaviest <= room, price[:, None], price.max()).min(axis=0).max()
    copies = loads.forwarded(loads.ceiling)[0] @ (fleet.counted[IN] + fleet.counted[OUT])
    by_load = ((loads.unavoidable + copies) * (price[:, None] / room).min(axis=0)).max()
    return max((machines - 1) * price.min() + holding, float(by_load) * (1 - ROUNDING))


def find_infeasibility(loads: Loads) -> Infeasibility | None:
    instance, fleet = loads.instance, loads.instance.fleet
    client_id, most = instance.messaging.client_id, most_in_use(instance)
    if (client := first_of(np.append(fleet.closed, False)[instance.pin])) is not None:
        name, machine = client_id(client), fleet.names[instance.pin[client]]
        cause = f"client {name!r} is pinned to machine {machine!r}, which is drained"
        return Infeasibility(cause, {"client": name, "machine": machine})
    if (needed := fewest_in_use(instance)) > most:
        return Infeasibility(_too_few(loads, needed, most), {"machines_needed": needed})
    if loads.audiences.clients == 0:
        return None
    zones = fleet.zone_count if fleet.listed is None else len(set(fleet.zone[loads.kinds]))
    if instance.survive == "zone" and zones < 2:
        return Infeasibility("to survive the loss of a zone takes machines in two", {"zones": 1})
    if loads.client_peak.max() > loads.ceiling:
        return _too_heavy(loads, int(loads.client_peak.argmax()))
    if loads.fewest_machines > most:
        peak = max(loads.least_peak, 1.0)
        down = f" with one {instance.survive} down" if instance.survive else ""
        cause = (
            f"however the clients are placed on {most:,} machine{'' if most == 1 else 's'}, one "
            f"carries {math.floor(1000 * peak) / 10:g}% or more of a limit{down}. Add machines, "
            "or raise the limits"
        )
        return Infeasibility(cause, {"machines": most, "least_peak": peak})
    return None


def _too_few(loads: Loads, needed: int, most: int) -> str:
    instance = loads.instance
    reason = "the pins and the spread over zones need"
    if needed == instance.fleet.fewest:
        reason = "min_machines asks for"
    elif needed == 1 + bool(instance.survive):
        reason = "a client and its backup need" if instance.survive else "the clients need"
    cap = "the fleet has" if most >= instance.fleet.most else "the clients can use only"
    return f"{reason} {needed:,} or more machines, and {cap} {most:,}"


def _too_heavy(loads: Loads, client: int) -> Infeasibility:
    instance, fleet, pin = loads.instance, loads.instance.fleet, loads.instance.pin[client]
    kinds = [pin] if pin >= 0 and fleet.listed is not None else loads.kinds
    shares = loads.alone[client] / fleet.room[kinds]
    best = int(shares.max(axis=1).argmin())
    limit, name = int(shares[best].argmax()), instance.messaging.client_id(client)
    load = float(f"{loads.alone[client, limit]:.10g}")
    cause = (
        f"client {name!r} alone puts {instance.show(limit, load)} on its machine, which is over "
        f"the {instance.describe_limit(limit, fleet.allowance[kinds[best], limit])}. Raise that "
        f"limit {show(math.ceil(100 * shares[best, limit]) / 100)}-fold, or split the client"
    )
    return Infeasibility(cause, {"client": name, "limit": fleet.limits[limit], "load": plain(load)})
