"""LPRelax of Yu, Agarwal and Yang, for a sample of the subscribers.

    minimise    Σ volume[k] · y[b, k]
    subject to  Σ_k y[b, k] ≤ α[b]                       (C1)
                Σ_b x[j, b] ≥ 1, over j's candidates     (C2)
                Σ_j load[j] · x[j, b] ≤ room[b]          (C3)
                x[j, b] ≤ Σ y[b, k], over the k around j (C4)

Three reductions keep its value. Subscribers with the same candidates and rectangles are one. One
who adds no load needs no x: its rows (C2) and (C4) become one. And a broker has no use for a
rectangle if another, no larger, contains all of its candidates that this one does.
"""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ...core.arrays import Flags, Floats, Ints
from ...core.arrow import distinct_rows
from ...core.deadline import Deadline
from ...core.model import Model, ModelBuilder, most_nonzeros

_TOLERANCE = 1e-3
"""Rounding needs no more."""
_SECONDS_PER_NONZERO = 5e-7
"""Assembling the model and handing it over, which no deadline can interrupt."""


@dataclass(frozen=True)
class Relaxation:
    """Column i of the model's first block gives `rectangle[i]` to `broker[i]`.

    The model's costs are in multiples of the `unit`.
    """

    model: Model
    broker: Ints
    rectangle: Ints
    unit: float


def filter_relaxation(
    allowed: Flags,
    inside: Flags,
    load: Floats,
    volume: Floats,
    alpha: Ints,
    room: Floats,
    deadline: Deadline,
    subscribers: Ints,
    brokers: Ints,
) -> Relaxation | None:
    """By subscriber: the brokers `allowed`, the rectangles that it is `inside`, and its `load`.

    The last two arguments name them. None if the LP is too large for the time or the memory.
    """
    first, kind = distinct_rows(np.hstack([allowed, inside]))
    allowed, inside, load = allowed[first], inside[first], np.bincount(kind, load).astype(float)
    useful, nonzeros, by_volume = [], 0, np.argsort(volume, kind="stable")
    for own in allowed.T:
        holds = inside[own]
        bits = np.packbits(np.pad(holds, ((0, -len(holds) % 64), (0, 0))), axis=0)
        useful.append(_useful(np.ascontiguousarray(bits.T).view(np.uint64), by_volume))
        nonzeros += np.count_nonzero(holds[:, useful[-1]])
        if nonzeros > min(most_nonzeros(), deadline.remaining / _SECONDS_PER_NONZERO):
            return None
    broker = np.repeat(np.arange(len(useful)), [len(own) for own in useful])
    rectangle, builder = np.concatenate(useful), ModelBuilder()
    unit, who = float(volume.max() or 1.0), subscribers[first]
    keys = {"broker": brokers[broker], "rectangle": rectangle}
    taken = builder.columns("filter", len(broker), cost=volume[rectangle] / unit, **keys)
    builder.add(builder.rows(len(alpha), "alpha", upper=alpha, broker=brokers)[broker], taken)
    served = builder.rows(len(load), "attached", lower=1, subscriber=who)
    loads = builder.rows(len(room), "load", upper=room, broker=brokers)
    for number, own in enumerate(useful):
        members = np.flatnonzero(allowed[:, number])
        loading = load[members] > 0
        keys = {"subscriber": who[members[loading]], "broker": brokers[number]}
        attached = builder.columns("attach", int(loading.sum()), **keys)
        builder.add(served[members[loading]], attached)
        builder.add(loads[number], attached, load[members[loading]])
        rows = served[members]
        rows[loading] = builder.rows(len(attached), "covered", lower=0, **keys)
        builder.add(rows[loading], attached, -1.0)
        member, column = np.nonzero(inside[np.ix_(members, own)])
        builder.add(rows[member], taken[broker == number][column])
    return Relaxation(
        replace(builder.build().linear(), tolerance=_TOLERANCE), broker, rectangle, unit
    )


@njit(cache=True)
def _useful(holds: NDArray[np.uint64], by_volume: Ints) -> Ints:
    """The rectangles that contain someone, and not only those whom a smaller one contains.

    Each rectangle has a bit for each subscriber that it `holds`.
    """
    kept, count = np.empty_like(by_volume), 0
    for rectangle in by_volume:
        needless, smaller = not holds[rectangle].any(), count
        while smaller > 0 and not needless:
            smaller, word = smaller - 1, 0
            while word < holds.shape[1] and not (
                holds[rectangle, word] & ~holds[kept[smaller], word]
            ):
                word += 1
            needless = word == holds.shape[1]
        kept[count] = rectangle
        count += not needless
    return kept[:count]
