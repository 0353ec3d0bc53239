"""Adding pairs to a placement, and merging its copies, without disturbing the rest."""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints
from ...core.max_tree import largest_slot, new_tree
from ...problems.placement import Chunks
from ...problems.replan.instance import ReplanInstance
from ..mcss.fleet import Fleet, first_fitting, occupy, pairs_fitting, refresh
from ..spread import as_rows

WHOLE = 2**62
"""As the least piece: split a topic only where no machine could take it."""


def fleet_with(replan: ReplanInstance, free: Floats) -> Fleet:
    """Machines with this much free, none of them open to new copies yet."""
    largest = np.maximum(replan.room(np.arange(replan.machines + 1)).max(axis=0), 1e-300)
    tree = new_tree(np.empty(0), len(free))
    return Fleet(replan.host_load, replan.pair_load, largest, free, tree)


def place(replan: ReplanInstance, chunks: Chunks, wanted: Ints, order: Ints, piece: int) -> Chunks:
    """The chunks with `wanted` more pairs of each topic, or as many as a fixed fleet has room for.

    Pairs go to their topic's copies first. Then the topics take turns in `order`: the first
    machine that takes them all, or else pieces of at least `piece` pairs, or else a new machine.
    """
    known, spare = max(replan.machines, int(chunks.machine.max(initial=-1)) + 1), 16
    while True:
        slots = np.arange(known + spare * replan.elastic)
        fleet = fleet_with(replan, replan.room(slots) - replan.loads(chunks, len(slots)))
        turn, opened = _turns(replan, fleet, chunks, wanted, piece)
        count, left = chunks.count.copy(), wanted.copy()
        rows = _place(fleet, chunks.topic, chunks.machine, count, left, order, piece, turn, opened)
        if not (replan.elastic and left.any()):
            added = Chunks.from_rows(rows)
            topic, machine = np.r_[chunks.topic, added.topic], np.r_[chunks.machine, added.machine]
            return in_order(Chunks(topic, machine, np.r_[count, added.count]))
        spare *= 8


def merge_copies(
    replan: ReplanInstance, chunks: Chunks, price: Ints, order: Ints, budget: int
) -> Chunks:
    """In `order`, dissolve each chunk that its topic's other copies have room for.

    That takes the chunk's `price` from the `budget`.
    """
    slots = np.arange(int(chunks.machine.max(initial=-1)) + 1)
    fleet = fleet_with(replan, replan.room(slots) - replan.loads(chunks, len(slots)))
    first, count = replan.topic_starts(chunks), chunks.count.copy()
    _merge(fleet, first, chunks.topic, chunks.machine, count, price, order, budget)
    return in_order(Chunks(chunks.topic, chunks.machine, count))


def in_order(chunks: Chunks) -> Chunks:
    """By topic and then by machine, without the empty ones."""
    order = np.argsort(chunks.topic << 32 | chunks.machine, kind="stable")
    return chunks[order[chunks.count[order] > 0]]


def _turns(
    replan: ReplanInstance, fleet: Fleet, chunks: Chunks, wanted: Ints, piece: int
) -> tuple[Ints, int]:
    """The machines in the order of their opening, and how many are open from the outset.

    Machines that the load will need anyway open at once, which saves splitting topics in vain.
    """
    used = np.bincount(chunks.machine, minlength=len(fleet.free)) > 0
    usable = np.ones(len(used), np.bool_)
    usable[: replan.machines] = ~replan.baseline.closed
    turn = np.r_[np.flatnonzero(used), np.flatnonzero(usable & ~used)]
    if not replan.elastic:
        return turn, len(turn)
    excess = wanted @ replan.pair_load - fleet.free[used].sum(axis=0)
    needed = 0 if piece == WHOLE else np.ceil(np.max(excess / fleet.room, initial=0.0))
    return turn, int(min(used.sum() + needed, len(turn)))


@njit(cache=True)
def _place(
    fleet: Fleet,
    topic: Ints,
    machine: Ints,
    count: Ints,
    left: Ints,
    order: Ints,
    piece: int,
    turn: Ints,
    opened: int,
) -> Ints:
    for chunk in range(len(topic)):
        t, m = int(topic[chunk]), int(machine[chunk])
        more = min(int(left[t]), pairs_fitting(fleet, t, m, 0)) if left[t] else 0
        occupy(fleet, t, m, 0, more)
        count[chunk] += more
        left[t] -= more
    for at in range(opened):
        refresh(fleet, int(turn[at]))
    added = [(0, 0, 0)][:0]
    for at in range(len(order)):
        t = int(order[at])
        while left[t] > 0:
            m = _host_for(fleet, t, int(left[t]), piece)
            if m < 0:
                if opened == len(turn):
                    break
                m, opened = int(turn[opened]), opened + 1
            pairs = min(int(left[t]), max(1, _fitting(fleet, t, m)))
            occupy(fleet, t, m, 1, pairs)
            refresh(fleet, m)
            added.append((t, m, pairs))
            left[t] -= pairs
    return as_rows(added)


@njit(cache=True)
def _fitting(fleet: Fleet, topic: int, machine: int) -> int:
    return pairs_fitting(fleet, topic, machine, 1)


@njit(cache=True)
def _host_for(fleet: Fleet, topic: int, pairs: int, piece: int) -> int:
    """The first machine that takes a full copy, else the emptiest that takes a piece, or −1."""
    whole = max(1, min(pairs, _fitting(fleet, topic, -1)))
    for least in (whole, piece):
        machine = first_fitting(fleet, topic, least, 0)
        if machine >= 0 and least < whole:
            emptiest = largest_slot(fleet.tree)
            return emptiest if _fitting(fleet, topic, emptiest) >= least else machine
        if machine >= 0 or whole <= piece:
            return machine
    return -1


@njit(cache=True)
def _merge(
    fleet: Fleet,
    first: Ints,
    topic: Ints,
    machine: Ints,
    count: Ints,
    price: Ints,
    order: Ints,
    budget: int,
) -> None:
    takes = np.empty(len(count), np.int64)
    for at in range(len(order)):
        chunk = int(order[at])
        if price[chunk] > budget:
            continue
        t, left = int(topic[chunk]), int(count[chunk])
        last = int(first[t])
        while left > 0 and last < first[t + 1]:
            hosts = last != chunk and count[last] > 0
            takes[last] = min(left, pairs_fitting(fleet, t, int(machine[last]), 0)) if hosts else 0
            left, last = left - int(takes[last]), last + 1
        if left == 0:
            occupy(fleet, t, int(machine[chunk]), -1, -int(count[chunk]))
            count[chunk], budget = 0, budget - int(price[chunk])
            for other in range(first[t], last):
                occupy(fleet, t, int(machine[other]), 0, int(takes[other]))
                count[other] += takes[other]
