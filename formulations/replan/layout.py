"""Counts by topic and machine, for machines that have a past and so cannot be renumbered."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.model import ModelBuilder
from ...core.numbers import in_whole_units
from ...problems.placement import Chunks
from ...problems.replan.instance import ReplanInstance


@dataclass(frozen=True)
class Layout:
    """``pairs[i, j]`` counts the pairs of ``topics[i]`` on ``machines[j]``; `hosts` flags a copy.

    Topics and machines are in ascending order.
    """

    topics: Ints
    machines: Ints
    pairs: Ints
    hosts: Ints
    used: Ints

    def cells(self, chunks: Chunks) -> tuple[Ints, tuple[Ints, Ints]]:
        """The chunks that have a cell here, and those cells."""
        inside = np.isin(chunks.topic, self.topics) & np.isin(chunks.machine, self.machines)
        row = np.searchsorted(self.topics, chunks.topic[inside])
        return np.flatnonzero(inside), (row, np.searchsorted(self.machines, chunks.machine[inside]))

    def read(self, values: Floats) -> Chunks:
        chunks = Chunks.from_matrix(self.topics, values[self.pairs].astype(np.int64))
        return Chunks(chunks.topic, self.machines[chunks.machine], chunks.count)

    def write(self, values: Floats, chunks: Chunks) -> None:
        inside, cells = self.cells(chunks)
        values[self.pairs[cells]], values[self.hosts[cells]] = chunks.count[inside], 1
        values[self.used[cells[1]]] = 1


def add_layout(
    builder: ModelBuilder,
    replan: ReplanInstance,
    total: Ints,
    machines: Ints,
    pair_cost: Floats,
    host_cost: Floats | None = None,
    machine_cost: float = 0.0,
) -> Layout:
    """Add up to `total` pairs of each topic, within every limit of every machine."""
    topics, ceilings = np.flatnonzero(total), replan.ceiling(machines)
    most, loads = np.tile(total[topics, None].astype(np.float64), len(machines)), []
    for limit in range(len(replan.limits)):
        both = np.r_[replan.host_load[topics, limit], replan.pair_load[topics, limit]]
        both, ceiling, _ = in_whole_units(both, ceilings[:, limit])
        host, pair = both.reshape(2, -1, 1)
        fitting = np.divide(ceiling - host, pair, out=most.copy(), where=pair > 0)
        most = np.clip(np.floor(fitting), 0, most) * (host <= ceiling)
        loads.append((host, pair, ceiling))
    copy_cost = 0.0 if host_cost is None else host_cost[topics, None] * (most > 0)
    cost = pair_cost[topics, None] * (most > 0)
    pairs = builder.columns("pairs", most.shape, cost=cost, upper=most)
    hosts = builder.columns("hosts", most.shape, cost=copy_cost, upper=most > 0)
    used = builder.columns("used", len(machines), cost=machine_cost)
    for small, large, factor in ((pairs, hosts, most), (hosts, used, 1.0)):
        rows = builder.rows(most.shape, upper=0)
        builder.add(rows, small)
        builder.add(rows, large, -factor)
    for host, pair, ceiling in loads:
        rows = builder.rows(len(machines), upper=0)
        builder.add(rows, hosts, host * (most > 0))
        builder.add(rows, pairs, pair * (most > 0))
        fullest = np.sum(host * (most > 0) + pair * most, axis=0) * (1 + 1e-12)
        builder.add(rows, used, -np.minimum(ceiling, np.ceil(fullest)))
    return Layout(topics, machines, pairs, hosts, used)
