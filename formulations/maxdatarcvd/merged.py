"""MaxDataRcvd with all machines merged into one, as a linear programme.

maximise    Σ rate[t] · n[t]
subject to  Σ rate[t] · (n[t] + c[t]) ≤ the sum of the capacities
            n[t] ≤ the pairs of t,  n[t] ≤ c[t] · the pairs of t that one machine can serve
"""

import numpy as np

from ...core.arrays import Ints
from ...core.model import Model, ModelBuilder
from ...problems.maxdatarcvd.demand import Demand


def merged_model(demand: Demand) -> tuple[Model, Ints]:
    """The first columns count the pairs of the topics that are returned."""
    topics, builder = np.flatnonzero(demand.count), ModelBuilder(maximize=True)
    rate, count = demand.rate[topics], demand.count[topics]
    pairs = builder.columns(
        "pairs", len(topics), cost=rate * demand.unit, upper=count, topic=topics
    )
    copies = builder.columns("copies", len(topics), upper=count, topic=topics)
    hosted = builder.rows(len(topics), "hosted", upper=0, topic=topics)
    builder.add(hosted, pairs)
    builder.add(hosted, copies, -demand.per_copy(topics, demand.ceiling.max(initial=0)))
    load = builder.rows(1, "capacity", upper=demand.ceiling.sum(), unit=demand.unit)
    builder.add(load, np.stack([pairs, copies]), rate)
    return builder.build(), topics
