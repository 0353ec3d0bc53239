"""A placement whose true loads follow each move of a client.

A *state* is the cluster with all machines up (state 0), or with one unit down and its clients on
their backups. Each state counts the subscriptions of every row on every machine. From those comes
F, the probability that a machine wants an audience's message, and from F the forwarding.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.deadline import Deadline
from ...core.kernels import bare_kernel, inner_kernel
from ...core.slices import slices
from ...formulations.cluster.audiences import CONNECTED, IN, OUT, Audiences
from ...formulations.cluster.slots import Slots
from ...problems.cluster.instance import Cluster
from ...problems.cluster.plan import NOWHERE

MOST_COUNTS = 250_000_000
"""The states times the rows times the machines that are kept in memory."""

WANTED = 5
"""After a machine's five amounts come the uncovered messages and bytes that it wants."""
FORWARDED, CROSSING, MOVES, AWAY = range(4)


class Wiring(NamedTuple):
    """The audiences as arrays. A client's rows are ``row[start[c]:start[c + 1]]``, and what it
    publishes are the senders ``sending[sending_start[c]:sending_start[c + 1]]``."""

    own: Floats
    start: Ints
    row: Indices
    copies: Indices
    member_start: Ints
    member: Indices
    member_copies: Indices
    row_size: Floats
    row_audience: Indices
    row_start: Ints
    sender_start: Ints
    sender: Indices
    sender_audience: Indices
    sent: Floats
    sending_start: Ints
    sending: Ints
    covered: Floats
    uncovered: Floats
    entering: Floats

    @classmethod
    def of(cls, audiences: Audiences) -> "Wiring":
        rows, senders, by_client = (
            audiences.rows,
            audiences.senders,
            audiences.rows.astype(np.int32).tocsc(),
        )
        sending = np.argsort(senders.indices, kind="stable")
        return cls(
            audiences.own,
            by_client.indptr.astype(np.int64),
            by_client.indices.astype(np.int32, copy=False),
            by_client.data.astype(np.int32),
            rows.indptr.astype(np.int64),
            rows.indices.astype(np.int32, copy=False),
            rows.data.astype(np.int32),
            audiences.row_size,
            audiences.of_row.astype(np.int32),
            audiences.row_start,
            senders.indptr.astype(np.int64),
            senders.indices.astype(np.int32, copy=False),
            audiences.of_sender.astype(np.int32),
            audiences.sent,
            np.searchsorted(senders.indices[sending], np.arange(audiences.clients + 1)),
            sending,
            audiences.covered,
            np.ascontiguousarray(audiences.uncovered),
            audiences.entering,
        )


class Mesh(NamedTuple):
    """`at` has a row of machines and a row of backups.

    Attributes
    ----------
    counts, reach, amounts
        For each state: the subscriptions by row and machine, the sum of F by audience and zone, and
        each machine's amounts without those of the uncovered traffic.
    sums
        The covered messages that are `FORWARDED`, the bytes `CROSSING` zones, the `MOVES` that
        count, and the clients `AWAY` from home. The list `away` has those, at `away_place`.
    home, charged
        Each client's slot in the start, and whether leaving it counts. A `home` past the last slot
        is a machine that is not at hand.
    weight
        For each machine, limit and amount: the share of the limit that one of the amount takes.
    """

    at: Indices
    counts: Indices
    reach: Floats
    amounts: Floats
    uses: Ints
    sums: Floats
    away: Indices
    away_place: Indices
    home: Indices
    charged: Flags
    client_zone: Ints
    zone: Ints
    unit: Ints
    weight: Floats
    price: Floats

    @classmethod
    def empty(cls, instance: Cluster, wiring: Wiring, slots: Slots) -> "Mesh":
        fleet, clients, machines = instance.fleet, len(wiring.own), slots.machines
        states, unit = states_of(instance, slots), slots.units(instance)
        known = np.full(clients, NOWHERE) if instance.start is None else instance.start.home
        home = slots.places(fleet, known)
        home[(home == NOWHERE) & (known != NOWHERE)] = machines
        zone = slots.zone if instance.tariff.crossing else np.zeros(machines, np.int64)
        return cls(
            at=np.full((2, clients), NOWHERE, np.int32),
            counts=np.zeros((states, len(wiring.row_size), machines), np.int32),
            reach=np.zeros((states, len(wiring.uncovered), zone.max() + 1)),
            amounts=np.zeros((states, machines, WANTED + 2)),
            uses=np.zeros(machines, np.int64),
            sums=np.zeros(4),
            away=np.empty(clients, np.int32),
            away_place=np.full(clients, -1, np.int32),
            home=home,
            charged=~np.append(fleet.closed, True)[known],
            client_zone=instance.client_zone,
            zone=zone,
            unit=unit,
            weight=np.ascontiguousarray(fleet.counted.T / fleet.room[slots.kind][:, :, None]),
            price=fleet.price[slots.kind],
        )


