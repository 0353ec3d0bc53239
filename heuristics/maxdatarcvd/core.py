"""A part of a plan that is small enough for an exact model, drawn where a gain is likely."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Ints
from ...core.random import draw_by_priority
from ...problems.maxdatarcvd.demand import Demand
from ...problems.placement import Chunks
from .neighbourhoods import Fleet

_MACHINES = 4


@dataclass(frozen=True)
class Core:
    """Some `topics` and `machines` as a `demand` of their own, on which the plan is `start`.

    The chunks that are `fixed` keep their places, and their load is off the core's rooms.
    """

    demand: Demand
    topics: Ints
    machines: Ints
    start: Chunks
    fixed: Chunks

    def lift(self, chunks: Chunks) -> Chunks:
        fixed = self.fixed
        return Chunks(
            np.r_[fixed.topic, self.topics[chunks.topic]],
            np.r_[fixed.machine, self.machines[chunks.machine]],
            np.r_[fixed.count, chunks.count],
        )


def draw_core(fleet: Fleet, size: int) -> Core:
    """Machines by their regret and, on them, `size` chunks and spare topics.

    At the price of capacity, a chunk gains its value less the price of its load. The less it
    gains, the likelier it is drawn: the price decides those that gain much.
    """
    demand, chunks, rng = fleet.demand, fleet.chunks(), fleet.rng
    machines = draw_by_priority(fleet.regret(), _MACHINES, rng)
    rate = demand.rate[chunks.topic]
    load = (chunks.count + 1) * rate
    gain = np.maximum(chunks.count * rate - fleet.price * load, 0)
    doubt = np.isin(chunks.machine, machines) / (gain / load + 1e-3)
    is_open = np.zeros(len(load), np.bool_)
    is_open[draw_by_priority(doubt, (size + 1) // 2, rng)] = True
    opened, fixed = chunks[is_open], chunks[~is_open]
    topics = np.union1d(opened.topic, rng.permutation(fleet.shortlist())[: size // 2])
    count = (fleet.left + np.bincount(opened.topic, opened.count, len(fleet.left)))[topics]
    room = (demand.room - np.bincount(fixed.machine, load[~is_open], len(demand.room)))[machines]
    room = np.maximum(room, 0)
    own = replace(
        demand, rate=demand.rate[topics], count=count.astype(np.int64), room=room, ceiling=room
    )
    places = np.searchsorted(topics, opened.topic), np.searchsorted(machines, opened.machine)
    return Core(own, topics, machines, Chunks(*places, opened.count), fixed)
