"""The local search of a cluster, in rounds of growing effort.

A round places the clients anew on the machines in hand, and then tries fleets near that one.
"""

from collections import Counter
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...bounds.cluster.loads import Loads
from ...bounds.cluster.quick import least_traffic_cost
from ...core.arrays import Floats, Indices
from ...core.deadline import Deadline, clock
from ...formulations.cluster.slots import Slots, most_in_use
from ...heuristics.cluster.annealing import Annealer
from ...heuristics.cluster.changes import Choices
from ...heuristics.cluster.fleets import Nearby, first_fleet, matched, nearby, slots_of
from ...heuristics.cluster.mesh import Wiring, states_of, within_memory
from ...heuristics.cluster.placing import completed, likely_loads, partitioned, pinned
from ...heuristics.cluster.score import FAULTS, OBJECTIVE, OVER, PEAK, RANKED
from ...problems.cluster.instance import Cluster
from ...problems.cluster.plan import NOWHERE, Connections
from ..search import Search

_FEWEST_STEPS, _MOST_SETTLING = 4000, 2_000_000
_PARTITIONED_FROM = 400
"""Clients. Fewer are placed by annealing on the true loads alone."""
_MISSES, _FLEETS_DRAWN = 3, 40


class _Placed(NamedTuple):
    slots: Slots
    at: Indices
    score: Floats

    @property
    def rank(self) -> tuple[float, ...]:
        """Differences within rounding do not count."""
        return tuple(float(f"{value:.10g}") for value in self.score[:RANKED])

    @property
    def valid(self) -> bool:
        return not self.score[[FAULTS, OVER]].any()


