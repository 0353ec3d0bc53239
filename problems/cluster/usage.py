"""What a plan puts on each machine: with all machines up, and in the worst failure."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.numbers import TOLERANCE
from ...core.text import listing
from ..units import BYTE_LIMITS
from .failures import Failures
from .plan import NOWHERE, Connections
from .traffic import Flow, bytes_of_clients, traffic

if TYPE_CHECKING:
    from .instance import Cluster

NO_FAILURE = -1
_AT_ONCE = 128
"""The failures that share a pass over the subscriptions."""


@dataclass(frozen=True)
class Usage:
    """Loads have a row for each of the plan's machines, and a column for each limit.

    Attributes
    ----------
    unit
        For each machine, what fails with it: the machine itself, or its zone.
    worst, down
        The highest load with any one unit down or none, and the unit that is down then.
    """

    instance: "Cluster"
    plan: Connections
    zone: Ints
    unit: Ints
    messages: Flow
    data: Flow
    load: Floats
    worst: Floats
    down: Ints

    @classmethod
    def of(cls, instance: "Cluster", plan: Connections) -> "Usage":
        zone = instance.fleet.zones_of(plan.names, plan.zone)
        unit = zone if instance.survive == "zone" else np.arange(len(zone))
        flows = partial(traffic, machine=plan.machine, machines=len(zone))
        messages, data = instance.messaging.summed(flows, instance.size)
        clients = np.bincount(plan.machine[plan.machine >= 0], minlength=len(zone))
        carried = [messages.received, messages.sent, data.received, data.sent, clients]
        load = np.column_stack(carried) @ instance.fleet.counted
        worst, down = load.copy(), np.full(load.shape, NO_FAILURE)
        for failing, then in _failures(instance, plan, unit):
            down[then > worst * (1 + TOLERANCE)] = failing
            worst = np.maximum(worst, then)
        return cls(instance, plan, zone, unit, messages, data, load, worst, down)

    @cached_property
    def kind(self) -> Ints:
        """Each machine's. One of no stated type has the cheapest that holds its worst loads.

        A machine that the table lacks has −1, with no limit and no price.
        """
        fleet = self.instance.fleet
        if fleet.listed is not None:
            row = fleet.numbers(self.plan.names)
            return np.where(row < fleet.listed, row, -1)
        peak = (self.worst[:, None] / fleet.room).max(axis=2)
        fits = peak <= 1 + TOLERANCE
        cheapest = np.where(fits, fleet.price, np.inf).argmin(axis=1)
        chosen = np.where(fits.any(axis=1), cheapest, peak.argmin(axis=1))
        return np.where(self.plan.kind < 0, chosen, self.plan.kind)

    @cached_property
    def room(self) -> Floats:
        room = self.instance.fleet.room
        return np.vstack([room, np.full(room.shape[1], np.inf)])[self.kind]

    @property
    def shares(self) -> Floats:
        """The worst loads, as shares of their limits."""
        return self.worst / self.room

    @property
    def rent(self) -> float:
        return float(np.append(self.instance.fleet.price, 0)[self.kind].sum())

    @cached_property
    def forwarded(self) -> float:
        return self.messages.between(np.arange(len(self.zone)))

    @cached_property
    def crossing(self) -> float:
        """The bytes between zones: those forwarded, and those of clients in another zone."""
        instance, machine = self.instance, self.plan.machine
        if instance.size is None or not instance.fleet.zones:
            return 0.0
        theirs = instance.client_zone
        away = (theirs >= 0) & (machine >= 0) & (theirs != np.append(self.zone, 0)[machine])
        of_clients = instance.messaging.summed(bytes_of_clients, instance.size)[away].sum()
        return self.data.between(self.zone) + float(of_clients)

    @property
    def guessed_zones(self) -> str:
        """In words, the zones of the machines for which the plan states none."""
        names, zones = self.plan.names, self.instance.fleet.zones
        unstated = np.flatnonzero(self.plan.zone < 0).tolist()
        return listing([f"{names[at]} in {zones[self.zone[at]]}" for at in unstated])

    def failure(self, unit: int) -> str:
        """The name of a machine or of a zone."""
        by_zone = self.instance.survive == "zone"
        return (self.instance.fleet.zones if by_zone else self.plan.names)[unit]


def _failures(instance: "Cluster", plan: Connections, unit: Ints) -> Iterator[tuple[int, Floats]]:
    """Each `unit` that can fail with clients on it, and the loads while it is down."""
    own, other = (np.append(unit, NOWHERE)[at] for at in (plan.machine, plan.backup))
    backup = np.where(own == other, NOWHERE, plan.backup)
    units = np.unique(own[own >= 0]) if instance.survive else own[:0]
    size = instance.size if {*instance.fleet.limits} & {*BYTE_LIMITS} else None
    for first in range(0, len(units), _AT_ONCE):
        some = units[first : first + _AT_ONCE]
        number = np.where(np.isin(unit, some), np.searchsorted(some, unit), -1)
        failures = Failures(plan.machine, backup, number)
        loads = np.dstack([instance.messaging.summed(failures.carried, size), failures.clients])
        yield from zip(some.tolist(), loads @ instance.fleet.counted, strict=True)