def states_of(instance: Cluster, slots: Slots) -> int:
    return 2 + int(slots.units(instance).max()) if instance.survive else 1


def within_memory(audiences: Audiences, states: int, machines: int) -> Audiences:
    """Where the counts would be too many, only the audiences with most to share are followed."""
    if states * machines * len(audiences.row_size) <= MOST_COUNTS:
        return audiences
    traffic = audiences.covered + audiences.uncovered
    stake = (traffic / np.maximum(traffic.sum(axis=0), 1e-200)).sum(axis=1)
    order = np.argsort(-stake * audiences.shares.sum(axis=1), kind="stable")
    kept = np.empty(len(order), np.bool_)
    kept[order] = states * machines * np.cumsum(np.diff(audiences.row_start)[order]) <= MOST_COUNTS
    return audiences.heaviest(kept, machines)


_IN, _OUT = IN[0], OUT[0]


def fill(wiring: Wiring, mesh: Mesh, at: Indices, deadline: Deadline) -> bool:
    """Put a placement into an empty mesh, if there is time. Going by rows spares the cache."""
    for first, last in slices(wiring.member_start, deadline):
        _count_rows(wiring, mesh, at, first, last)
    for first, last in slices(np.arange(at.shape[1] + 1), deadline):
        _add_clients(wiring, mesh, at, first, last)
    mesh.uses[:] = np.bincount(at[at != NOWHERE], minlength=len(mesh.uses))
    return mesh.at[0, -1] != NOWHERE


@bare_kernel(nogil=True, error_model="numpy")
def _count_rows(wiring: Wiring, mesh: Mesh, at: Indices, first: int, last: int) -> None:
    for state in range(len(mesh.counts)):
        for row in range(first, last):
            for pin in range(wiring.member_start[row], wiring.member_start[row + 1]):
                client = wiring.member[pin]
                machine = _place(mesh, state, at[0, client], at[1, client])
                _recount(wiring, mesh, state, NOWHERE, row, machine, wiring.member_copies[pin])


@bare_kernel(nogil=True, error_model="numpy")
def _add_clients(wiring: Wiring, mesh: Mesh, at: Indices, first: int, last: int) -> None:
    for client in range(first, last):
        machine, backup = at[0, client], at[1, client]
        for state in range(len(mesh.counts)):
            _carry(wiring, mesh, state, client, _place(mesh, state, machine, backup), 1.0)
        _seat(mesh, client, machine, backup)


@inner_kernel()
def connect(wiring: Wiring, mesh: Mesh, client: int, machine: int, backup: int) -> None:
    """Give a client this machine and backup, in place of those that it has."""
    old, old_backup = mesh.at[0, client], mesh.at[1, client]
    for state in range(len(mesh.counts)):
        source, target = _place(mesh, state, old, old_backup), _place(mesh, state, machine, backup)
        if source != target:
            _shift(wiring, mesh, state, client, source, target)
    mesh.uses[old] -= 1
    mesh.uses[machine] += 1
    mesh.uses[old_backup] -= old_backup != NOWHERE
    mesh.uses[backup] += backup != NOWHERE
    _seat(mesh, client, machine, backup)


@inner_kernel()
def _place(mesh: Mesh, state: int, machine: int, backup: int) -> int:
    return int(backup if mesh.unit[machine] + 1 == state else machine)


@inner_kernel()
def _seat(mesh: Mesh, client: int, machine: int, backup: int) -> None:
    mesh.at[0, client], mesh.at[1, client] = machine, backup
    away = mesh.home[client] != NOWHERE and machine != mesh.home[client]
    place, size = mesh.away_place[client], int(mesh.sums[AWAY])
    if away == (place >= 0):
        return
    if away:
        mesh.away[size], mesh.away_place[client] = client, size
    else:
        last = mesh.away[size - 1]
        mesh.away[place], mesh.away_place[last] = last, place
        mesh.away_place[client] = -1
    mesh.sums[AWAY] += 1 if away else -1
    mesh.sums[MOVES] += mesh.charged[client] * (1 if away else -1)


