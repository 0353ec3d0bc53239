"""The exact model of a re-plan: counts by topic and machine, and how many of them were there.

    k[t, m] ≤ n[t, m],   k[t, m] ≤ the served pairs of t whose home is m,   Σ k ≥ homes − N

n counts pairs and k those that stay at home. MCSS adds x[p] for each pair that it may do without.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Flags, Floats, Indices, Ints
from ..core.model import Model, ModelBuilder
from ..core.numbers import BOUND_SHARE, common_unit, in_whole_units
from ..problems.mcss.instance import Mcss
from ..problems.placement import UNSERVED, Chunks
from ..problems.replan.instance import ReplanInstance
from ..problems.replan.needs import Needs


@dataclass(frozen=True)
class Layout:
    """``pairs[i, j]`` counts the pairs of ``topics[i]`` on ``machines[j]``; `hosts` flags a copy.

    Topics and machines are in ascending order. Machines have a past, and so cannot be renumbered.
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


def moves_size(replan: ReplanInstance, further: int) -> int:
    """About how many non-zeros the model has, with so many `further` machines."""
    workload = replan.workload
    cells = int(np.count_nonzero(workload.audience)) * (len(replan.open) + further)
    return (5 + 2 * len(replan.limits)) * cells + 3 * workload.pairs * replan.elastic


class MovesModel:
    """A plan is read as its chunks and its selection of pairs, which only MCSS has."""

    name = "moves"

    def __init__(self, replan: ReplanInstance, builder: ModelBuilder, layout: Layout) -> None:
        self.replan, self.layout = replan, layout
        self.inside, cells = layout.cells(replan.homes)
        count = replan.homes.count[self.inside]
        self.staying = builder.columns("staying", len(count), upper=count)
        for column, factor in ((layout.pairs[cells], 1.0), (layout.hosts[cells], count)):
            rows = builder.rows(len(count), upper=0)
            builder.add(rows, self.staying)
            builder.add(rows, column, -factor)
        builder.add(builder.rows(1, lower=replan.movable - replan.max_moves), self.staying)
        self._builder = builder

    def build(self) -> Model:
        return self._builder.build()

    def fewest_moves(self, objective: float) -> Model:
        """The model of the plans at least this good, for the most pairs at home."""
        model = self.build()
        sign, priced = -1.0 if model.maximize else 1.0, np.flatnonzero(model.cost)
        cost = np.zeros(model.columns)
        cost[self.staying] = 1
        return replace(
            model,
            cost=cost,
            maximize=True,
            start=np.append(model.start, model.start[-1] + len(priced)),
            index=np.append(model.index, priced.astype(np.int32)),
            value=np.append(model.value, sign * model.cost[priced]),
            row_lower=np.append(model.row_lower, -np.inf),
            row_upper=np.append(model.row_upper, sign * objective + 1e-12 * objective),
        )

    def read(self, values: Floats) -> tuple[Chunks, Flags | None]:
        return self.layout.read(values), None

    def write(self, machine: Indices, columns: int) -> Floats:
        """The point of a plan. New machines are numbered without gaps here.

        The model has no place for the idle pairs of a closed machine.
        """
        replan, values, machine = self.replan, np.zeros(columns), machine.copy()
        machine[replan.idle[replan.home[replan.idle] == UNSERVED]] = UNSERVED
        chunks = replan.chunks(machine)
        number, new = chunks.machine.copy(), chunks.machine >= replan.machines
        number[new] = replan.machines + np.unique(number[new], return_inverse=True)[1]
        self.layout.write(values, Chunks(chunks.topic, number, chunks.count))
        values[self.staying] = self._homes_of(machine == replan.home)[self.inside]
        return values

    def _homes_of(self, pairs: Flags) -> Ints:
        """How many of these pairs each chunk of the start has."""
        homes = self.replan.homes
        chunk = self.replan.chunk_of_pairs(homes, self.replan.home)[pairs]
        return np.bincount(chunk[chunk >= 0], minlength=len(homes.count))


