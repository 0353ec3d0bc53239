"""The machines' loads before and after a re-plan, both at today's rates."""

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats, Indices
from ...core.arrow import compute, from_numpy
from ..placement import Placement
from .instance import ReplanInstance


def peak_load(replan: ReplanInstance, machine: Indices) -> float:
    """The largest share of a limit that any machine uses."""
    chunks = replan.chunks(machine)
    count = int(chunks.machine.max(initial=-1)) + 1
    capacity = _capacity(replan, count)
    shares = replan.loads(chunks, count)[capacity > 0] / capacity[capacity > 0]
    return float(shares.max(initial=0.0))


def loads_table(replan: ReplanInstance, plan: Placement) -> pa.Table:
    """A row for each machine and limit."""
    names, limits = plan.names(), replan.limits
    machine, limit = np.divmod(np.arange(len(names) * len(limits)), len(limits))
    before, after = (
        replan.loads(replan.chunks(placed), len(names))
        for placed in (replan.baseline.machine, plan.machine)
    )
    columns = {
        "machine": compute.take(names, from_numpy(machine)),
        "limit": compute.take(pa.array(limits, pa.large_string()), from_numpy(limit)),
        "capacity": from_numpy(_capacity(replan, len(names)).ravel()),
        "before": from_numpy(before.ravel()),
        "after": from_numpy(after.ravel()),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _capacity(replan: ReplanInstance, machines: int) -> Floats:
    return replan.capacity[np.minimum(np.arange(machines), replan.machines)]
