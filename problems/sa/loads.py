"""Load limits. At a load-balance factor β, a leaf takes up to ⌊β × its fair load⌋ subscribers."""

import math
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Flags, Floats, Ints
from ...core.numbers import TOLERANCE
from ...core.transport import Transport, transport

_COUNTLESS = 2.0**40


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


def balance(supply: Ints, allowed: Flags, fair: Floats, factor: float) -> Balanced:
    """Place every unit at the least factor, from `factor` up, that permits it.

    A flow that falls short shows a set of leaves that must hold more. The least factor at which
    they can is necessary, and is tried next.
    """
    bottleneck = None
    while (flow := transport(supply, allowed, load_limits(fair, factor))).left:
        bottleneck = flow
        if not fair[flow.full].any():
            return Balanced(math.inf, flow, bottleneck)
        factor = _least_factor(int(supply[flow.stuck].sum()), fair[flow.full & (fair > 0)])
    return Balanced(factor, flow, bottleneck)


def _least_factor(units: int, fair: Floats) -> float:
    limits = load_limits(fair, units / fair.sum())
    while limits.sum() < units:
        limits = load_limits(fair, float(np.min((limits + 1) / fair)))
    return float(np.max(limits / fair))
