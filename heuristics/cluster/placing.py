"""First placements: in turn, by size, or by a multilevel partition of who talks to whom."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array, hstack

from ...core.arrays import Floats, Indices, Ints, ranks_within
from ...core.deadline import Deadline
from ...formulations.cluster.audiences import IN, OUT, Audiences
from ...formulations.cluster.slots import Slots
from ...problems.cluster.instance import Cluster
from ...problems.cluster.plan import NOWHERE
from .hypergraph import contracted
from .partition import MOST_COUNTS, partition

_WINDOW = 32
"""The machines that are compared for one client."""
_FAR = 1.3
"""A machine in another zone than the client's counts as so much fuller, where that has a price."""
_IMBALANCE = 1.01


def pinned(instance: Cluster, slots: Slots) -> Indices:
    """A row of machines and a row of backups, with only the pins in it."""
    machine = slots.places(instance.fleet, instance.pin)
    return np.stack([machine, np.full_like(machine, NOWHERE)])


def in_turn(instance: Cluster, slots: Slots) -> Indices:
    """Clients take the machines in turn, and those of a machine take the others as backups."""
    at, unit = pinned(instance, slots), slots.units(instance)
    free = np.flatnonzero(at[0] == NOWHERE)
    at[0, free] = np.arange(len(free)) % max(slots.machines, 1)
    order, sizes = np.argsort(at[0], kind="stable"), np.bincount(at[0], minlength=slots.machines)
    turns = zip(
        *(np.split(it, np.cumsum(sizes)) for it in (order, ranks_within(sizes))), strict=True
    )
    for machine, (clients, turn) in zip(range(slots.machines), turns, strict=False):
        others = np.roll(np.arange(slots.machines), -machine) if instance.survive else unit[:0]
        if len(others := others[unit[others] != unit[machine]]):
            at[1, clients] = others[turn % len(others)]
    return at


def likely_loads(instance: Cluster, audiences: Audiences, machines: int) -> Floats:
    """For each client and limit: its own load, and its part of the forwarding at random places.

    Of k machines, n subscribers meet k (1 − (1 − 1/k)^n), and one in k has the publisher.
    """
    size = audiences.shares.sum(axis=1)[:, None]
    copies = (machines - 1) * (1 - (1 - 1 / machines) ** size)
    amounts, senders = audiences.own.copy(), audiences.senders.indices
    amounts[:, IN] += audiences.shares.T @ (
        (audiences.covered + audiences.uncovered) * copies / size
    )
    sent = audiences.sent * copies[audiences.of_sender]
    amounts[:, OUT] += audiences.by(senders, sent, len(amounts))
    return amounts @ instance.fleet.counted


def completed(instance: Cluster, slots: Slots, loads: Floats, at: Indices) -> Indices:
    """Clients without a machine or a backup get one, the largest first, where most room is left."""
    if not instance.survive and at[0].min(initial=0) != NOWHERE:
        return at
    room, unit, at = instance.fleet.room[slots.kind], slots.units(instance), at.copy()
    shares = loads / np.minimum(room, 1e200).mean(axis=0)
    order = np.argsort(-shares.max(axis=1), kind="stable")
    loads = loads + 1e-9 * loads.mean(axis=0) + 1e-200  # idle clients are dealt out too
    wish = instance.client_zone if instance.tariff.crossing else np.full(len(loads), -1)
    placed = at[0] != NOWHERE
    carried = Audiences.by(at[0, placed], loads[placed], slots.machines)[None]
    _deal(order, loads, room, carried, at[0], np.full(len(loads), -1), unit, wish, slots.zone)
    if instance.survive and unit.max() > 0:
        own = unit[at[0]]
        at[1, own == unit[at[1]]] = NOWHERE
        carried, placed = np.repeat(carried, unit.max() + 1, axis=0), at[1] != NOWHERE
        np.add.at(carried, (own[placed], at[1, placed]), loads[placed])
        _deal(order, loads, room, carried, at[1], own, unit, np.full(len(loads), -1), slots.zone)
    return at


@njit(cache=True, nogil=True)
def _deal(
    order: Ints,
    loads: Floats,
    room: Floats,
    carried: Floats,
    place: Indices,
    down: Ints,
    unit: Ints,
    wish: Ints,
    zone: Ints,
) -> None:
    """`carried` has the loads with each unit down. No client goes to the unit `down` for it."""
    machine = 0
    for client in order:
        now, least, tried = carried[max(down[client], 0)], np.inf, 0
        if place[client] != NOWHERE:
            continue
        while tried < min(len(room), _WINDOW) or place[client] == NOWHERE:
            machine, share, tried = machine + 1 if machine + 1 < len(room) else 0, 0.0, tried + 1
            for limit in range(room.shape[1]):
                share = max(
                    share, (now[machine, limit] + loads[client, limit]) / room[machine, limit]
                )
            share *= _FAR if 0 <= wish[client] != zone[machine] else 1.0
            if unit[machine] != down[client] and (share < least or place[client] == NOWHERE):
                place[client], least = machine, share
        for limit in range(room.shape[1]):
            now[place[client], limit] += loads[client, limit]


def partitioned(
    instance: Cluster,
    audiences: Audiences,
    slots: Slots,
    loads: Floats,
    sweeps: float,
    by_zone: bool,
    deadline: Deadline,
    rng: np.random.Generator,
) -> Indices:
    """Each audience is a net of its clients, whose sizes are shares of the tightest limits.

    With `by_zone`, a client stays in its own zone if that has machines.
    """
    fleet, at, machines = instance.fleet, pinned(instance, slots), slots.machines
    room = np.minimum(fleet.room[slots.kind], np.maximum(loads.sum(axis=0), 1e-100) * 1e6)
    filled = loads.sum(axis=0) / room.sum(axis=0)
    emphasis = (filled / max(filled.max(), 1e-200)) ** 4 / room.mean(axis=0) / (filled.max() or 1)
    size = loads @ emphasis + 1e-9
    holds = (room / room.mean(axis=0))[:, filled >= filled.max() / 2].min(axis=1)
    spare = 1 / max(filled.max(), 1e-3) * min(fleet.full, 1e3) if instance.tariff.forwarded else 0
    holds *= size.sum() / holds.sum() * max(spare, _IMBALANCE if filled.max() != 1 else 1)
    traffic, nets = (
        audiences.covered + audiences.uncovered,
        csr_array(hstack([audiences.shares, audiences.senders], format="csr")),
    )
    weight = traffic @ (fleet.counted[IN] + fleet.counted[OUT]) @ emphasis
    if instance.tariff.forwarded or instance.tariff.crossing or not weight.any():
        weight = traffic[:, int(bool(instance.tariff.crossing))]
    own_zone = np.isin(instance.client_zone, slots.zone) & by_zone
    kind = np.where(
        at[0] != NOWHERE, at[0], np.where(own_zone, machines + instance.client_zone, -1)
    )
    kinds, kind = np.unique(kind, return_inverse=True)
    kinds = kinds[:, None]
    allowed = (kinds < 0) | (kinds == np.arange(machines)) | (kinds == machines + slots.zone)
    lists = nets.indptr.astype(np.int64), (nets.indices % len(size)).astype(np.int32, copy=False)
    graph = contracted(*lists, weight, size, kind.astype(np.int32), MOST_COUNTS // (machines + 15))
    block = partition(graph, holds, allowed, sweeps, deadline, rng)
    at[0] = np.where(at[0] == NOWHERE, block, at[0])
    return at
