"""One machine for each client, on a full mesh that forwards between the machines."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ..parameters import (
    MOST_MACHINES,
    SOCIAL_FAMILIES,
    Knob,
    Outline,
    Parameter,
    one_of,
    price,
    size,
    whole_from,
)

_MOST_ZONES = 1000


def _zones(value: Any) -> int | str:
    """Their number, or their names with commas between."""
    if not isinstance(value, Iterable) or str(value).strip().isdecimal():
        return whole_from(1, _MOST_ZONES)(value)
    listed = value.split(",") if isinstance(value, str) else value
    names = [str(name).strip() for name in listed]
    if not names or not all(names) or len({*",".join(names).split(",")}) != len(names):
        raise ValueError('must be a number, or different names with commas between, as "a,b,c"')
    return ",".join(names)


def _framing(value: Any) -> float | str:
    with suppress(ValueError):
        return size(value)
    try:
        return one_of("nats", "mqtt")(value)
    except ValueError as error:
        raise ValueError(f"{error}, or the bytes that are added to a message") from None


_PARAMETERS = {
    "max_connections": Parameter(whole_from(0), "cluster: the clients that a machine can take."),
    "minimise": Parameter(
        one_of("cost", "peak", "forwarded"),
        "cluster: cost (when renting), peak (on a fixed fleet), or forwarded.",
    ),
    "survive": Parameter(
        one_of("machine", "zone", "none"), "cluster: keep the limits with any machine or zone down."
    ),
    "zones": Parameter(_zones, "cluster: the zones to spread machines over, as 3 or a,b,c."),
    "cross_zone_price": Parameter(price, "cluster: the price of a GB between zones."),
    "min_machines": Parameter(whole_from(0, MOST_MACHINES), "cluster: the fewest to use."),
    "framing": Parameter(_framing, "cluster: count the headers of nats or mqtt, or so many bytes."),
}
_SERVICES = {
    "clients": Knob(1000, "the number of clients"),
    "topics": Knob(300, "the number of topics"),
    "per_subscriber": Knob(4, "the topics of each subscriber"),
}
OUTLINE = Outline(
    ("round-robin",), {"services": _SERVICES, **SOCIAL_FAMILIES}, _PARAMETERS, counts_moves=True
)
