"""MKPBS, the paper's scheduler based on multiple knapsacks (Algorithms 2 and 3)."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints, descending_order, offsets
from ...core.deadline import Deadline
from ...core.max_tree import first_at_least, new_tree, set_value
from ...core.subset_sum import fullest_choice
from ...problems.maxdatarcvd.demand import Demand
from ...problems.placement import Chunks


@dataclass(frozen=True)
class Schedule:
    """`unproven` counts the knapsacks too large to solve exactly, which got their best find."""

    chunks: Chunks
    unproven: int
    finished: bool


def knapsack_schedule(demand: Demand, deadline: Deadline) -> Schedule:
    """Place whole publishers; then, in rounds, give each machine publishers and fill it."""
    state = _State(demand)
    topic, machine = state.assign((demand.count + 1) * demand.rate)
    state.place_whole(topic, machine)
    while not deadline.expired:
        topic, machine = state.assign(2 * demand.rate)
        if len(topic) == 0:
            return Schedule(state.chunks(), state.unproven, finished=True)
        for target, group in _by_machine(topic, machine, len(demand.room)):
            if not deadline.expired:
                state.fill(target, group)
        state.top_up()
    return Schedule(state.chunks(), state.unproven, finished=False)


class _State:
    """`served` has, for each machine, the pairs of each unfinished publisher that it hosts."""

    def __init__(self, demand: Demand) -> None:
        self.demand = demand
        self.left, self.free = demand.count.copy(), demand.room.copy()
        self.whole = np.empty((0, 3), np.int64)
        self.served: dict[int, dict[int, int]] = {}
        self.unproven = 0

    def assign(self, weight: Floats) -> tuple[Ints, Ints]:
        """Algorithm 3. Profit over weight grows with the pairs left, in both phases."""
        fitting = np.flatnonzero((self.left > 0) & (weight <= self.free.max(initial=0.0)))
        topics = fitting[descending_order(self.left[fitting])]
        machines = descending_order(self.free)
        slot = _first_fit(weight[topics], self.free[machines])
        return topics[slot >= 0], machines[slot[slot >= 0]]

    def place_whole(self, topic: Ints, machine: Ints) -> None:
        count = self.left[topic]
        self.whole = np.column_stack([topic, machine, count])
        self.free -= np.bincount(machine, (count + 1) * self.demand.rate[topic], len(self.free))
        self.left[topic] = 0

    def fill(self, machine: int, topics: Ints) -> None:
        """The knapsack step. Of the fullest choices, the earliest publishers get the most."""
        rate = self.demand.rate[topics]
        capacity = self.free[machine] - rate.sum()
        taken, proven = fullest_choice(rate, self.left[topics], capacity, self.demand.whole)
        self.unproven += not proven
        if not taken.any():  # rounding in a sum of fractions must not stall the rounds
            taken[0] = 1
        for topic, count in zip(topics[taken > 0].tolist(), taken[taken > 0].tolist(), strict=True):
            self._serve(machine, topic, count)

    def top_up(self) -> None:
        """Give one more pair to each hosted publisher that has room for it."""
        for machine in sorted(self.served):
            for topic in self.served[machine]:
                if self.left[topic] > 0 and self.demand.rate[topic] <= self.free[machine]:
                    self._serve(machine, topic, 1)

    def chunks(self) -> Chunks:
        rows = [
            (topic, machine, count)
            for machine, hosted in self.served.items()
            for topic, count in hosted.items()
        ]
        return Chunks.from_rows(np.vstack([self.whole, np.array(rows, np.int64).reshape(-1, 3)]))

    def _serve(self, machine: int, topic: int, count: int) -> None:
        hosted = self.served.setdefault(machine, {})
        self.free[machine] -= (count + (topic not in hosted)) * self.demand.rate[topic]
        hosted[topic] = hosted.get(topic, 0) + count
        self.left[topic] -= count


def _by_machine(topic: Ints, machine: Ints, machines: int) -> list[tuple[int, Ints]]:
    start = offsets(np.bincount(machine, minlength=machines))
    grouped = topic[np.argsort(machine, kind="stable")]
    return [(m, grouped[start[m] : start[m + 1]]) for m in np.unique(machine).tolist()]


@njit(cache=True)
def _first_fit(weight: Floats, capacity: Floats) -> Ints:
    """Each item's bin, or −1. Filling bin after bin comes to the same as first fit by item."""
    free = new_tree(capacity, len(capacity))
    slot = np.empty(len(weight), np.int64)
    for item in range(len(weight)):
        slot[item] = target = first_at_least(free, 0, weight[item])
        if target >= 0:
            set_value(free, target, free[len(free) // 2 + target] - weight[item])
    return slot
