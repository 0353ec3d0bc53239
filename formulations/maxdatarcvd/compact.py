"""The compact model of MaxDataRcvd.

maximise    Σ rate[t] · n[t, m]
subject to  Σ over m of n[t, m] ≤ the pairs of t
            Σ over t of rate[t] · (n[t, m] + y[t, m]) ≤ capacity[m]
            n[t, m] ≤ min(the pairs of t, ⌊capacity[m] / rate[t]⌋ − 1) · y[t, m]
"""

import numpy as np

from ...core.arrays import Floats, totals
from ...core.model import ModelBuilder
from ...problems.maxdatarcvd.demand import Demand
from ...problems.placement import Chunks
from ..counts import add_counts


class CompactModel:
    """Exact for any rates. It grows with topics × machines."""

    name = "compact"

    @staticmethod
    def size(demand: Demand) -> float:
        return 5 * int(np.count_nonzero(demand.count)) * len(demand.ceiling)

    def __init__(self, demand: Demand) -> None:
        topics, self._topics = np.flatnonzero(demand.count), len(demand.count)
        topics = topics[np.argsort(-(demand.rate * demand.count)[topics], kind="stable")]
        rate, total = demand.rate[topics], demand.count[topics]
        fitting = np.floor(demand.ceiling / rate[:, None]) - 1
        most = np.clip(fitting, 0, total[:, None]).astype(np.int64)
        kind = np.unique(demand.ceiling, return_inverse=True)[1]
        builder = ModelBuilder(maximize=True)
        self.counts = add_counts(builder, topics, total, most, kind, rate * demand.unit)
        audience = builder.rows(len(topics), "audience", upper=total, topic=topics)
        builder.add(audience[:, None], self.counts.pairs)
        rows = builder.rows(
            len(kind), "capacity", upper=demand.ceiling, unit=demand.unit, machine=range(len(kind))
        )
        self.counts.add_load(builder, rows, rate, rate)
        self.model = builder.build()

    def served(self, values: Floats) -> Floats:
        """The pairs of each topic in a fractional solution."""
        return totals(self.counts.topics, values[self.counts.pairs].sum(axis=1), self._topics)

    def read(self, values: Floats) -> Chunks:
        return self.counts.read(values)

    def write(self, chunks: Chunks) -> Floats | None:
        values = np.zeros(self.model.columns)
        return values if self.counts.write(values, chunks) else None
