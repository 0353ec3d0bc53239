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

from ...core.arrays import Flags, Floats, Ints, any_in_rows
from ...core.arrow import distinct_rows
from ...core.model import Model, ModelBuilder

_TOLERANCE = 1e-3
"""Rounding needs no more."""


@dataclass(frozen=True)
class Relaxation:
    """Column i of the model's first block gives `rectangle[i]` to `broker[i]`."""

    model: Model
    broker: Ints
    rectangle: Ints


def filter_relaxation(
    allowed: Flags, inside: Flags, load: Floats, volume: Floats, alpha: Ints, room: Floats
) -> Relaxation:
    """By subscriber: the brokers `allowed`, the rectangles that it is `inside`, and its `load`."""
    first, kind = distinct_rows(np.hstack([allowed, inside]))
    allowed, inside, load = allowed[first], inside[first], np.bincount(kind, load).astype(float)
    useful = [_useful(inside[own], volume) for own in allowed.T]
    broker = np.repeat(np.arange(len(useful)), [len(own) for own in useful])
    rectangle, builder = np.concatenate(useful), ModelBuilder()
    cost = volume[rectangle] / (volume.max() or 1.0)
    taken = builder.columns("filter", len(broker), cost=cost, integer=False)
    builder.add(builder.rows(len(alpha), upper=alpha)[broker], taken)
    served, loads = builder.rows(len(load), lower=1), builder.rows(len(room), upper=room)
    for number, own in enumerate(useful):
        members = np.flatnonzero(allowed[:, number])
        loading = load[members] > 0
        attached = builder.columns("attached", int(loading.sum()), integer=False)
        builder.add(served[members[loading]], attached)
        builder.add(loads[number], attached, load[members[loading]])
        rows = served[members]
        rows[loading] = builder.rows(len(attached), lower=0)
        builder.add(rows[loading], attached, -1.0)
        member, column = np.nonzero(inside[np.ix_(members, own)])
        builder.add(rows[member], taken[broker == number][column])
    return Relaxation(replace(builder.build(), tolerance=_TOLERANCE), broker, rectangle)


def _useful(inside: Flags, volume: Floats) -> Ints:
    """The rectangles that contain someone, and not only those whom a smaller one contains."""
    order = np.argsort(volume, kind="stable")
    order = order[any_in_rows(inside.T)[order]]
    if len(order):
        order = order[distinct_rows(inside[:, order].T)[0]]
    holds = inside[:, order].astype(np.float32)
    within = holds.T @ holds == holds.sum(axis=0)  # [a, b]: all of b's are in a
    return order[~np.triu(within, 1).any(axis=0)]
