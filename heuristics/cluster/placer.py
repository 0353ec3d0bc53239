"""The steps of the local search on one instance, with the arrays that they share."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ...bounds.cluster.loads import Loads
from ...core.arrays import Flags, Floats, Indices
from ...core.deadline import Deadline
from ...formulations.cluster.slots import Slots
from ...problems.cluster.plan import NOWHERE
from ...problems.cluster.traffic import by_machine
from .annealing import Annealer
from .changes import Choices
from .mesh import Wiring, states_of, within_memory
from .placing import completed, likely_loads, partitioned, pinned


class Placer:
    def __init__(self, loads: Loads) -> None:
        self._loads, self._instance = loads, loads.instance
        self._wirings: dict[int, Wiring] = {}
        self._likely: tuple[int, Floats] = 0, np.empty(0)

    def dealt(self, slots: Slots) -> Indices:
        """Clients stay where a pin or the start has them, and the others are dealt out by size."""
        instance, at = self._instance, pinned(self._instance, slots)
        if instance.start is not None:
            plan = instance.start.plan
            known = np.append(instance.fleet.numbers(plan.names), NOWHERE)
            own = slots.places(instance.fleet, known[np.stack([plan.machine, plan.backup])])
            at = np.where(at == NOWHERE, own, at)
        return self.completed(slots, at)

    def completed(self, slots: Slots, at: Indices) -> Indices:
        return completed(self._instance, slots, self._likely_loads(slots.machines), at)

    def partitioned(
        self,
        slots: Slots,
        sweeps: float,
        by_zone: bool,
        deadline: Deadline,
        rng: np.random.Generator,
    ) -> Indices:
        own, loads = self._loads.audiences, self._likely_loads(slots.machines)
        at = partitioned(self._instance, own, slots, loads, sweeps, by_zone, deadline, rng)
        return self.completed(slots, at)

    def united(self, slots: Slots, at: Indices, rng: np.random.Generator) -> tuple[Indices, Flags]:
        """With the clients of some audience on one machine fewer, and flags for those clients.

        Single moves seldom get there, since only the last of them saves a copy.
        """
        own, at = self._loads.audiences, at.copy()
        clients = csr_array(own.shares + own.senders)
        spare = np.diff(by_machine(clients, at[0], slots.machines).indptr) > self._least_spans
        chance = np.sqrt((own.covered + own.uncovered)[:, 0]) * spare
        held = np.zeros(own.clients, np.bool_)
        if chance.any():
            held[clients[[rng.choice(len(chance), p=chance / chance.sum())]].indices] = True
            source, target = rng.choice(np.unique(at[0, held]), 2, replace=False)
            at[0, held & (at[0] == source) & (self._instance.pin == NOWHERE)] = target
        return self.completed(slots, at), held

    def annealer(
        self, slots: Slots, at: Indices, deadline: Deadline, held: Flags | bool = False
    ) -> Annealer:
        """The clients that are `held` do not move."""
        instance, audiences = self._instance, self._loads.audiences
        kept = within_memory(audiences, states_of(instance, slots), slots.machines)
        if (key := 0 if kept is audiences else slots.machines) not in self._wirings:
            self._wirings = {key: Wiring.of(kept)}
        self._likely_loads(slots.machines)
        choices = self._choices._replace(pinned=self._choices.pinned | held)
        return Annealer(instance, self._wirings[key], slots, at, choices, deadline)

    @cached_property
    def _least_spans(self) -> Floats:
        loads = self._loads
        return loads.spans(loads.least_peak if self._instance.minimise == "peak" else loads.ceiling)

    @cached_property
    def _choices(self) -> Choices:
        return Choices.of(self._instance, (self._likely[1] / self._loads.largest).max(axis=1))

    def _likely_loads(self, machines: int) -> Floats:
        """Those for about as many machines will do."""
        if not 0.8 * machines <= self._likely[0] <= 1.25 * machines:
            self._likely = machines, likely_loads(self._instance, self._loads.audiences, machines)
        return self._likely[1]
