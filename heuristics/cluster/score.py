"""How good the placement in a mesh is."""

from typing import NamedTuple

from ...core.arrays import Floats
from ...core.kernels import bare_kernel, inner_kernel
from ...core.numbers import PLAN_SHARE, TOLERANCE
from ...formulations.cluster.audiences import CONNECTED
from .mesh import CROSSING, FORWARDED, MOVES, WANTED, Mesh, Wiring

FAULTS, OVER, OBJECTIVE, MOVED, NORM, PEAK, EXCESS = range(7)
"""The entries of a score. Scores rank by the first `RANKED` of them, in this order.

FAULTS counts the machines too few in use, and the moves too many. OVER is how far the peak
is above the limits, and EXCESS is the sum of that over all loads. NORM is a p-norm of the shares.
"""
RANKED = 5

_FITS = 1 + PLAN_SHARE * TOLERANCE
_TIE = 1e-11


class Goal(NamedTuple):
    """The objective is `peak` times the peak plus the tariff. The `fewest` must be in use."""

    peak: float
    rent: float
    forwarded: float
    crossing: float
    full: float
    max_moves: float
    fewest: int


@bare_kernel(nogil=True, forceinline=True, error_model="numpy")
def rate(wiring: Wiring, mesh: Mesh, goal: Goal, power: int, shares: Floats, score: Floats) -> None:
    """Fill in the `score`, with p = 2 ** `power`, and the `shares` by state, machine and limit."""
    for state in range(len(shares)):
        _shares(wiring, mesh, state, shares[state])
    peak = excess = 0.0
    for share in shares.flat:
        peak, excess = max(peak, share), excess + max(share - goal.full * _FITS, 0.0)
    score[PEAK], score[EXCESS], score[NORM] = peak, excess, _norm(shares, peak, power)
    score[OVER], score[MOVED] = max(peak - goal.full * _FITS, 0.0), mesh.sums[MOVES]
    used, rent = 0, 0.0
    for machine in range(len(mesh.uses)):
        if mesh.uses[machine]:
            used, rent = used + 1, rent + mesh.price[machine]
    score[FAULTS] = max(mesh.sums[MOVES] - goal.max_moves, 0.0) + max(goal.fewest - used, 0)
    score[OBJECTIVE] = goal.peak * peak + goal.rent * rent + _traffic_cost(mesh, goal)


@inner_kernel()
def is_better(score: Floats, other: Floats) -> bool:
    for at in range(RANKED):
        if abs(score[at] - other[at]) > _TIE * abs(score[at]):
            return score[at] < other[at]
    return False


@inner_kernel()
def _shares(wiring: Wiring, mesh: Mesh, state: int, shares: Floats) -> None:
    """Of the uncovered traffic, each of k machines with clients takes in one part in k, forwards
    that part of what the others want, and gets the other parts of what it wants itself."""
    amounts, live, messages, data = mesh.amounts[state], 0, 0.0, 0.0
    for machine in range(len(amounts)):
        live += amounts[machine, CONNECTED] > 0
        messages, data = messages + amounts[machine, WANTED], data + amounts[machine, WANTED + 1]
    for machine in range(len(amounts)):
        own, part = amounts[machine], (amounts[machine, CONNECTED] > 0) / max(live, 1)
        into = own[0] + part * wiring.entering[0] + (1 - part) * own[WANTED]
        out = own[1] + part * (wiring.entering[1] + messages - own[WANTED])
        bytes_in = own[2] + part * wiring.entering[2] + (1 - part) * own[WANTED + 1]
        bytes_out = own[3] + part * (wiring.entering[3] + data - own[WANTED + 1])
        for limit in range(shares.shape[1]):
            weight = mesh.weight[machine, limit]
            share = into * weight[0] + out * weight[1] + own[CONNECTED] * weight[CONNECTED]
            share += bytes_in * weight[2] + bytes_out * weight[3]
            shares[machine, limit] = share if part else 0.0


@inner_kernel()
def _norm(shares: Floats, peak: float, power: int) -> float:
    if power == 0 or peak <= 0:
        return peak
    total, scale = 0.0, 1 / peak
    for share in shares.flat:
        term = share * scale
        for _ in range(power):
            term = term * term if term > 1e-9 else 0.0
        total += term
    return peak * total ** (0.5**power)


@inner_kernel()
def _traffic_cost(mesh: Mesh, goal: Goal) -> float:
    """An uncovered message that a machine wants comes from each other live machine alike."""
    if goal.forwarded == 0 and goal.crossing == 0:
        return 0.0
    amounts, live, wanted = mesh.amounts[0], 0, 0.0
    for machine in range(len(amounts)):
        live, wanted = live + (amounts[machine, CONNECTED] > 0), wanted + amounts[machine, WANTED]
    crossing = mesh.sums[CROSSING]
    for zone in range(mesh.reach.shape[2] if goal.crossing else 0):
        others, data = live, 0.0
        for machine in range(len(amounts)):
            if mesh.zone[machine] == zone and amounts[machine, CONNECTED] > 0:
                others, data = others - 1, data + amounts[machine, WANTED + 1]
        crossing += data * others / live
    forwarded = mesh.sums[FORWARDED] + wanted * (live - 1) / max(live, 1)
    return goal.forwarded * forwarded + goal.crossing * crossing
