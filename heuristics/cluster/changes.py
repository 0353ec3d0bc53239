"""The random changes that the local search tries. Each moves a few different clients."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.kernels import inner_kernel
from ...problems.cluster.instance import Cluster
from ...problems.cluster.plan import NOWHERE
from .mesh import AWAY, MOVES, Mesh, Wiring, connect

_MOST_MOVED = 12
_LONGEST_ROW = 200


class Choices(NamedTuple):
    """Each row of `moves` is a client, a machine and a backup.

    `drawn` has the clients by size, the larger ones more often, and each first at its `rank`. Up to
    `rivals` of them vie to be the one that leaves the fullest machine.
    """

    drawn: Indices
    rank: Ints
    pinned: Flags
    moves: Ints
    rivals: int
    max_moves: float

    @classmethod
    def of(cls, instance: Cluster, size: Floats) -> "Choices":
        most = None if instance.start is None else instance.start.max_moves
        order, root = np.argsort(size, kind="stable"), np.sqrt(size)
        times = np.clip(np.rint(root / (root.mean() or 1)), 1, 30).astype(np.int64)[order]
        rank, moves = np.empty(len(size), np.int64), np.empty((_MOST_MOVED, 3), np.int64)
        rank[order] = np.cumsum(times) - times
        drawn = np.repeat(order, times).astype(np.int32)
        return cls(
            drawn, rank, instance.pin >= 0, moves, 1, np.inf if most is None else float(most)
        )


@inner_kernel()
def propose(wiring: Wiring, mesh: Mesh, choices: Choices, shares: Floats) -> int:
    """Write a change into the first rows of the `moves`, and return their number.

    It is a new backup, a move, a swap, or the move of all who share a row on one machine. At the
    limit on moves, a client that has moved goes home in exchange.
    """
    client, luck, machines = _client(mesh, choices, shares), np.random.random(), len(mesh.uses)
    source, target = mesh.at[0, client], _target(wiring, mesh, client)
    if len(mesh.counts) > 1 and np.random.random() < 0.35:
        return _add(mesh, choices, 0, client, source, target)
    if luck < 0.1 and mesh.away_place[client] >= 0 and mesh.home[client] < machines:
        target = mesh.home[client]
    if source == target or choices.pinned[client]:
        return 0
    if luck > 0.9:
        return _gather(wiring, mesh, choices, client, target)
    rows, other, back = _add(mesh, choices, 0, client, target, mesh.at[1, client]), client, source
    if mesh.sums[MOVES] >= max(choices.max_moves, 1) and mesh.home[client] == source:
        other = mesh.away[_below(int(mesh.sums[AWAY]))]
        back = mesh.home[other]
    elif luck > 0.3 or luck < 0.05:
        other = _partner(mesh, choices, client, target, luck > 0.45)
    if other == client or back == machines:
        return rows
    return _add(mesh, choices, rows, other, back, mesh.at[1, other])


@inner_kernel()
def exchange(wiring: Wiring, mesh: Mesh, moves: Ints, rows: int) -> None:
    """Make the moves, and leave in their place those that undo them."""
    for row in range(rows):
        client, machine, backup = moves[row, 0], moves[row, 1], moves[row, 2]
        moves[row, 1], moves[row, 2] = mesh.at[0, client], mesh.at[1, client]
        connect(wiring, mesh, client, machine, backup)


@inner_kernel()
def _below(count: int) -> int:
    return int(np.random.random() * count)


@inner_kernel()
def _client(mesh: Mesh, choices: Choices, shares: Floats) -> int:
    """One that is away from home, or of some random ones that on the fullest machine."""
    if mesh.sums[AWAY] and np.random.random() < 0.4:
        return int(mesh.away[_below(int(mesh.sums[AWAY]))])
    chosen, highest = 0, -1.0
    for _ in range(1 + _below(choices.rivals)):
        client = choices.drawn[_below(len(choices.drawn))]
        machine, backup = mesh.at[0, client], mesh.at[1, client]
        for limit in range(shares.shape[2]):
            share = shares[0, machine, limit]
            if backup != NOWHERE:
                share = max(share, shares[mesh.unit[machine] + 1, backup, limit])
            if share > highest:
                chosen, highest = int(client), share
    return chosen


@inner_kernel()
def _target(wiring: Wiring, mesh: Mesh, client: int) -> int:
    """Any other machine, or that of a client which takes or publishes the same."""
    rows = wiring.start[client + 1] - wiring.start[client]
    sends = wiring.sending_start[client + 1] - wiring.sending_start[client]
    if rows + sends == 0 or np.random.random() < 0.4:
        return (mesh.at[0, client] + 1 + _below(len(mesh.uses) - 1)) % len(mesh.uses)
    pick = _below(rows + sends)
    if pick < rows:
        row = wiring.row[wiring.start[client] + pick]
    else:
        entry = wiring.sending[wiring.sending_start[client] + pick - rows]
        row = wiring.row_start[wiring.sender_audience[entry]]
    first, audience = wiring.member_start[row], wiring.row_audience[row]
    members, sender = wiring.member_start[row + 1] - first, wiring.sender_start[audience]
    pick = _below(members + min(wiring.sender_start[audience + 1] - sender, 1))
    return mesh.at[0, wiring.member[first + pick] if pick < members else wiring.sender[sender]]


@inner_kernel()
def _partner(mesh: Mesh, choices: Choices, client: int, machine: int, alike: bool) -> int:
    """A client on that machine, and maybe of about the same size. Failing that, the client."""
    first, span = 0, len(choices.drawn)
    if alike:
        span = min(span, 4 * len(mesh.uses))
        first = min(max(choices.rank[client] - span // 2, 0), len(choices.drawn) - span)
    for _ in range(min(3 * len(mesh.uses), 300)):
        other = choices.drawn[first + _below(span)]
        if mesh.at[0, other] == machine:
            return int(other)
    return client


@inner_kernel()
def _gather(wiring: Wiring, mesh: Mesh, choices: Choices, client: int, target: int) -> int:
    """Only when the last of a row leaves a machine is a copy saved."""
    own, source, rows = wiring.start[client + 1] - wiring.start[client], mesh.at[0, client], 0
    if own == 0:
        return 0
    row = wiring.row[wiring.start[client] + _below(own)]
    first, last = wiring.member_start[row], wiring.member_start[row + 1]
    if last - first > _LONGEST_ROW or mesh.counts[0, row, source] > _MOST_MOVED:
        return 0
    for pin in range(first, last):
        other = wiring.member[pin]
        if mesh.at[0, other] == source:
            rows = _add(mesh, choices, rows, other, target, mesh.at[1, other])
    return rows


@inner_kernel()
def _add(mesh: Mesh, choices: Choices, rows: int, client: int, machine: int, backup: int) -> int:
    """A client that moves to its backup's unit has its old machine as the backup."""
    moves, old = choices.moves, mesh.at[0, client]
    clash = backup != NOWHERE and mesh.unit[backup] == mesh.unit[machine]
    if choices.pinned[client] if machine != old else clash:
        return rows
    moves[rows, 0], moves[rows, 1], moves[rows, 2] = client, machine, old if clash else backup
    return rows + 1
