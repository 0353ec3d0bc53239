"""Load limits. At a load-balance factor β, a leaf takes up to ⌊β × its fair load⌋ subscribers."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...core.numbers import TOLERANCE
from ...core.transport import Transport, transport

_COUNTLESS = 2.0**40
_MANY_ARCS, _FIRST_ARCS = 200_000, 3


@dataclass(frozen=True)
class Balanced:
    """The `flow` at a `factor`, and the `bottleneck` that ruled out any lower one.

    The factor is infinite, and the flow incomplete, where some kind has no leaf at all.
    """

    factor: float
    flow: Transport
    bottleneck: Transport | None


def load_limits(fair: Floats, factor: float) -> Ints:
    return np.minimum(factor * fair * (1 + TOLERANCE), _COUNTLESS).astype(np.int64)


def balance(
    supply: Ints,
    allowed: Flags,
    fair: Floats,
    factor: float,
    maximum_flow: Callable[[Ints, Flags, Ints], Transport] = transport,
) -> Balanced:
    """Place every unit at the least factor, from `factor` up, that permits it.

    A flow that falls short shows a set of leaves that must hold more. The least factor at which
    they can is necessary, and is tried next.
    """
    bottleneck = None
    while (flow := maximum_flow(supply, allowed, load_limits(fair, factor))).left:
        bottleneck = flow
        if not fair[flow.full].any():
            return Balanced(math.inf, flow, bottleneck)
        factor = _least_factor(int(supply[flow.stuck].sum()), fair[flow.full & (fair > 0)])
    return Balanced(factor, flow, bottleneck)


def sparse_transport(supply: Ints, allowed: Flags, size: Ints) -> Transport:
    """A maximum flow that starts with a few arcs for each kind, and is faster where they have many.

    Arcs across the minimum cut are added until there are none left. The cut then holds for all.
    """
    if np.count_nonzero(allowed) < max(_MANY_ARCS, 4 * _FIRST_ARCS * len(supply)):
        return transport(supply, allowed, size)
    arcs, more = np.zeros_like(allowed), _FIRST_ARCS
    _add_arcs(arcs, allowed, np.arange(len(supply)), size > 0, more)
    while True:
        flow, more = transport(supply, arcs, size), 2 * more
        if not _add_arcs(arcs, allowed, np.flatnonzero(flow.stuck), ~flow.full, more):
            return flow


@njit(cache=True)
def _add_arcs(arcs: Flags, allowed: Flags, kinds: Ints, bins: Flags, most: int) -> bool:
    """Give each of the kinds up to `most` arcs to these bins, evenly spread. False if none can."""
    choices, added = np.empty(len(bins) + 1, np.int64), False
    for kind in kinds:
        count = 0
        for choice in range(len(bins)):
            choices[count] = choice
            count += allowed[kind, choice] & bins[choice]
        for step in range(min(most, count)):
            arcs[kind, choices[(kind * 7919 + step * count // min(most, count)) % count]] = True
            added = True
    return added


def _least_factor(units: int, fair: Floats) -> float:
    limits = load_limits(fair, units / fair.sum())
    while limits.sum() < units:
        limits = load_limits(fair, float(np.min((limits + 1) / fair)))
    return float(np.max(limits / fair))
