"""The checker of MaxDataRcvd: the definition of the problem, applied to a plan."""

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats
from ...core.numbers import TOLERANCE, is_whole, plain, show
from ..base import Verdict, name_each
from ..delivery import count_dropped
from ..placement import Chunks, Placement, chunks_of
from ..workload import Workload


def check_placement(
    workload: Workload, machine_ids: pa.Array, capacity: Floats, plan: Placement
) -> Verdict:
    return check_chunks(workload, machine_ids, capacity, chunks_of(workload, plan))


def check_chunks(
    workload: Workload, machine_ids: pa.Array, capacity: Floats, chunks: Chunks
) -> Verdict:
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
    return Verdict(received, violations, metrics)
