"""A first plan at any size: the most economical topics, packed from the heaviest down."""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints, descending_order
from ...core.max_tree import first_at_least, largest_slot, new_tree, set_value
from ...problems.maxdatarcvd.demand import Demand, pairs_fitting
from ...problems.placement import Chunks
from ..spread import as_rows


def economical_schedule(demand: Demand) -> Chunks:
    """Pack the topics that the knapsack's LP takes, and fill the gaps with the next best.

    Those that the LP takes are cut only into chunks as economical as the last of them.
    """
    topics = np.flatnonzero(demand.count)
    per_copy = demand.per_copy(topics, demand.room.max(initial=0.0))
    order = descending_order(per_copy)[: np.count_nonzero(per_copy)]
    topics, per_copy = topics[order], per_copy[order]
    weight = (demand.rate * demand.count)[topics] * (1 + 1 / per_copy)
    taken = int(np.searchsorted(np.cumsum(weight), demand.room.sum(), side="right"))
    smallest = int(per_copy[taken]) if taken < len(topics) else 1
    topics[:taken] = topics[descending_order(weight[:taken])]
    return Chunks.from_rows(_pack(topics, demand.rate, demand.count.copy(), demand.room, smallest))


@njit(cache=True)
def _pack(order: Ints, rate: Floats, left: Ints, room: Floats, smallest: int) -> Ints:
    """In passes that allow ever smaller chunks: a topic goes whole to the first machine with room,
    or else in part to the emptiest."""
    free = new_tree(room, len(room))
    rows = [(0, 0, 0)][:0]
    while smallest > 0:
        for place in range(len(order)):
            topic = int(order[place])
            while left[topic] >= smallest and free[1] >= (smallest + 1) * rate[topic]:
                machine = first_at_least(free, 0, (left[topic] + 1) * rate[topic])
                machine = machine if machine >= 0 else largest_slot(free)
                space = free[len(free) // 2 + machine]
                pairs = max(1, pairs_fitting(space, rate[topic], left[topic]))
                set_value(free, machine, space - (pairs + 1) * rate[topic])
                rows.append((topic, machine, pairs))
                left[topic] -= pairs
        smallest = 3 * smallest // 4
    return as_rows(rows)
