"""FFBinPacking (Algorithm 3): each pair goes to the first machine where it fits."""

import numpy as np
from numba import njit

from ...core.arrays import Flags, Indices
from ...problems.mcss.instance import Mcss
from ...problems.placement import UNSERVED, Placement
from .fleet import Fleet, first_fitting, occupy, pairs_fitting, refresh, with_enough_machines
from .selection import count_selected


def first_fit_packing(instance: Mcss, selected: Flags) -> Placement:
    topic = instance.workload.topic
    count = count_selected(topic, selected, instance.workload.topics)
    return Placement(
        with_enough_machines(instance, count, lambda fleet: _pack(fleet, topic, selected))
    )


@njit(cache=True)
def _pack(fleet: Fleet, topic: Indices, selected: Flags) -> tuple[Indices, bool]:
    """Machines only fill up, so one that refused a topic always will.

    The first fit is therefore the topic's latest machine, or a later one that must take a copy.
    """
    placed = np.full(len(topic), UNSERVED, np.int32)
    latest = np.full(len(fleet.host_load), -1, np.int32)
    opened = 0
    for pair in range(len(topic)):
        if not selected[pair]:
            continue
        t = int(topic[pair])
        machine, copies = int(latest[t]), 0
        if machine < 0 or pairs_fitting(fleet, t, machine, 0) == 0:
            machine, copies = first_fitting(fleet, t, 1, machine + 1), 1
        if machine < 0:
            if opened == len(fleet.free):
                return placed, False
            machine, opened = opened, opened + 1
        occupy(fleet, t, machine, copies, 1)
        refresh(fleet, machine)
        placed[pair] = latest[t] = machine
    return placed, True
