"""A start on today's workload, in one form for both placement problems."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numba import njit

from ...core.arrays import Flags, Floats, Indices, Ints, offsets
from ...core.numbers import BOUND_SHARE, PLAN_SHARE, TOLERANCE, is_whole
from ..mcss.instance import Mcss
from ..placement import UNSERVED, Chunks, Placement, chunks_of
from ..workload import Workload
from .baseline import Baseline, Placing


@dataclass(frozen=True)
class ReplanInstance:
    """A pair's *home* is its machine in the start, unless that is closed.

    Attributes
    ----------
    limits, host_load, pair_load
        The names of a machine's limits, and the loads by topic and limit.
    capacity, tolerance
        By machine and limit. After the start's machines comes one row for any further machine.
    elastic
        Whether there can be further machines.
    """

    workload: Workload
    baseline: Baseline
    limits: tuple[str, ...]
    host_load: Floats
    pair_load: Floats
    capacity: Floats
    tolerance: Floats
    elastic: bool

    @classmethod
    def of(cls, instance: Placing, baseline: Baseline) -> "ReplanInstance":
        workload, rows = instance.workload, len(baseline.names) + 1
        if isinstance(instance, Mcss):
            limits = instance.limits
            loads = (limits.names, limits.host_load, limits.pair_load)
            sizes = np.tile(limits.capacity, (rows, 1)), np.tile(limits.tolerance, (rows, 1))
            return cls(workload, baseline, *loads, *sizes, elastic=True)
        load, capacity = workload.rate.reshape(-1, 1), np.zeros((rows, 1))
        capacity[: len(instance.capacity), 0] = instance.capacity
        tolerance = np.where(is_whole(load) & (np.floor(capacity) == capacity), 0.0, TOLERANCE)
        return cls(workload, baseline, ("capacity",), load, load, capacity, tolerance, False)

    @property
    def machines(self) -> int:
        """How many have a name."""
        return len(self.baseline.names)

    @cached_property
    def open(self) -> Ints:
        return np.flatnonzero(~self.baseline.closed)

    @cached_property
    def home(self) -> Indices:
        machine = self.baseline.machine
        return np.where(np.append(self.baseline.closed, True)[machine], np.int32(UNSERVED), machine)

    @cached_property
    def homes(self) -> Chunks:
        return self.chunks(self.home)

    @cached_property
    def idle(self) -> Ints:
        """The pairs that the start serves, and whose topics have rate 0 today."""
        silent = (self.workload.rate == 0)[self.workload.topic]
        return np.flatnonzero(silent & (self.baseline.machine != UNSERVED))

    @cached_property
    def movable(self) -> int:
        """The pairs that have a home, and so count against the limit if they leave."""
        return int(self.homes.count.sum())

    @property
    def max_moves(self) -> int:
        most = self.baseline.max_moves
        return self.movable if most is None else min(most, self.movable)

    def room(self, machines: Ints) -> Floats:
        """What a heuristic may fill."""
        return self._stretched(machines, PLAN_SHARE)

    def ceiling(self, machines: Ints) -> Floats:
        """What a bound must allow."""
        return self._stretched(machines, BOUND_SHARE)

    def chunks(self, machine: Indices) -> Chunks:
        """In the order of their topics, and then of their machines."""
        return chunks_of(self.workload, Placement(machine))

    def chunk_of_pairs(self, chunks: Chunks, machine: Indices) -> Indices:
        """Where each pair's topic and machine stand among such ordered chunks, or −1."""
        return _find(self.topic_starts(chunks), chunks.machine, self.workload.topic, machine)

    def topic_starts(self, chunks: Chunks) -> Ints:
        return offsets(np.bincount(chunks.topic, minlength=self.workload.topics))

    def served(self, chunks: Chunks) -> Ints:
        """The number of pairs of each topic."""
        return np.bincount(chunks.topic, chunks.count, self.workload.topics).astype(np.int64)

    def chunk_loads(self, chunks: Chunks) -> Floats:
        copies, pairs = (chunks.count > 0)[:, None], chunks.count[:, None]
        return copies * self.host_load[chunks.topic] + pairs * self.pair_load[chunks.topic]

    def loads(self, chunks: Chunks, machines: int) -> Floats:
        """By machine and limit."""
        sums = [np.bincount(chunks.machine, own, machines) for own in self.chunk_loads(chunks).T]
        return np.column_stack(sums).astype(np.float64)

    def overloaded(self, chunks: Chunks) -> Flags:
        """For each of the start's machines."""
        allowed = self._stretched(np.arange(self.machines), 1.0)
        return np.asarray(np.any(self.loads(chunks, self.machines) > allowed, axis=1))

    def peak_load(self, machine: Indices) -> float:
        """The largest share of a limit that any machine uses."""
        count = int(machine.max(initial=UNSERVED)) + 1
        loads, capacity = self.loads(self.chunks(machine), count), self._capacities(count)
        return float(np.max(loads[capacity > 0] / capacity[capacity > 0], initial=0.0))

    def loads_table(self, plan: Placement) -> pa.Table:
        """A row for each machine and limit: its loads before and after, both at today's rates."""
        names = plan.names()
        machine, limit = np.divmod(np.arange(len(names) * len(self.limits)), len(self.limits))
        columns = {
            "machine": names.take(machine),
            "limit": pa.array(self.limits, pa.large_string()).take(limit),
            "capacity": self._capacities(len(names)).ravel(),
            "before": self.loads(self.chunks(self.baseline.machine), len(names)).ravel(),
            "after": self.loads(self.chunks(plan.machine), len(names)).ravel(),
        }
        return pa.table(columns)

    def _capacities(self, machines: int) -> Floats:
        return self._stretched(np.arange(machines), 0.0)

    def _stretched(self, machines: Ints, share: float) -> Floats:
        rows = np.minimum(machines, self.machines)
        return self.capacity[rows] * (1 + share * self.tolerance[rows])


@njit(cache=True)
def _find(first: Ints, host: Ints, topic: Indices, machine: Indices) -> Indices:
    found = np.empty(len(topic), np.int32)
    for pair in range(len(topic)):
        found[pair] = -1
        if machine[pair] != UNSERVED:
            low, high = first[topic[pair]], first[topic[pair] + 1]
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if host[middle] <= machine[pair] else (low, middle)
            if low < high and host[low] == machine[pair]:
                found[pair] = low
    return found
