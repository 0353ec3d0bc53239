"""A variable for each pair and machine: the heart of both papers' own models."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Ints, totals
from ..core.model import ModelBuilder
from ..problems.placement import UNSERVED, Placement
from ..problems.workload import Workload


@dataclass(frozen=True)
class PairColumns:
    """x[p, m] places pair ``pairs[p]`` on machine m, and y[t, m] hosts ``topics[t]`` there."""

    workload: Workload
    pairs: Ints
    topics: Ints
    x: Ints
    y: Ints

    def add_load(self, builder: ModelBuilder, rows: Ints, host: Floats, pair: Floats) -> None:
        """Add each machine's load to its row, from loads by topic."""
        builder.add(rows, self.y, host[self.topics, None])
        builder.add(rows, self.x, pair[self.workload.topic[self.pairs], None])

    def forbid_idle_copies(self, builder: ModelBuilder) -> None:
        """Make y say exactly where a topic is hosted, which a side constraint may rely on."""
        place = np.searchsorted(self.topics, self.workload.topic[self.pairs])
        rows = builder.rows(self.y.shape, upper=0)
        builder.add(rows, self.y)
        builder.add(rows[place], self.x, -1.0)

    def served(self, values: Floats) -> Floats:
        """How far each pair of the workload is served."""
        return totals(self.pairs, values[self.x].sum(axis=1), self.workload.pairs)

    def read(self, values: Floats) -> Placement:
        machine = np.full(self.workload.pairs, UNSERVED, np.int32)
        row, column = np.nonzero(values[self.x] > 0.5)
        machine[self.pairs[row]] = column
        return Placement(machine)


def add_pairs(
    builder: ModelBuilder,
    workload: Workload,
    pairs: Ints,
    machines: int,
    host_cost: Floats,
    pair_cost: Floats,
    at_least: ArrayLike = -np.inf,
) -> PairColumns:
    """Add x ≤ y, with each of these pairs on at most one machine. Costs are by topic."""
    topics, place = np.unique(workload.topic[pairs].astype(np.int64), return_inverse=True)
    who = {"subscriber": workload.subscriber_of_pairs()[pairs], "topic": topics[place]}
    where: dict[str, Any] = {kind: numbers[:, None] for kind, numbers in who.items()}
    where["machine"] = range(machines)
    x = builder.columns("serve", (len(pairs), machines), cost=pair_cost[where["topic"]], **where)
    hosts = {"topic": topics[:, None], "machine": range(machines)}
    y = builder.columns("host", (len(topics), machines), cost=host_cost[topics, None], **hosts)
    builder.add(builder.rows(len(pairs), "once", lower=at_least, upper=1, **who)[:, None], x)
    hosted = builder.rows(x.shape, "hosted", upper=0, **where)
    builder.add(hosted, x)
    builder.add(hosted, y[place], -1.0)
    return PairColumns(workload, pairs, topics, x, y)
