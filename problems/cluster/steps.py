"""Amounts of which every plan's cost, or every load, is a multiple. Bounds round up to them."""

import math
from typing import TYPE_CHECKING

import numpy as np

from ...core.arrays import Floats
from ...core.numbers import LARGEST_EXACT, common_unit
from ..units import BYTE_LIMITS
from .fleet import CONNECTIONS

if TYPE_CHECKING:
    from .instance import Cluster

_FINEST = 2**16


def cost_terms(instance: "Cluster") -> Floats | None:
    """Each objective is a sum of whole multiples of these, if there are any such."""
    tariff, own = instance.tariff, instance.messaging
    shared = own.members.nnz or own.uncovered.any()
    if instance.minimise == "peak" or tariff.crossing or (tariff.forwarded and shared):
        return None
    forwarded = tariff.forwarded * own.published.data if tariff.forwarded else []
    terms = np.r_[tariff.rent * instance.fleet.price, tariff.fixed, forwarded]
    return terms if 2 * terms.sum() * own.clients < LARGEST_EXACT else None


def load_step(instance: "Cluster") -> float | None:
    """Where all machines have one and the same limit: an amount that divides every load.

    F is a multiple of one part in the product of the sizes of a topic's groups.
    """
    own, room, limit = instance.messaging, instance.fleet.room, instance.fleet.limits[0]
    if room.shape[1] > 1 or len(np.unique(room)) != 1:
        return None
    if limit == CONNECTIONS:
        return 1.0
    parts = np.ones(len(own.rate))
    with np.errstate(over="ignore"):
        np.multiply.at(parts, own.queue_topic, own.members.sum(axis=1))
    if own.uncovered.any() or parts.max(initial=1) >= _FINEST:
        return None
    if (whole := math.lcm(*np.unique(parts).astype(int).tolist())) >= _FINEST:
        return None
    each = (
        whole / parts * (instance.size if limit in BYTE_LIMITS and instance.size is not None else 1)
    )
    sent = each[own.published.tocoo().row] * own.published.data
    unit = common_unit(np.r_[each * own.rate, sent])
    return unit and unit / whole
