"""Which pairs stay on an overloaded machine: the lightest, so that few have to leave."""

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...problems.placement import Chunks
from ...problems.replan.instance import ReplanInstance
from ..mcss.fleet import Fleet, occupy, pairs_fitting
from .placing import fleet_with


def lightest_staying(replan: ReplanInstance, chunks: Chunks) -> Ints:
    """How many pairs stay of each chunk. A limit weighs the more, the further it is exceeded."""
    room = replan.room(np.arange(replan.machines))
    load = np.maximum(replan.loads(chunks, replan.machines), 1e-300)
    weight: Floats = (np.maximum(load - room, 0.0) / load / load)[chunks.machine]
    heft = np.sum(replan.chunk_loads(chunks) * weight, axis=1) / chunks.count
    count = chunks.count.copy()
    order = np.argsort(heft, kind="stable")
    _keep(fleet_with(replan, room), chunks.topic, chunks.machine, count, order)
    return _with_gentler_last(replan, chunks, count, heft)


def _with_gentler_last(replan: ReplanInstance, chunks: Chunks, count: Ints, heft: Floats) -> Ints:
    """In place of the lightest pair that leaves a machine, take the lightest that would do.

    It is the easier to place, and leaves the smaller hole.
    """
    machine, machines, other = chunks.machine, np.arange(replan.machines), count.copy()
    other[_least_of_each(machine, heft, count < chunks.count)] += 1
    load = replan.loads(Chunks(chunks.topic, machine, other), replan.machines)
    last = (other == 1)[:, None] * replan.host_load[chunks.topic]
    repair, excess = replan.pair_load[chunks.topic] + last, load - replan.room(machines)
    enough = np.all(repair >= excess[machine], axis=1) & (other > 0)
    other[_least_of_each(machine, heft, enough)] -= 1
    no_more = np.bincount(machine, other - count, replan.machines) >= 0
    sound = no_more & ~replan.overloaded(Chunks(chunks.topic, machine, other))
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