class Rounds:
    """`idle` counts the rounds since the last that found a better placement.

    A round needs `least_seconds` to do any good.
    """

    def __init__(self, search: Search[Cluster], sweeps: float = 8, growth: float = 3) -> None:
        self._sweeps, self._growth = sweeps, growth
        self._search, self._instance = search, search.instance
        self._loads, self._rng = (
            Loads.of(search.instance),
            np.random.default_rng(search.settings.seed),
        )
        self._wirings: dict[int, Wiring] = {}
        self._likely: tuple[int, Floats] = 0, np.empty(0)
        self._tried: Counter[bytes] = Counter()
        self._clients, start = search.instance.messaging.clients, search.instance.start
        self._anew = self._clients >= _PARTITIONED_FROM and (
            start is None or start.max_moves is None
        )
        self._rounds, self._seconds, self.idle = 0, 0.0, 0
        slots = first_fleet(self._loads)
        at = self._completed(slots, self._from_start(slots))
        self._now = _Placed(slots, at, np.full(PEAK + 1, np.inf))
        checked = search.best.check_seconds
        search.best.offer(slots.plan(self._instance, at), "by size")
        self._check_seconds = search.best.check_seconds - checked
        self.least_seconds = 4 * self._check_seconds

    def begin_from(self, slots: Slots, at: Indices) -> None:
        """Mend and improve a placement, such as a rounded LP's, on the machines that it uses."""
        used = np.isin(np.arange(slots.machines), at)
        if used.sum() <= most_in_use(self._instance):
            place = np.where(used, np.cumsum(used) - 1, NOWHERE).astype(np.int32)
            slots, deadline = slots.only(used), self._search.deadline.part(0.3)
            at = self._completed(slots, np.append(place, NOWHERE).astype(np.int32)[at])
            self._try(slots, at, self._steps(self._sweeps), 0.0, deadline, "rounded LP")

    def run(self, deadline: Deadline) -> None:
        """One round. That which the deadline would cut short is stretched to end on it instead."""
        began, before = clock(), self._now.rank[: OBJECTIVE + 1]
        sweeps, self._sweeps = self._sweeps, min(self._sweeps * self._growth, 1e10)
        sweeps *= 2 * self._growth if deadline.remaining < 2 * self._growth * self._seconds else 1
        deadline = deadline.part(at_most=deadline.remaining - 2 * self._check_seconds)
        own = deadline.part(0.5 if self._has_choice else 1.0)
        slots, at, steps = self._now.slots, self._now.at, self._steps(sweeps)
        heat = float(np.interp(np.log10(steps / self._clients), (1.5, 3.3), (0, 1)))
        if self._anew and slots.machines > 1:
            at, heat = self._partitioned(slots, sweeps, own), min(heat, 0.3)
        self._try(slots, at, steps, heat, own, "local search")
        misses = 0
        while self._has_choice and misses < _MISSES and not deadline.expired:
            if (other := self._other_fleet()) is None:
                break
            at = self._completed(other.slots, np.append(other.place, NOWHERE)[self._now.at])
            better = self._try(
                other.slots, at, steps, heat / 2, deadline.part(0.5), "other machines"
            )
            misses = 0 if better else misses + 1
        self._rounds, self._seconds = self._rounds + 1, clock() - began
        self.idle = 0 if self._now.rank[: OBJECTIVE + 1] < before else self.idle + 1

    def settle(self, deadline: Deadline) -> None:
        """Among the plans as good as the best, look for fewer moves and then for even loads."""
        instance, plan = self._instance, self._search.best.plan
        at, usage = np.stack([plan.machine, plan.backup]), instance.usage(plan)
        slots = matched(
            instance, slots_of(instance, plan, usage.kind)._replace(zone=usage.zone), at
        )
        annealer = self._annealer(slots, at, deadline)
        if annealer.ready:
            steps = min(max(3000 * self._clients, 3 * _FEWEST_STEPS), _MOST_SETTLING)
            annealer.settle(steps, deadline, self._seed())
        self._search.best.offer(slots.plan(instance, annealer.at), "fewer moves, even loads", True)

    @property
    def least_peak(self) -> float:
        """That of the best placement so far, if it breaks nothing but limits."""
        return np.inf if self._now.score[FAULTS] else self._now.score[PEAK]

    @property
    def _has_choice(self) -> bool:
        """Whether other machines than those in hand could do better."""
        fleet, machines = self._instance.fleet, self._now.slots.machines
        all_there = machines >= max(most_in_use(self._instance), np.count_nonzero(~fleet.closed))
        return bool(self._instance.tariff.rent or fleet.spread or not all_there)

    def _steps(self, sweeps: float) -> float:
        """After a partition, annealing has the most to do where the loads are to be even."""
        each = 25.0 if not self._anew else 0.05 if self._instance.tariff.forwarded else 1.0
        return max(sweeps * self._clients * each, _FEWEST_STEPS)

    def _seed(self) -> int:
        return int(self._rng.integers(2**31))

    def _from_start(self, slots: Slots) -> Indices:
        instance, at = self._instance, pinned(self._instance, slots)
        if instance.start is not None:
            plan = instance.start.plan
            known = np.append(instance.fleet.numbers(plan.names), NOWHERE)
            own = slots.places(instance.fleet, known[np.stack([plan.machine, plan.backup])])
            at = np.where(at == NOWHERE, own, at)
        return at

    def _likely_loads(self, machines: int) -> Floats:
        if not 0.8 * machines <= self._likely[0] <= 1.25 * machines:
            self._likely = machines, likely_loads(self._instance, self._loads.audiences, machines)
        return self._likely[1]

    def _completed(self, slots: Slots, at: Indices) -> Indices:
        loads = self._likely_loads(slots.machines)
        return completed(self._instance, slots, loads, at.astype(np.int32))

    def _partitioned(self, slots: Slots, sweeps: float, deadline: Deadline) -> Indices:
        instance, loads = self._instance, self._likely_loads(slots.machines)
        by_zone = bool(instance.tariff.crossing) and self._rounds % 2 == 0
        share = deadline.part(0.85 if instance.tariff.forwarded and self._rounds else 0.5)
        audiences = self._loads.audiences
        at = partitioned(instance, audiences, slots, loads, sweeps, by_zone, share, self._rng)
        return self._completed(slots, at)

    def _annealer(self, slots: Slots, at: Indices, deadline: Deadline) -> Annealer:
        instance, audiences = self._instance, self._loads.audiences
        kept = within_memory(audiences, states_of(instance, slots), slots.machines)
        key = 0 if kept is audiences else slots.machines
        if key not in self._wirings:
            self._wirings = {key: Wiring.of(kept)}
        return Annealer(instance, self._wirings[key], slots, at, self._choices, deadline)

    @cached_property
    def _choices(self) -> Choices:
        size = (self._likely_loads(self._now.slots.machines) / self._loads.largest).max(axis=1)
        return Choices.of(self._instance, size)

    def _try(
        self, slots: Slots, at: Indices, steps: float, heat: float, deadline: Deadline, source: str
    ) -> bool:
        """Anneal, and keep the result if it is better than the placement in hand."""
        instance, best = self._instance, self._search.best
        slots = matched(instance, slots, at) if self._anew else slots
        annealer = self._annealer(slots, at, deadline)
        annealer.improve(steps, heat, deadline, self._seed())
        found = _Placed(slots, annealer.at, annealer.score)
        if annealer.ready and not (
            found.rank < self._now.rank or (found.valid and instance.fleet.types)
        ):
            return False
        if found.valid or not annealer.ready:
            plan = slots.plan(instance, found.at)
            if (verdict := best.offer(plan, source)).valid:
                found = self._as_checked(found, plan, verdict.objective)
        better = found.rank < self._now.rank
        self._now = found if better else self._now
        return better

    def _as_checked(self, found: _Placed, plan: Connections, objective: float) -> _Placed:
        """Without the machines that it does not rent, and on the cheapest types that fit."""
        score = found.score.copy()
        score[[FAULTS, OVER, OBJECTIVE]] = 0, 0, objective - self._instance.tariff.fixed
        if not self._instance.tariff.rent:
            return found._replace(score=score)
        used = np.isin(np.arange(found.slots.machines), found.at)
        slots = found.slots.only(used)._replace(kind=self._instance.usage(plan).kind)
        place = np.append(np.cumsum(used) - 1, NOWHERE).astype(np.int32)
        return _Placed(slots, place[found.at], score)

    def _other_fleet(self) -> Nearby | None:
        """Of some near the one in hand, the least tried, and then the cheapest that may fit."""
        instance, now = self._instance, self._now
        fleet, tariff = instance.fleet, instance.tariff
        usage = instance.usage(now.slots.plan(instance, now.at))
        load = np.zeros((now.slots.machines, len(fleet.limits)))
        load[np.isin(np.arange(len(load)), now.at)] = usage.load
        budget = np.inf
        if now.valid and tariff.rent:
            budget = now.score[OBJECTIVE] + tariff.fixed - least_traffic_cost(self._loads)

        def key(slots: Slots) -> bytes:
            return np.sort(np.rec.fromarrays(slots)).tobytes()

        def rank(own: Nearby) -> tuple[float, ...]:
            fits = tariff.rent * (0.98 if now.valid else 0.9)
            return self._tried[key(own.slots)], max(own.peak, fits), own.rent

        peak = float(usage.shares.max())
        drawn = islice(nearby(instance, now.slots, load, peak, self._rng), _FLEETS_DRAWN)
        others = [
            own
            for own in drawn
            if own.rent < budget * (1 - 1e-9) and key(own.slots) != key(now.slots)
        ]
        if others := [own for own in others if own.slots.machines >= self._loads.fewest_machines]:
            chosen = min(others, key=rank)
            self._tried[key(chosen.slots)] += 1
            return chosen
        return None
