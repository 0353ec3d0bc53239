"""Bounds from the load that no placement avoids, and from the topics that must span machines.

Let every machine stay within φ times its allowance. An audience's plain subscribers bring their own
load, and each of their machines also receives the audience's traffic, so they need some number n of
machines. Each message is then forwarded at least n − 1 times, which loads two machines each time.
All of that must fit the machines that are up, also when the largest unit is down.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ...core.arrays import Floats, Ints
from ...core.numbers import BOUND_SHARE, TOLERANCE
from ...formulations.cluster.audiences import IN, OUT, Audiences
from ...formulations.cluster.slots import fewest_in_use, most_in_use
from ...problems.cluster.instance import Cluster
from ...problems.cluster.messaging import Sparse

CEILING = 1 + BOUND_SHARE * TOLERANCE
ROUNDING = 1e-12
_PRECISION = 1e-8
_MOST_HALVINGS = 40
_HEAVIEST = 50_000
"""The spans of so many audiences are worked out. Any other is on one machine at least."""


@dataclass(frozen=True)
class Loads:
    instance: Cluster
    audiences: Audiences

    @staticmethod
    def of(instance: Cluster) -> "Loads":
        """It is kept with the instance, as each stage of a solve needs it."""
        if "loads" not in vars(instance):
            vars(instance)["loads"] = Loads(instance, Audiences.of(instance))
        return vars(instance)["loads"]

    @cached_property
    def alone(self) -> Floats:
        """For each client and limit, the least load of its machine.

        A message that the client takes comes in there, whoever publishes it. One of a group does so
        with at least the client's share, of which the largest counts where it is in several.
        """
        own, counted = self.audiences, self.instance.fleet.counted
        taken = own.rows if not own.row_size.any() else self._largest_shares()
        amounts = own.own.copy()
        itself = taken[own.of_sender, own.senders.indices] if own.senders.nnz else np.zeros(0)
        twice = own.by(own.senders.indices, own.sent * itself[:, None], own.clients)
        comes = taken.T @ (own.covered + own.uncovered) * (1 - ROUNDING) - twice
        amounts[:, IN] += np.maximum(comes, 0)
        return amounts @ counted * (1 - ROUNDING)

    @cached_property
    def unavoidable(self) -> Floats:
        """For each limit, the load of the whole fleet if nothing were forwarded."""
        own = self.audiences
        return (own.own.sum(axis=0) + own.entering) @ self.instance.fleet.counted

    @cached_property
    def kinds(self) -> Ints:
        """Those that a plan can use."""
        fleet = self.instance.fleet
        return (
            np.arange(len(fleet.price)) if fleet.listed is None else np.flatnonzero(~fleet.closed)
        )

    @cached_property
    def largest(self) -> Floats:
        return self.instance.fleet.room[self.kinds].max(axis=0, initial=0)

    @cached_property
    def client_peak(self) -> Floats:
        """For each client, the least peak of its machine."""
        fleet, pin = self.instance.fleet, self.instance.pin
        peak = np.full(self.audiences.clients, np.inf)
        for room in np.unique(fleet.room[self.kinds], axis=0):
            peak = np.minimum(peak, (self.alone / room).max(axis=1))
        if fleet.listed is not None:
            held = np.flatnonzero(pin >= 0)
            own = (self.alone[held] / fleet.room[pin[held]]).max(axis=1)
            peak[held] = np.maximum(peak[held], own)
        return peak

    def spans(self, peak: float) -> Floats:
        """For each audience, the least sum of F over the machines."""
        spans = np.ones(len(self.audiences))
        spans[self._spanning[0]] = self._spans(peak)
        return spans

    def forwarded(self, peak: float) -> tuple[Floats, Floats]:
        """In messages and bytes: the least that known publishers forward, and Σ F · the rest.

        Of the second, a share (k − 1) / k is forwarded where k machines have clients.
        """
        _, _, _, covered, uncovered = self._spanning
        further = self._spans(peak) - 1
        return further @ covered, self._heard + further @ uncovered

    def fewest_live(self, peak: float, failed: bool) -> float:
        """The fewest machines with clients that can carry the load, or infinity if none can.

        Where `failed`, they are among those that are left when the largest unit is down.
        """
        counted, (known, wanted) = self.instance.fleet.counted, self.forwarded(peak)
        copy = counted[IN] + counted[OUT]
        room = self._rooms(failed, peak)
        live = np.arange(1, len(room) + 1)[:, None]
        load = self.unavoidable + known @ copy + (live - 1) / live * (wanted @ copy)
        fits = np.all(load * (1 - ROUNDING) <= peak * room, axis=1)
        fits &= live[:, 0] >= self._spans(peak).max(initial=0)
        return float(np.argmax(fits) + 1) if fits.any() else math.inf

    @cached_property
    def least_peak(self) -> float:
        """By bisection: whatever fits at one peak fits at a higher one."""
        if self.audiences.clients == 0:
            return 0.0
        room = self._rooms(bool(self.instance.survive), None)
        spread = (self.unavoidable / room[-1]).max() if len(room) else 0.0
        low = max(float(self.client_peak.max()), float(spread) * (1 - ROUNDING))
        high = math.inf
        for _ in range(_MOST_HALVINGS if len(room) and 0 < low < math.inf else 0):
            middle = min(2 * low, (low + high) / 2)
            if self.fewest_live(middle, bool(self.instance.survive)) == math.inf:
                low = middle
            elif (high := middle) - low < _PRECISION * low:
                break
        return low

    @cached_property
    def fewest_machines(self) -> int:
        """In use, in any plan that keeps the limits. It can be more than there are."""
        instance, fewest = self.instance, fewest_in_use(self.instance)
        if self.audiences.clients == 0:
            return fewest
        live = self.fewest_live(self.ceiling, bool(instance.survive))
        if live == math.inf:
            return most_in_use(instance) + 1
        needed = max(fewest, int(live) + bool(instance.survive))
        while instance.fleet.listed is None and needed - self._lost(needed) < live:
            needed += 1
            if needed > most_in_use(instance):
                break
        return needed

    @cached_property
    def _heard(self) -> Floats:
        return self.audiences.uncovered.sum(axis=0)

    @property
    def ceiling(self) -> float:
        return min(self.instance.fleet.full * CEILING, 1e100)

    def _lost(self, machines: int) -> int:
        """The most that one failure takes, of so many that are spread evenly."""
        zones = {"zone": self.instance.fleet.zone_count, "machine": machines}
        return -(-machines // max(zones[self.instance.survive], 1)) if self.instance.survive else 0

    def _rooms(self, failed: bool, peak: float | None) -> Floats:
        """Row k − 1 has, for each limit, the most that k machines allow."""
        fleet, most = self.instance.fleet, most_in_use(self.instance)
        if fleet.listed is None:
            most -= self._lost(most) if failed else 0
            return np.arange(1, most + 1)[:, None] * self.largest
        room = fleet.room[self.kinds]
        if failed and len(room):
            by_zone = self.instance.survive == "zone"
            unit = fleet.zone[self.kinds] if by_zone else np.arange(len(room))
            share = np.minimum(room, 1e200) / np.maximum(self.unavoidable, 1e-100)
            room = room[unit != np.bincount(unit, np.minimum(share.min(axis=1), 1e200)).argmax()]
        return np.cumsum(-np.sort(-room, axis=0), axis=0)[:most]

    @cached_property
    def _spanning(self) -> tuple[Ints, Floats, Floats, Floats, Floats]:
        """Of the audiences that may matter most: their numbers, their plain subscribers' own loads
        less what these publish to them, the load that each of their machines receives, and their
        covered and uncovered traffic."""
        own, counted = self.audiences, self.instance.fleet.counted
        size = np.diff(own.plain.indptr)
        heavy = np.sort(np.argsort(-size * (own.covered + own.uncovered)[:, 0])[:_HEAVIEST])
        amounts, covered, uncovered = own.plain[heavy] @ own.own, own.covered, own.uncovered
        amounts[:, IN] = np.maximum(amounts[:, IN] * (1 - ROUNDING) - covered[heavy], 0)
        receives = (covered + uncovered)[heavy] @ counted[IN] * (size[heavy] > 0)[:, None]
        return heavy, amounts @ counted, receives, covered[heavy], uncovered[heavy]

    def _spans(self, peak: float) -> Floats:
        _, brought, receives, _, _ = self._spanning
        with np.errstate(over="ignore", invalid="ignore"):
            left = np.maximum(peak * self.largest - receives * (1 - ROUNDING), 1e-200)
            machines = (brought / left).max(axis=1, initial=0) * (1 - 1e-9)
        return np.clip(np.ceil(machines), 1, self.audiences.clients)

    def _largest_shares(self) -> Sparse:
        own = self.audiences
        groups = np.flatnonzero(own.row_size)
        entries = own.rows[groups].tocoo()
        share = entries.data / own.row_size[groups[entries.row]]
        order = np.argsort(-share, kind="stable")
        audience, client = own.of_row[groups[entries.row[order]]], entries.col[order]
        first = np.unique(audience * own.clients + client, return_index=True)[1]
        entries = share[order][first], (audience[first], client[first])
        return own.plain.maximum(csr_array(entries, own.senders.shape))
