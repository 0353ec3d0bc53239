"""The limits that MaxDataRcvd can state as one capacity: those that count in plus out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ..units import TIMING, Units
from ..workload import Workload

_OWN = ("machines", "capacity", "max_bandwidth", "max_messages", "message_size", "headroom")


def own_parameters(given: Mapping[str, Any]) -> dict[str, Any]:
    for name in ("vm", "max_in", "max_out"):
        if name in given:
            raise InputError(
                f"maxdatarcvd cannot honour {name}: its machines have one limit on in plus out. "
                "Use --max-bandwidth, --max-messages or --capacity"
            )
    return {name: given[name] for name in (*_OWN, *TIMING) if name in given}


def usable_capacity(workload: Workload, capacity: Floats, units: Units) -> Floats:
    """Each machine's own `capacity` less the headroom, or a limit on all where that is lower."""
    least = min(_in_messages(workload, units).values(), default=np.inf)
    if units.usable < 1:
        capacity = capacity * units.usable.numerator / units.usable.denominator
    return np.minimum(capacity, least)


def binding_limit(workload: Workload, capacity: Floats, units: Units) -> dict[str, str]:
    """The limit that sets the largest machine's capacity, where real units are in use."""
    if not units.timed:
        return {}
    allowed, largest = _in_messages(workload, units), capacity.max(initial=0)
    return {"binding_limit": next((n for n in allowed if allowed[n] == largest), "capacity")}


def _in_messages(workload: Workload, units: Units) -> dict[str, float]:
    allowed = {name: units.allowance(name) for name in units.limits}
    if "max_bandwidth" in allowed:
        allowed["max_bandwidth"] /= _one_size(workload, units)
    return allowed


def _one_size(workload: Workload, units: Units) -> float:
    sizes = units.sizes_of(workload)
    assert sizes is not None
    sizes = sizes[workload.rate > 0]
    if len(sizes) and not 0 < sizes.min() == sizes.max():
        raise InputError(
            "maxdatarcvd can honour max_bandwidth only where all messages have one size above 0. "
            "Give bytes as the rates and use --capacity, or use --max-messages"
        )
    return float(sizes[0]) if len(sizes) else 1.0
