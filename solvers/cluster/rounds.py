"""The local search of a cluster, in rounds of growing effort.

A round places the clients anew on the machines in hand. On a small instance it then kicks the best
placement: one audience is held on a machine fewer, and the others are placed anew around it. Last,
it tries fleets near the one in hand.
"""

from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...bounds.cluster.loads import Loads
from ...bounds.cluster.quick import least_traffic_cost
from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.deadline import Deadline, clock
from ...formulations.cluster.slots import NEW, Slots, most_in_use
from ...heuristics.cluster.fleets import Nearby, first_fleet, matched, nearby, promising_kinds
from ...heuristics.cluster.placer import Placer
from ...heuristics.cluster.score import FAULTS, MOVED, NORM, OBJECTIVE, OVER, PEAK, RANKED
from ...problems.cluster.instance import Cluster
from ...problems.cluster.plan import NOWHERE, Connections
from ..search import Search

_FEWEST_STEPS, _MOST_SETTLING = 4000, 500_000
_PARTITIONED_FROM = 400
"""Clients. Fewer are placed by annealing on the true loads alone."""
_GROWTH, _SWEEPS_FOR_KICK, _KICK_SWEEPS = 3, 7, 15
_MISSES, _FLEETS_DRAWN, _NEAR = 3, 60, 0.03


class _Placed(NamedTuple):
    slots: Slots
    at: Indices
    score: Floats

    @property
    def rank(self) -> tuple[float, ...]:
        """Differences within rounding do not count."""
        return tuple(float(f"{value:.10g}") for value in self.score[:RANKED])

    @property
    def objective(self) -> float:
        """Less its fixed part. It is infinite where the placement is not valid."""
        return np.inf if self.score[[FAULTS, OVER]].any() else self.score[OBJECTIVE]


