"""The checker of MaxDataRcvd: the definition of the problem, applied to a plan."""

from typing import TYPE_CHECKING

import numpy as np

from ...core.numbers import TOLERANCE, is_whole, plain
from ...core.text import show
from ..base import Verdict, name_each
from ..delivery import count_dropped
from ..placement import Chunks, Placement, chunks_of

if TYPE_CHECKING:
    from .instance import MaxDataRcvd


def check_placement(instance: "MaxDataRcvd", plan: Placement) -> Verdict:
    return check_chunks(instance, chunks_of(instance.workload, plan))


def check_chunks(instance: "MaxDataRcvd", chunks: Chunks) -> Verdict:
    workload, machine_ids = instance.workload, instance.machine_ids
    capacity = instance.capacity[: chunks.machine.max(initial=-1) + 1]
    rate = workload.rate[chunks.topic]
    load = np.bincount(chunks.machine, (chunks.count + 1) * rate, len(capacity))
    exact = is_whole(workload.rate) & (np.floor(capacity) == capacity)
    violations = name_each(
        np.flatnonzero(load > np.where(exact, capacity, capacity * (1 + TOLERANCE))),
        lambda m: (
            f"machine {machine_ids[m].as_py()!r} carries {show(load[m])}, "
            f"over its capacity of {show(capacity[m])}"
        ),
        "overloaded machines",
    )
    received = float(np.sum(chunks.count * rate))
    metrics = {
        "share_received": received / workload.full_cost if workload.full_cost else 1.0,
        "machines": int(np.count_nonzero(np.bincount(chunks.machine))),
        "bandwidth": plain(load.sum()),
        "pairs_served": int(chunks.count.sum()),
        "pairs_dropped": count_dropped(workload, chunks),
    }
    return Verdict(received, violations, metrics | instance.binding)