class FleetMovesModel(MovesModel):
    def __init__(self, replan: ReplanInstance) -> None:
        builder, workload = ModelBuilder(maximize=True), replan.workload
        total = np.where(workload.rate > 0, workload.audience, replan.served(replan.homes))
        layout = add_layout(builder, replan, total, replan.open, workload.rate)
        served = builder.rows(len(layout.topics), upper=total[layout.topics])
        builder.add(served[:, None], layout.pairs)
        super().__init__(replan, builder, layout)


class McssMovesModel(MovesModel):
    """With up to `further` new machines, and at least `fewest` machines in all."""

    def __init__(
        self, instance: Mcss, replan: ReplanInstance, needs: Needs, further: int, fewest: int
    ) -> None:
        builder, workload, prices = ModelBuilder(), instance.workload, instance.prices
        idle_at_home = (workload.rate == 0)[workload.topic] & (replan.home != UNSERVED)
        possible = instance.servable[workload.topic] | idle_at_home
        total = np.bincount(workload.topic[possible], minlength=workload.topics)
        machines = np.r_[replan.open, replan.machines + np.arange(further)]
        costs = prices.pair, prices.host, prices.machine
        layout = add_layout(builder, replan, total, machines, *costs)
        super().__init__(replan, builder, layout)
        self.essential, self.optional = needs.essential, np.flatnonzero(possible & ~needs.essential)
        self.taken = builder.columns("taken", len(self.optional))
        self._add_counts(builder)
        self._add_needs(builder, instance, needs)
        new = layout.used[len(replan.open) :]
        used_first = builder.rows(max(further - 1, 0), lower=0)
        builder.add(used_first, new[:-1])
        builder.add(used_first, new[1:], -1.0)
        builder.add(builder.rows(1, lower=fewest), layout.used)

    def read(self, values: Floats) -> tuple[Chunks, Flags]:
        selected = self.essential.copy()
        selected[self.optional] = values[self.taken] > 0.5
        return self.layout.read(values), selected

    def write(self, machine: Indices, columns: int) -> Floats:
        values = super().write(machine, columns)
        values[self.taken] = machine[self.optional] != UNSERVED
        return values

    def _add_counts(self, builder: ModelBuilder) -> None:
        """The served pairs are those that are counted, and only they can stay."""
        replan, layout, topic = self.replan, self.layout, self.replan.workload.topic
        forced = np.bincount(topic[self.essential], minlength=replan.workload.topics)
        forced = forced[layout.topics]
        counted = builder.rows(len(forced), lower=forced, upper=forced)
        builder.add(counted[:, None], layout.pairs)
        builder.add(counted[np.searchsorted(layout.topics, topic[self.optional])], self.taken, -1.0)
        hosted = builder.rows(int(np.count_nonzero(forced)), lower=1)
        builder.add(hosted[:, None], layout.hosts[forced > 0])
        served = builder.rows(len(self.inside), upper=self._homes_of(self.essential)[self.inside])
        builder.add(served, self.staying)
        chunk = replan.chunk_of_pairs(replan.homes, replan.home)[self.optional]
        rows = served[np.searchsorted(self.inside, chunk[chunk >= 0])]
        builder.add(rows, self.taken[chunk >= 0], -1.0)

    def _add_needs(self, builder: ModelBuilder, instance: Mcss, needs: Needs) -> None:
        """In whole units, where the rates have one."""
        workload, owner = instance.workload, instance.workload.subscriber_of_pairs()
        rate, need = workload.rate, needs.need * (1 - BOUND_SHARE * instance.need_tolerance)
        if (unit := common_unit(rate)) is not None:
            rate, need = np.rint(rate / unit), np.ceil(need / unit)
        given = rate[workload.topic[self.essential]]
        missing = need - np.bincount(owner[self.essential], given, workload.subscribers)
        short = missing[owner[self.optional]] > 0
        pairs = self.optional[short]
        subscribers, row = np.unique(owner[pairs], return_inverse=True)
        satisfied = builder.rows(len(subscribers), lower=missing[subscribers])
        share = np.minimum(rate[workload.topic[pairs]], missing[owner[pairs]])
        builder.add(satisfied[row], self.taken[short], share)
