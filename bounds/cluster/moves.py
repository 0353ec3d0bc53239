"""A bound from the limit on moves: what stays of the start, if the moves do the most that they can.

F falls on a machine only as its subscribers leave: by no more than a member's share of its groups,
and for n plain subscribers only when all n have gone, so each is credited with one part in n. With
those credits each client has a largest *relief* for each machine, and only `max_moves` clients, and
those of closed machines, can give theirs. Of the traffic of unknown publishers,
only what a machine wants counts, as coming in there.
"""

import numpy as np
from scipy.sparse import csr_array

from ...core.arrays import Flags, Floats, Ints, totals
from ...formulations.cluster.audiences import IN, OUT, Audiences
from ...problems.cluster.messaging import Sparse
from .loads import Loads
from .quick import least_rent, least_traffic_cost

_MARGIN = 1e-10
_MOST_WORK = 3e8


def moves_bound(loads: Loads) -> float:
    instance, own, start = loads.instance, loads.audiences, loads.instance.start
    assert start is not None and start.max_moves is not None
    fleet, home, moves = instance.fleet, start.home, start.max_moves
    stays = ~np.append(fleet.closed, True)[home]
    if not stays.any():
        return 0.0
    placed, shape = np.flatnonzero(stays), (own.clients, len(fleet.names))
    on = csr_array((np.ones(len(placed)), (placed, home[placed])), shape)
    wanted, credit = _wanted_and_credits(own, on, home, stays, moves)
    if instance.minimise == "peak":
        return _least_peak(loads, on, wanted, credit, stays, moves)
    sizes = np.sort(np.bincount(home[stays]))
    remaining = np.count_nonzero(np.cumsum(sizes) > moves) * fleet.price[loads.kinds].min()
    rent, tariff = max(remaining, least_rent(loads)), instance.tariff
    forwarded = tariff.forwarded * _least_forwarded(own, wanted, credit, home, stays, moves)
    return (tariff.rent * rent + max(tariff.fixed + forwarded, least_traffic_cost(loads))) * (
        1 - 1e-14
    )


def _wanted_and_credits(
    own: Audiences, on: Sparse, home: Ints, stays: Flags, moves: int
) -> tuple[Sparse, Sparse]:
    """By audience and machine, a lower limit of F among the clients that stay: its largest factor.
    And by audience and client, the most by which that falls when the client leaves."""
    rows, count = own.rows.tocoo(), (own.rows @ on).tocoo()
    size = own.row_size[count.row]
    part = np.where(size > 0, count.data / np.maximum(size, 1), 1.0)
    order = np.argsort(-part, kind="stable")
    cell = own.of_row[count.row[order]] * on.shape[1] + count.col[order]
    leading = order[np.unique(cell, return_index=True)[1]]
    row, machine, shape = count.row[leading], count.col[leading], (len(own), on.shape[1])
    wanted = csr_array((part[leading], (own.of_row[row], machine)), shape)
    plain = np.where(count.data <= moves, 1 / count.data, 0.0)
    each = np.where(size > 0, 1 / np.maximum(size, 1), plain)[leading]
    per_copy, kept = csr_array((each, (row, machine)), count.shape), stays[rows.col]
    row, client = rows.row[kept], rows.col[kept]
    credits = per_copy[row, home[client]] * rows.data[kept] if len(row) else np.zeros(0)
    return wanted, csr_array((credits, (own.of_row[row], client)), own.senders.shape)


def _copies(own: Audiences, wanted: Sparse, home: Ints, stays: Flags) -> Floats:
    """For each publication of a client that stays, the sum of F over the other machines."""
    sender, copies = own.senders.indices, np.zeros(own.senders.nnz)
    if len(kept := np.flatnonzero(stays[sender])):
        audience = own.of_sender[kept]
        copies[kept] = wanted.sum(axis=1)[audience] - wanted[audience, home[sender[kept]]]
    return np.maximum(copies, 0)


def _less_reliefs(load: float, reliefs: Floats, moves: int) -> float:
    largest = -np.partition(-reliefs, moves)[:moves] if moves < len(reliefs) else reliefs
    return max(load * (1 - _MARGIN) - float(largest.sum()) * (1 + _MARGIN), 0.0)


def _least_forwarded(
    own: Audiences, wanted: Sparse, credit: Sparse, home: Ints, stays: Flags, moves: int
) -> float:
    sender = own.senders.indices
    sent = own.sent[:, 0] * _copies(own, wanted, home, stays)
    reliefs = np.bincount(sender, sent, own.clients) + own.covered[:, 0] @ credit
    return _less_reliefs(float(sent.sum()), reliefs, moves)


def _least_peak(
    loads: Loads, on: Sparse, wanted: Sparse, credit: Sparse, stays: Flags, moves: int
) -> float:
    """For the fullest machines in turn. Each receives F times all that is published elsewhere."""
    own, fleet, start = loads.audiences, loads.instance.fleet, loads.instance.start
    assert start is not None
    sender, home, wanted = own.senders.indices, start.home, wanted.tocsc()
    copies, peak = _copies(own, wanted.tocsr(), home, stays), 0.0
    room = fleet.room[: fleet.listed] if fleet.listed is not None else fleet.room[[0] * on.shape[1]]
    fullness = (on.T @ own.own @ fleet.counted)[: len(room)] / room
    cells = np.argsort(-fullness.ravel())[: int(_MOST_WORK / (10 * credit.nnz + own.clients)) + 1]
    for machine, limit in zip(*np.unravel_index(cells, fullness.shape), strict=True):
        counts, here = fleet.counted[:, limit], stays & (home == machine)
        into, out, local = own.sent @ counts[IN], own.sent @ counts[OUT], here[sender]
        wants = wanted[:, [machine]].toarray()[:, 0]
        from_afar, from_here = (
            totals(own.of_sender, it, len(own)) for it in (into * ~local, out * local)
        )
        from_afar += own.uncovered @ counts[IN]
        carried = own.own @ counts * here + np.bincount(sender, out * copies * local, own.clients)
        reliefs = carried + np.where(here, from_afar @ credit, from_here @ credit)
        load = _less_reliefs(float(carried.sum() + from_afar @ wants), reliefs, moves)
        peak = max(peak, float(load / room[machine, limit]))
    return peak
