"""Which pairs stay on an overloaded machine: the lightest, so that few have to leave."""

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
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
    return _with_gentler_last(situation, chunks, count, heft)


def _with_gentler_last(situation: Situation, chunks: Chunks, count: Ints, heft: Floats) -> Ints:
    """In place of the lightest pair that leaves a machine, take the lightest that would do.

    It is the easier to place, and leaves the smaller hole.
    """
    machine, machines, other = chunks.machine, np.arange(situation.machines), count.copy()
    other[_least_of_each(machine, heft, count < chunks.count)] += 1
    load = situation.loads(Chunks(chunks.topic, machine, other), situation.machines)
    last = (other == 1)[:, None] * situation.host_load[chunks.topic]
    relief, excess = situation.pair_load[chunks.topic] + last, load - situation.room(machines)
    enough = np.all(relief >= excess[machine], axis=1) & (other > 0)
    other[_least_of_each(machine, heft, enough)] -= 1
    no_more = np.bincount(machine, other - count, situation.machines) >= 0
    sound = no_more & ~situation.overloaded(Chunks(chunks.topic, machine, other))
    return np.where(sound[machine], other, count)


def _least_of_each(machine: Ints, heft: Floats, among: Flags) -> Ints:
    chunks = np.flatnonzero(among)
    chunks = chunks[np.argsort(heft[chunks], kind="stable")]
    return chunks[np.unique(machine[chunks], return_index=True)[1]]


@njit(cache=True)
def _keep(fleet: Fleet, topic: Ints, machine: Ints, count: Ints, order: Ints) -> None:
    for chunk in order:
        t, m = int(topic[chunk]), int(machine[chunk])
        count[chunk] = pairs = min(int(count[chunk]), pairs_fitting(fleet, t, m, 1))
        occupy(fleet, t, m, min(pairs, 1), pairs)
