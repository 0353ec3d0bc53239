"""The machines of a packing under way, for any number of limits."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints
from ...core.max_tree import first_at_least, new_tree, set_value
from ...problems.mcss.instance import Mcss

Packed = TypeVar("Packed")

_COUNTLESS = 2.0**62


class Fleet(NamedTuple):
    """``free[m, l]`` is what machine m has left of limit l, and `tree` holds each `free_share`.

    A machine that has not been opened is absent from the tree.
    """

    host_load: Floats
    pair_load: Floats
    room: Floats
    free: Floats
    tree: Floats


def with_enough_machines(
    instance: Mcss, count: Ints, pack: Callable[[Fleet], tuple[Packed, bool]]
) -> Packed:
    """Call `pack` with ever larger fleets until it reports that it did not run out."""
    limits = instance.limits
    load = count @ limits.pair_load + np.minimum(count, 1) @ limits.host_load
    slots = int(2 * np.sum(load / np.maximum(limits.room, 1e-300))) + 16
    while True:
        packed, finished = pack(new_fleet(instance, slots))
        if finished:
            return packed
        slots *= 4


def new_fleet(instance: Mcss, slots: int) -> Fleet:
    """Room for this many machines, none of them open. `room` is positive, as it is divided by."""
    limits = instance.limits
    room = np.maximum(limits.room, 1e-300)
    free, tree = np.tile(room, (slots, 1)), new_tree(np.empty(0), slots)
    return Fleet(limits.host_load, limits.pair_load, room, free, tree)


@njit(cache=True, inline="always")
def pairs_fitting(fleet: Fleet, topic: int, machine: int, copies: int) -> int:
    """How many pairs fit beside `copies` (0 or 1) of the topic. Machine −1 is an empty one."""
    most = _COUNTLESS
    for limit in range(len(fleet.room)):
        free = fleet.room[limit] if machine < 0 else fleet.free[machine, limit]
        free -= copies * fleet.host_load[topic, limit]
        if free < fleet.pair_load[topic, limit]:
            return 0
        if fleet.pair_load[topic, limit] > 0:
            most = min(most, np.floor(free / fleet.pair_load[topic, limit]))
    return int(most)


@njit(cache=True, inline="always")
def occupy(fleet: Fleet, topic: int, machine: int, copies: int, pairs: int) -> None:
    """Take up room on a machine. The tree learns of it at the next `refresh`."""
    for limit in range(len(fleet.room)):
        load = copies * fleet.host_load[topic, limit] + pairs * fleet.pair_load[topic, limit]
        fleet.free[machine, limit] -= load


@njit(cache=True, inline="always")
def free_share(fleet: Fleet, machine: int) -> float:
    """The free share of a machine's tightest limit."""
    share = np.inf
    for limit in range(len(fleet.room)):
        share = min(share, fleet.free[machine, limit] / fleet.room[limit])
    return share


@njit(cache=True, inline="always")
def refresh(fleet: Fleet, machine: int) -> None:
    set_value(fleet.tree, machine, free_share(fleet, machine))


@njit(cache=True, inline="always")
def first_fitting(fleet: Fleet, topic: int, pairs: int, first: int) -> int:
    """The first open machine from `first` on with room for a copy and these pairs, or −1."""
    share = np.inf
    for limit in range(len(fleet.room)):
        load = fleet.host_load[topic, limit] + pairs * fleet.pair_load[topic, limit]
        share = min(share, load / fleet.room[limit])
    machine = first_at_least(fleet.tree, first, share * (1 - 1e-15))
    while machine >= 0 and pairs_fitting(fleet, topic, machine, 1) < pairs:
        machine = first_at_least(fleet.tree, machine + 1, share * (1 - 1e-15))
    return machine
