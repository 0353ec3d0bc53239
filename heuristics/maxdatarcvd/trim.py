"""Mend a plan that a solver's tolerance left a hair over capacity."""

import numpy as np

from ...problems.maxdatarcvd.demand import Demand
from ...problems.placement import Chunks


def trim_overloads(demand: Demand, chunks: Chunks) -> Chunks:
    """Drop pairs from each overloaded machine, those of the lowest rate first."""
    count, rate = chunks.count.copy(), demand.rate[chunks.topic]
    excess = np.bincount(chunks.machine, (count + 1) * rate, len(demand.room)) - demand.room
    crowded = np.flatnonzero(excess[chunks.machine] > 0)
    for chunk in crowded[np.argsort(rate[crowded], kind="stable")]:
        machine = chunks.machine[chunk]
        dropped = int(np.clip(np.ceil(excess[machine] / rate[chunk]), 0, count[chunk]))
        count[chunk] -= dropped
        excess[machine] -= (dropped + (count[chunk] == 0)) * rate[chunk]
    return Chunks(chunks.topic[count > 0], chunks.machine[count > 0], count[count > 0])
