"""Simulated annealing on the true loads, on a given set of machines.

The energy is a p-norm of the machines' shares where the loads are to be low or even, with p rising
until it is nearly the peak. Where traffic is to be low, it is the objective plus a price for the
excess over the limits. The temperature is a falling quantile of the latest steps uphill, so it
needs no scale.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.deadline import Deadline, Pace
from ...core.kernels import bare_kernel, inner_kernel
from ...core.machine import require_bytes
from ...formulations.cluster.slots import Slots
from ...problems.cluster.instance import Cluster
from .changes import Choices, exchange, propose
from .mesh import Mesh, Wiring, fill, states_of
from .score import (
    EXCESS,
    FAULTS,
    MOVED,
    NORM,
    OBJECTIVE,
    OVER,
    Goal,
    is_better,
    rate,
)

_COLDEST, _HOTTEST = 0.002, 0.25
"""Quantiles of the steps uphill."""
_POWERS = (1, 7.5)
_STAGES, _SHORTEST_STAGE, _LARGEST_STAGE = 200, 250, 3_000_000
_SAME = 1 + 1e-10


class _Record(NamedTuple):
    """The best placement and its score. ``stale[1:1 + stale[0]]`` are clients that moved since."""

    at: Indices
    score: Floats
    stale: Indices
    is_stale: Flags
    uphill: Floats


class Annealer:
    """`at` is the best placement so far, with its `score` if the mesh got `ready` in time."""

    def __init__(
        self,
        instance: Cluster,
        wiring: Wiring,
        slots: Slots,
        at: Indices,
        choices: Choices,
        deadline: Deadline,
    ) -> None:
        fleet, tariff = instance.fleet, instance.tariff
        fewest = slots.machines if fleet.spread else fleet.fewest
        prices = float(instance.minimise == "peak"), tariff.rent, tariff.forwarded, tariff.crossing
        self._goal = Goal(*prices, fleet.full, choices.max_moves, fewest)
        states = states_of(instance, slots)
        require_bytes(100 * states * slots.machines, f"the failures of {slots.machines:,} machines")
        self._wiring, self._mesh = wiring, Mesh.empty(instance, wiring, slots)
        self._choices = choices
        self._shares = np.zeros((len(self._mesh.counts), slots.machines, len(fleet.limits)))
        self.at, self.score, clients = at.copy(), np.full(EXCESS + 1, np.inf), at.shape[1]
        stale = np.zeros(clients + 1, np.int32), np.zeros(clients, np.bool_)
        self._record = _Record(self.at, self.score, *stale, np.zeros(256))
        self.ready = fill(wiring, self._mesh, at, deadline)
        if self.ready:
            rate(wiring, self._mesh, self._goal, 0, self._shares, self.score)

    def improve(self, steps: float, heat: float, deadline: Deadline, seed: int) -> None:
        """`heat` is from 0, which only goes downhill, to 1, which forgets the placement."""
        goal, hottest = self._goal, _COLDEST * (_HOTTEST / _COLDEST) ** heat
        by_traffic = bool(goal.forwarded or goal.crossing)
        price = self.score[OBJECTIVE] / self._shares[0].size or 1.0
        for progress, stage in self._stages(steps, deadline, seed):
            weights = np.zeros(len(self.score))
            if by_traffic:
                weights[OBJECTIVE], weights[EXCESS] = 1.0, price
            else:
                weights[NORM] = 1.0
            power = 0 if by_traffic else int(np.interp(progress, (0, 0.9), _POWERS))
            quantile = hottest * (_COLDEST / hottest) ** progress
            rivals = 1 if by_traffic and not self.score[OVER] else len(self._mesh.uses) // 2 + 1
            now = self._run(weights, self._unbounded, power, quantile, rivals, *stage)
            price *= 1.15 + progress**4 if now[OVER] else 0.87

    def lower(self, measure: int, steps: float, deadline: Deadline, seed: int) -> None:
        """Break ties, without a worse objective: for fewer `MOVED`, or for an even `NORM`."""
        caps, weights, power = self._unbounded, np.zeros(len(self.score)), 3 * (measure == NORM)
        if self.ready:
            rate(self._wiring, self._mesh, self._goal, power, self._shares, self.score)
        caps[[OVER, OBJECTIVE, MOVED]] = self.score[[OVER, OBJECTIVE, MOVED]] * _SAME
        weights[measure], caps[MOVED] = 1.0, caps[MOVED] + 3 * (measure == MOVED)
        for progress, stage in self._stages(steps, deadline, seed):
            quantile = 0.05 * (1 - progress) * (steps > 100 * self.at.shape[1])
            self._run(weights, caps, power, quantile, len(self._mesh.uses) // 2 + 1, *stage)

    @property
    def _unbounded(self) -> Floats:
        return np.full(len(self.score), np.inf)

    def _stages(self, steps: float, deadline: Deadline, seed: int) -> Iterator[tuple[float, Any]]:
        """The progress from 0 to 1, with the steps and the seed of each stage."""
        work = self._shares.size + len(self._shares) * len(self._wiring.row) / self.at.shape[1]
        each = int(min(max(steps / _STAGES, _SHORTEST_STAGE), _LARGEST_STAGE / work)) + 1
        done, pace = 0, Pace(deadline)
        while self.ready and (progress := pace.progress(done / steps)) < 1 and not deadline.stopped:
            yield progress, (each, (seed + done) % 2**32)
            done += each

    def _run(
        self,
        weights: Floats,
        caps: Floats,
        power: int,
        quantile: float,
        rivals: int,
        steps: int,
        seed: int,
    ) -> Floats:
        seen = np.sort(self._record.uphill[self._record.uphill > 0])
        heat = seen[int(quantile * len(seen))] * min(quantile * len(seen), 1) if len(seen) else 0.0
        scores, choices = np.empty((2, len(self.score))), self._choices._replace(rivals=rivals)
        dials = _Dials(weights, caps, power, heat, steps, seed)
        _walk(
            self._wiring, self._mesh, self._goal, choices, dials, self._shares, scores, self._record
        )
        return scores[0]


class _Dials(NamedTuple):
    """The energy is the score times the `weights`. No entry may rise above its cap."""

    weights: Floats
    caps: Floats
    power: int
    heat: float
    steps: int
    seed: int


@bare_kernel(nogil=True)
def _walk(
    wiring: Wiring,
    mesh: Mesh,
    goal: Goal,
    choices: Choices,
    dials: _Dials,
    shares: Floats,
    scores: Floats,
    record: _Record,
) -> None:
    np.random.seed(dials.seed)
    now, tried, seen = scores[0], scores[1], dials.seed
    rate(wiring, mesh, goal, dials.power, shares, now)
    rows, undoing, steps = 0, False, 0
    while undoing or steps < dials.steps:  # one call of `exchange` keeps the compiled loop small
        if not undoing:
            rows, steps = propose(wiring, mesh, choices, shares), steps + 1
        exchange(wiring, mesh, choices.moves, rows)
        if undoing or rows == 0:
            undoing = False
            continue
        rate(wiring, mesh, goal, dials.power, shares, tried)
        rise = _rise(now, tried, dials)
        if 0 < rise < np.inf:
            record.uphill[seen % len(record.uphill)], seen = rise, seen + 1
        undoing = rise > 20 * dials.heat or rise > -dials.heat * math.log(1 - np.random.random())
        if not undoing:
            now, tried = tried, now
            _keep_if_best(mesh, record, choices.moves[:rows, 0], now)
    for at in range(len(now)):
        scores[0, at] = now[at]


@inner_kernel()
def _rise(now: Floats, tried: Floats, dials: _Dials) -> float:
    if tried[FAULTS] != now[FAULTS]:
        return np.inf if tried[FAULTS] > now[FAULTS] else -1.0
    rise = size = 0.0
    for at in range(len(now)):
        if tried[at] > dials.caps[at]:
            return np.inf
        rise, size = (
            rise + dials.weights[at] * (tried[at] - now[at]),
            size + dials.weights[at] * now[at],
        )
    return rise if abs(rise) > 1e-13 * size else 0.0


@inner_kernel()
def _keep_if_best(mesh: Mesh, record: _Record, moved: Ints, score: Floats) -> None:
    """Only the clients that have moved since the last record are copied."""
    for client in moved:
        if not record.is_stale[client]:
            record.stale[0] += 1
            record.stale[record.stale[0]], record.is_stale[client] = client, True
    if is_better(score, record.score):
        for client in record.stale[1 : 1 + record.stale[0]]:
            record.at[0, client], record.at[1, client] = mesh.at[0, client], mesh.at[1, client]
            record.is_stale[client] = False
        record.stale[0] = 0
        for at in range(len(score)):
            record.score[at] = score[at]
