"""GS, the paper's greedy scheduler (Algorithm 1)."""

import heapq

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints, descending_order
from ...core.max_tree import largest_slot, new_tree, set_value
from ...problems.maxdatarcvd.demand import Demand
from ...problems.placement import Chunks
from ..spread import as_rows


def greedy_schedule(demand: Demand) -> Chunks:
    """Put as much as fits of the publisher with the most pairs left on the emptiest machine.

    A publisher that does not fit there fits nowhere, and is dropped. Ties go to the earlier row.
    """
    order = descending_order(demand.count)[: np.count_nonzero(demand.count)]
    rows = _schedule(order, demand.count[order], demand.rate[order], demand.room)
    return Chunks.from_rows(rows)


@njit(cache=True)
def _schedule(order: Ints, count: Ints, rate: Floats, room: Floats) -> Ints:
    """Publishers come sorted. Those put back wait in a heap, which is merged with the rest."""
    free = new_tree(room, len(room))
    rows = [(0, 0, 0)][:0]
    put_back = [(0, 0, 0.0)][:0]
    position = 0
    while position < len(order) or put_back:
        fresh = (0, 0, 0.0)
        if position < len(order):
            fresh = (-count[position], order[position], rate[position])
        if put_back and put_back[0] < fresh:
            minus_left, topic, size = heapq.heappop(put_back)
        else:
            minus_left, topic, size = fresh
            position += 1
        if free[1] < 2 * size:
            continue
        machine = largest_slot(free)
        pairs = int(min(float(-minus_left), np.floor(free[1] / size) - 1))
        set_value(free, machine, free[1] - (pairs + 1) * size)
        rows.append((topic, machine, pairs))
        if pairs < -minus_left:
            heapq.heappush(put_back, (minus_left + pairs, topic, size))
    return as_rows(rows)
