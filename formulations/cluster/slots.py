"""The machines that a search or a model has at hand, and the way from them back to a plan."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Flags, Indices, Ints
from ...problems.cluster.fleet import Fleet
from ...problems.cluster.instance import Cluster
from ...problems.cluster.plan import NOWHERE, Connections

NEW = -1


class Slots(NamedTuple):
    """For each machine: its position among the fleet's names or `NEW`, its zone, and its kind."""

    known: Ints
    zone: Ints
    kind: Ints

    @classmethod
    def of_known(cls, fleet: Fleet, known: Ints, kind: int = 0) -> "Slots":
        kinds = np.full(len(known), kind) if fleet.listed is None else known
        return cls(known, fleet.zone[known], kinds)

    @property
    def machines(self) -> int:
        return len(self.known)

    def only(self, kept: Flags | Ints) -> "Slots":
        return Slots(*(column[kept] for column in self))

    @property
    def key(self) -> bytes:
        """The same for the same machines in any order."""
        return np.stack(self)[:, np.lexsort(self)].tobytes()

    def in_use(self, at: Indices) -> "tuple[Slots, Indices]":
        """Less the machines that a placement leaves empty, with the placement on the rest."""
        used = np.isin(np.arange(self.machines), at)
        return self.only(used), np.append(np.cumsum(used) - 1, NOWHERE).astype(np.int32)[at]

    def joined(self, other: "Slots") -> "Slots":
        return Slots(*(np.r_[own, more] for own, more in zip(self, other, strict=True)))

    def grown(
        self, fleet: Fleet, more: int, kind: int = 0, shuffled: Callable[[Ints], Ints] = np.asarray
    ) -> "Slots":
        """With further machines in the emptiest zones, known ones first.

        A table gives more of its rows instead, as far as it has any.
        """
        taken = np.append(fleet.closed, True)
        taken[self.known] = True
        spare = shuffled(np.flatnonzero(~taken))
        if fleet.listed is not None:
            return self.joined(Slots.of_known(fleet, spare[:more]))
        order = shuffled(np.arange(fleet.zone_count))
        counts, zone = np.bincount(self.zone, minlength=len(order))[order], np.empty(more, np.int64)
        waiting = np.bincount(fleet.zone[spare], minlength=len(order))[order]
        for at in range(more):
            emptiest = np.argmin(2 * counts - (waiting > 0))
            zone[at], counts[emptiest] = order[emptiest], counts[emptiest] + 1
            waiting[emptiest] -= 1
        known = np.full(more, NEW)
        for own in np.unique(zone) if len(spare) else ():
            places, names = np.flatnonzero(zone == own), spare[fleet.zone[spare] == own]
            known[places[: len(names)]] = names[: len(places)]
        return self.joined(Slots(known, zone, np.full(more, kind)))

    def places(self, fleet: Fleet, known: Ints) -> Indices:
        """The slot of each of these known machines, or `NOWHERE`."""
        place = np.full(len(fleet.names) + 1, NOWHERE, np.int32)
        place[self.known] = np.arange(self.machines)
        place[NEW] = NOWHERE
        return place[known]

    def units(self, instance: Cluster) -> Ints:
        """What fails together, numbered from 0."""
        if instance.survive == "zone":
            return np.unique(self.zone, return_inverse=True)[1]
        return np.arange(self.machines)

    def numbers(self, fleet: Fleet, named: Flags | bool = True) -> Ints:
        """Positions in `Fleet.named`. New machines count on from the known, if they are `named`."""
        further = np.maximum(np.cumsum((self.known == NEW) & named) - 1, 0)
        return np.where(self.known == NEW, len(fleet.names) + further, self.known)

    def plan(self, instance: Cluster, at: Indices) -> Connections:
        """`at` has a row of machines and a row of backups. The checker picks any types."""
        used = np.zeros(self.machines + 1, np.bool_)
        used[at] = True
        names = instance.fleet.named(self.numbers(instance.fleet, used[:-1]))
        return Connections.of(at[0], at[1], names, self.zone, np.full(self.machines, -1))


def pinned_slots(instance: Cluster, kind: int = 0) -> Slots:
    return Slots.of_known(instance.fleet, np.unique(instance.pin[instance.pin >= 0]), kind)


def most_in_use(instance: Cluster) -> int:
    """A machine in use has a client, or is the backup of one."""
    fleet = instance.fleet
    at_hand = fleet.most if fleet.listed is None else np.count_nonzero(~fleet.closed)
    return int(min(at_hand, instance.messaging.clients * (2 if instance.survive else 1)))


def fewest_in_use(instance: Cluster) -> int:
    """By the parameters and the pins alone."""
    fleet, pinned = instance.fleet, pinned_slots(instance)
    least = min(instance.messaging.clients, 1) * (2 if instance.survive else 1)
    counts = np.bincount(pinned.zone[~fleet.loose[pinned.known]], minlength=fleet.zone_count)
    even = np.maximum(counts, counts.max() - 1).sum() if fleet.spread else 0
    return int(max(fleet.fewest, least, pinned.machines, even))
