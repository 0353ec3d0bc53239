"""Which parameters count for a cluster, and what the protocol's framing adds to a message."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats
from ...core.arrow import compute, to_numpy
from ...core.errors import InputError
from ..parameters import COMPARED, TYPES, flag
from ..units import PRICES, TIMING
from .fleet import COUNTED

MONTHLY = (*PRICES, "cross_zone_price")
_OTHERS = ("message_size", "framing", "headroom", "survive", "min_machines")


def own_parameters(given: Mapping[str, Any], has_table: bool) -> dict[str, Any]:
    """With the defaults. Prices for a month take the place of `vm_cost` and `traffic_cost`."""
    renting, monthly = not has_table and "machines" not in given, given.keys() & MONTHLY
    if renting and monthly and not given.keys() & {"vm", "vm_price"}:
        raise InputError(
            f"{min(monthly)} needs the price of a machine too: give --vm-price or --vm"
        )
    choosing = TYPES in given or COMPARED in given
    defaults: dict[str, Any] = {"minimise": "cost" if renting or choosing else "peak"}
    if choosing and given.get("minimise", "cost") != "cost":
        raise InputError("a choice among machine types needs --minimise cost")
    if has_table and TYPES in given:
        raise InputError("--vm mixed rents machines, so it cannot go with a machines table")
    costs = {} if monthly or "vm" in given else {"vm_cost": 1, "traffic_cost": 0}
    defaults |= costs if given.get("minimise", defaults["minimise"]) == "cost" else {}
    names = ("minimise", *costs, *COUNTED, *TIMING, *MONTHLY, *_OTHERS)
    names += ("machines",) if has_table else ("machines", "zones")
    names += ("vm", "catalogue") if "vm" in given else ()
    own = defaults | {name: given[name] for name in names if name in given}
    if renting and not own.keys() & {*COUNTED, "vm"}:
        limits = ", ".join(map(flag, COUNTED))
        raise InputError(
            "cluster needs --machines or a machines table. To rent machines instead, give --vm or "
            f"what one can carry: {limits}"
        )
    return own


def framed(size: Floats, topic_ids: pa.Array, framing: float | str) -> Floats:
    """The bytes of each topic's message on the wire, taken to be those of a delivery.

    NATS sends ``MSG subject sid size``, two line ends and the payload; the sid has two digits here.
    MQTT has a type, a length, the topic with its length, a packet id, and empty properties.
    """
    if not isinstance(framing, str):
        return size + framing
    name = to_numpy(compute.binary_length(topic_ids))
    if framing == "nats":
        return size + 10 + name + 2 + _digits(size, 10)
    rest = size + 2 + name + 2 + 1
    return 1 + _digits(rest, 128) + rest


def _digits(number: Floats, base: int) -> Floats:
    return np.searchsorted(float(base) ** np.arange(16), np.maximum(number, 1), "right").astype(
        float
    )