@inner_kernel()
def _shift(wiring: Wiring, mesh: Mesh, state: int, client: int, source: int, target: int) -> None:
    _carry(wiring, mesh, state, client, source, -1.0)
    for pin in range(wiring.start[client], wiring.start[client + 1]):
        row, copies = wiring.row[pin], np.int64(wiring.copies[pin])
        _recount(wiring, mesh, state, client, row, source, -copies)
        _recount(wiring, mesh, state, client, row, target, copies)
    _carry(wiring, mesh, state, client, target, 1.0)


@inner_kernel()
def _wanted(wiring: Wiring, mesh: Mesh, state: int, audience: int, machine: int) -> float:
    """F = 1 − Π (1 − q), where q is 1 for any plain subscriber."""
    missed = 1.0
    for row in range(wiring.row_start[audience], wiring.row_start[audience + 1]):
        here, size = mesh.counts[state, row, machine], wiring.row_size[row]
        if here > 0:
            missed = missed * (1 - here / size) if size > 0 else 0.0
    return 1 - missed


@inner_kernel()
def _recount(
    wiring: Wiring, mesh: Mesh, state: int, client: int, row: int, machine: int, change: int
) -> None:
    """Change a count, and with it the forwarding to that machine.

    A machine receives F times an audience's covered traffic, less F times its own clients' part.
    The `client` that moves publishes nothing. While a mesh is filled, nobody does.
    """
    count = mesh.counts[state, row, machine]
    if count > 0 and count + change > 0 and wiring.row_size[row] == 0:
        mesh.counts[state, row, machine] = count + change
        return
    audience, amounts = wiring.row_audience[row], mesh.amounts[state]
    before = _wanted(wiring, mesh, state, audience, machine)
    mesh.counts[state, row, machine] = count + change
    more = _wanted(wiring, mesh, state, audience, machine) - before
    if more == 0:
        return
    mesh.reach[state, audience, mesh.zone[machine]] += more
    for unit in range(2):
        amounts[machine, _IN + 2 * unit] += more * wiring.covered[audience, unit]
        amounts[machine, WANTED + unit] += more * wiring.uncovered[audience, unit]
    first, last = wiring.sender_start[audience], wiring.sender_start[audience + 1]
    for entry in range(first, first if client == NOWHERE else last):
        sender = wiring.sender[entry]
        source = _place(mesh, state, mesh.at[0, sender], mesh.at[1, sender])
        if sender != client:
            here, far = source == machine, mesh.zone[source] != mesh.zone[machine]
            _send(wiring, mesh, state, entry, source, more * here, more * (not here), more * far)


@inner_kernel()
def _carry(wiring: Wiring, mesh: Mesh, state: int, client: int, machine: int, sign: float) -> None:
    """Add or take away a client's own amounts, and the forwarding of what it publishes."""
    zone = mesh.zone[machine]
    for amount in range(CONNECTED + 1):
        mesh.amounts[state, machine, amount] += sign * wiring.own[client, amount]
    if state == 0 and 0 <= mesh.client_zone[client] != zone:
        mesh.sums[CROSSING] += sign * (wiring.own[client, _IN + 2] + wiring.own[client, _OUT + 2])
    for place in range(wiring.sending_start[client], wiring.sending_start[client + 1]):
        entry = wiring.sending[place]
        audience, reach = wiring.sender_audience[entry], 0.0
        for other in range(mesh.reach.shape[2]):
            reach += mesh.reach[state, audience, other]
        here = _wanted(wiring, mesh, state, audience, machine)
        far = reach - mesh.reach[state, audience, zone]
        _send(wiring, mesh, state, entry, machine, sign * here, sign * (reach - here), sign * far)


@inner_kernel()
def _send(
    wiring: Wiring,
    mesh: Mesh,
    state: int,
    entry: int,
    source: int,
    here: float,
    elsewhere: float,
    far: float,
) -> None:
    """More of a sender's messages are wanted on its own machine, elsewhere, and in another zone."""
    for unit in range(2):
        mesh.amounts[state, source, _IN + 2 * unit] -= here * wiring.sent[entry, unit]
        mesh.amounts[state, source, _OUT + 2 * unit] += elsewhere * wiring.sent[entry, unit]
    if state == 0:
        mesh.sums[FORWARDED] += elsewhere * wiring.sent[entry, 0]
        mesh.sums[CROSSING] += far * wiring.sent[entry, 1]
