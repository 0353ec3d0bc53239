"""Which pairs stay on an overloaded machine: the lightest, so that few have to leave."""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints
from ...problems.placement import Chunks
from ...problems.replan.situation import Situation
from ..mcss.fleet import Fleet, occupy, pairs_fitting
from .placing import fleet_with


def lightest_staying(situation: Situation, chunks: Chunks) -> Ints:
    """How many pairs stay of each chunk. A limit weighs the more, the further it is exceeded."""
    room = situation.room(np.arange(situation.machines))
    load = np.maximum(situation.loads(chunks, situation.machines), 1e-300)
    weight: Floats = (np.maximum(load - room, 0.0) / load / load)[chunks.machine]
    heft = np.sum(situation.chunk_loads(chunks) * weight, axis=1) / chunks.count
    count = chunks.count.copy()
    order = np.argsort(heft, kind="stable")
    _keep(fleet_with(situation, room), chunks.topic, chunks.machine, count, order)
    return count


@njit(cache=True)
def _keep(fleet: Fleet, topic: Ints, machine: Ints, count: Ints, order: Ints) -> None:
    for chunk in order:
        t, m = topic[chunk], machine[chunk]
        count[chunk] = min(count[chunk], pairs_fitting(fleet, t, m, 1))
        occupy(fleet, t, m, min(count[chunk], 1), count[chunk])