class Rounds:
    """The first round has so many `sweeps` over the clients, and each next one three times more.

    Each `stream` has random numbers of its own. `idle` counts the rounds since the last that found
    a better placement. A round needs `least_seconds` to do any good.
    """

    def __init__(self, search: Search[Cluster], sweeps: float = 8, stream: int = 0) -> None:
        instance, start = search.instance, search.instance.start
        self._search, self._instance, self._loads = search, instance, Loads.of(instance)
        self._placer = Placer(self._loads)
        self._rng = np.random.default_rng([search.settings.seed, stream])
        self._sweeps, self._rounds, self._seconds = sweeps, 0, 0.0
        self._near: list[_Placed] = []  # on cheaper fleets that were only just overloaded
        self._tried: Counter[bytes] = Counter()
        self._clients, moves = instance.messaging.clients, start and start.max_moves
        self._anew = self._clients >= _PARTITIONED_FROM and moves is None
        self._kicks = moves is None and not self._anew and not instance.tariff.is_rent_only
        if isinstance(moves, int):
            self._clients = min(self._clients, _PARTITIONED_FROM + moves)
        kinds, checked = promising_kinds(self._loads), search.best.check_seconds
        self._now, self._untried_kinds = self._dealt(kinds[0][0]), kinds if kinds[1:] else []
        search.best.offer(self._now.slots.plan(instance, self._now.at), "by size")
        self._check_seconds = search.best.check_seconds - checked
        self.idle, self.least_seconds = 0, 3 * self._check_seconds

    @property
    def least_peak(self) -> float:
        """That of the best placement so far, if it breaks nothing but limits."""
        return np.inf if self._now.score[FAULTS] else self._now.score[PEAK]

    def run(self, deadline: Deadline) -> None:
        """One round. That which the deadline would cut short is stretched to end on it instead."""
        began, before = clock(), self._now.rank[: OBJECTIVE + 1]
        sweeps, self._sweeps = self._sweeps, min(self._sweeps * _GROWTH, 1e10)
        sweeps *= 2 * _GROWTH if deadline.remaining < 2 * _GROWTH * self._seconds else 1
        deadline = deadline.part(at_most=deadline.remaining - 1.5 * self._check_seconds)
        if self._untried_kinds:
            self._try_each_kind(sweeps, deadline.part(0.7))
        self._descend(sweeps, self._instance.fleet.worthwhile, deadline)
        self._rounds, self._seconds = self._rounds + 1, clock() - began
        self.idle = 0 if self._now.rank[: OBJECTIVE + 1] < before else self.idle + 1

    def begin_from(self, slots: Slots, at: Indices) -> None:
        """Mend and improve a placement, such as a rounded LP's, on the machines that it uses."""
        slots, at = slots.in_use(at)
        known = slots.known[slots.known != NEW]
        if slots.machines <= most_in_use(self._instance) and len(set(known)) == len(known):
            at, deadline = self._placer.completed(slots, at), self._search.deadline.part(0.3)
            self._try(slots, at, self._steps(self._sweeps), 0.0, deadline, "rounded LP")

    def settle(self, deadline: Deadline) -> None:
        """Among the plans as good as the best, look for fewer moves and then for even loads."""
        instance, plan = self._instance, self._search.best.plan
        at, usage = np.stack([plan.machine, plan.backup]), instance.usage(plan)
        slots = Slots(instance.fleet.numbers(plan.names), usage.zone, usage.kind)
        slots = matched(instance, slots, at)
        steps = min(max(1500 * self._clients, _FEWEST_STEPS), _MOST_SETTLING)
        deadline = deadline.part(at_most=deadline.remaining - self._check_seconds)
        for measure in (NORM,) if instance.start is None else (MOVED, NORM):
            own = deadline.part(1.0 if measure == NORM else 0.6)
            annealer = self._placer.annealer(slots, at, own)
            annealer.lower(measure, steps, own, self._seed())
            at = annealer.at
        self._search.best.offer(slots.plan(instance, at), "fewer moves, even loads", True)

    def _dealt(self, kind: int) -> _Placed:
        slots = first_fleet(self._loads, kind)
        return _Placed(slots, self._placer.dealt(slots), np.full(PEAK + 1, np.inf))

    def _try_each_kind(self, sweeps: float, deadline: Deadline) -> None:
        """A mix should be no worse than the best fleet of one type."""
        kinds, self._untried_kinds, best = self._untried_kinds, [], self._now
        for done, (kind, least_rent) in enumerate(kinds):
            if least_rent < best.objective and not deadline.expired:
                self._now = self._dealt(kind)
                self._descend(sweeps, np.array([kind]), deadline.part(2 / (len(kinds) - done + 1)))
                best = min(best, self._now, key=lambda placed: placed.rank)
        self._now = best

    def _descend(self, sweeps: float, kinds: Ints, deadline: Deadline) -> None:
        tariff, own = self._instance.tariff, deadline.part(0.5 if self._has_choice else 1.0)
        slots, at, steps = self._now.slots, self._now.at, self._steps(sweeps)
        heat = float(np.interp(np.log10(steps / self._clients), (1.5, 3.3), (0, 1)))
        if self._anew and slots.machines > 1:
            by_zone = bool(tariff.crossing) and self._rounds % 2 == 0
            share, heat = own.part(0.85 if tariff.forwarded else 0.65), min(heat, 0.3)
            at = self._placer.partitioned(slots, sweeps, by_zone, share, self._rng)
        self._try(slots, at, steps, heat, own, "local search")
        for _ in range(int(sweeps / _SWEEPS_FOR_KICK) if self._kicks else 0):
            if own.expired:
                break
            at, held = self._placer.united(self._now.slots, self._now.at, self._rng)
            self._try(
                self._now.slots, at, self._steps(_KICK_SWEEPS), 1.0, own, "local search", held
            )
        self._near = [it for it in self._near if it.score[OBJECTIVE] < 0.999 * self._now.objective]
        if self._near and not deadline.expired:
            near = self._near.pop(int(np.argmin([it.score[OVER] for it in self._near])))
            self._try(near.slots, near.at, steps, heat, deadline.part(0.5), "other machines")
        while self._has_choice and not deadline.expired:
            others = self._other_fleets(kinds)[: _MISSES * min(len(kinds), 2)]
            if not any(self._try_on(other, steps, heat / 2, deadline) for other in others):
                break

    def _try_on(self, other: Nearby, steps: float, heat: float, deadline: Deadline) -> bool:
        if deadline.expired:
            return False
        self._tried[other.slots.key] += 1
        place = np.append(other.place, NOWHERE).astype(np.int32)
        at = self._placer.completed(other.slots, place[self._now.at])
        return self._try(other.slots, at, steps, heat, deadline.part(0.5), "other machines")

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

    def _try(
        self,
        slots: Slots,
        at: Indices,
        steps: float,
        heat: float,
        deadline: Deadline,
        source: str,
        held: Flags | bool = False,
    ) -> bool:
        """Anneal, and keep the result if it is better than the placement in hand."""
        instance = self._instance
        slots = matched(instance, slots, at) if self._anew else slots
        annealer = self._placer.annealer(slots, at, deadline, held)
        annealer.improve(steps, heat, deadline, self._seed())
        found = _Placed(slots, annealer.at, annealer.score)
        may_lead = found.rank < self._now.rank or bool(instance.fleet.types)
        if (may_lead and found.objective < np.inf) or not annealer.ready:
            plan = slots.plan(instance, found.at)
            if (verdict := self._search.best.offer(plan, source)).valid:
                found = self._as_checked(found, plan, verdict.objective)
        better = found.rank < self._now.rank
        self._now = found if better else self._now
        if not (better or found.score[FAULTS]) and 0 < found.score[OVER] < _NEAR:
            self._near = [*self._near[-_MISSES * 2 :], found]
        return better

    def _as_checked(self, found: _Placed, plan: Connections, objective: float) -> _Placed:
        """Without the machines that it does not rent, and on the cheapest types that fit."""
        score = found.score.copy()
        score[[FAULTS, OVER, OBJECTIVE]] = 0, 0, objective - self._instance.tariff.fixed
        if not self._instance.tariff.rent:
            return found._replace(score=score)
        slots, at = found.slots.in_use(found.at)
        return _Placed(slots._replace(kind=self._instance.usage(plan).kind), at, score)

    def _other_fleets(self, kinds: Ints) -> list[Nearby]:
        """Some near the one in hand: the least tried first, and then the cheapest that may fit."""
        instance, now, tariff = self._instance, self._now, self._instance.tariff
        usage = instance.usage(now.slots.plan(instance, now.at))
        load = np.zeros((now.slots.machines, len(instance.fleet.limits)))
        load[np.isin(np.arange(len(load)), now.at)] = usage.load
        budget = now.objective + tariff.fixed - least_traffic_cost(self._loads)
        budget, fits = (budget * (1 - 1e-9), 0.98) if tariff.rent else (np.inf, 0.0)
        drawn = nearby(self._loads, now.slots, load, float(usage.shares.max()), kinds, self._rng)
        others = {own.slots.key: own for own in islice(drawn, _FLEETS_DRAWN) if own.rent < budget}
        others.pop(now.slots.key, None)
        ranks = {key: (self._tried[key], max(it.peak, fits), it.rent) for key, it in others.items()}
        return [others[key] for key in sorted(others, key=ranks.__getitem__)]
