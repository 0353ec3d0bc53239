"""A packer that wastes almost nothing and splits few topics.

Each topic is cut into the fewest chunks that machines can take. A fleet of a given size is opened
at once, and each chunk goes whole to the first machine with room. Only a chunk that fits nowhere is
split, over the emptiest machines. The small chunks come last and fill what the large ones left.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints, ranks_within
from ...core.deadline import Deadline
from ...core.max_tree import largest_slot
from ...problems.mcss.instance import Mcss
from ...problems.placement import Chunks
from ..spread import as_rows
from .fleet import (
    Fleet,
    first_fitting,
    new_fleet,
    occupy,
    pairs_fitting,
    refresh,
    with_enough_machines,
)


@dataclass(frozen=True)
class Packing:
    chunks: Chunks
    machines: int
    cost: float


class TightPacker:
    """Packs `count` pairs of each topic. No packing of them costs less than `least_cost`."""

    def __init__(self, instance: Mcss, count: Ints) -> None:
        self._instance, self._count = instance, count
        limits, prices, topics = instance.limits, instance.prices, np.flatnonzero(count)
        room = np.maximum(limits.room, 1e-300)
        per_copy = _pairs_per_copy(new_fleet(instance, 1), topics)
        copies = -(-count[topics] // per_copy)
        self._topic = np.repeat(topics, copies)
        full = np.repeat(per_copy, copies)
        self._pairs = np.minimum(full, count[self._topic] - ranks_within(copies) * full)
        host, pair = limits.host_load[self._topic] / room, limits.pair_load[self._topic] / room
        load = host + self._pairs[:, None] * pair
        self._size, self._grain = load.max(axis=1), (host + pair).max(axis=1)
        self.fewest = max(int(np.ceil(load.sum(axis=0).max() - 1e-9)), int(copies.max(initial=0)))
        self._pair_cost = float(np.sum(count * prices.pair))
        self.least_cost = self._cost(self._topic, self.fewest)

    def search(self, attempts: int, deadline: Deadline, rng: np.random.Generator) -> Packing:
        """The best of some attempts, at least one, which differ in order and in fleet size."""
        best = self._attempt(self._size, self.fewest)
        for attempt in range(1, attempts):
            if best.cost <= self.least_cost * (1 + 1e-12) or deadline.expired:
                break
            machines = best.machines - attempt % 2
            if attempt % 4 == 0:
                machines = int(rng.integers(self.fewest, best.machines + 2))
            packing = self._attempt(self._priority(attempt, rng), max(machines, self.fewest))
            best = min(best, packing, key=lambda candidate: candidate.cost)
        return best

    def _priority(self, attempt: int, rng: np.random.Generator) -> Floats:
        """Between largest first and dearest to split first, with noise after the first attempts."""
        if attempt < 3:
            return self._size if attempt == 2 else self._grain
        mix, noise = rng.random(), rng.random() ** 2 * rng.standard_normal(len(self._size))
        return self._size**mix * self._grain ** (1 - mix) * np.exp(noise / 2)

    def _attempt(self, priority: Floats, machines: int) -> Packing:
        order = np.argsort(-priority.astype(np.float32), kind="stable")
        topic, pairs = self._topic[order], self._pairs[order]
        rows = with_enough_machines(
            self._instance, self._count, lambda fleet: _pack(fleet, topic, pairs, machines)
        )
        chunks = Chunks.from_rows(rows)
        used = int(np.count_nonzero(np.bincount(chunks.machine)))
        return Packing(chunks, used, self._cost(chunks.topic, used))

    def _cost(self, hosted: Ints, machines: int) -> float:
        prices = self._instance.prices
        return prices.machine * machines + float(prices.host[hosted].sum()) + self._pair_cost


@njit(cache=True)
def _pairs_per_copy(fleet: Fleet, topics: Ints) -> Ints:
    most = np.empty(len(topics), np.int64)
    for i, topic in enumerate(topics):
        most[i] = max(pairs_fitting(fleet, topic, -1, 1), 1)
    return most


@njit(cache=True)
def _pack(fleet: Fleet, topics: Ints, sizes: Ints, opened: int) -> tuple[Ints, bool]:
    """Further machines are opened only for pairs that the `opened` ones have no room for."""
    rows = [(0, 0, 0)][:0]
    if opened > len(fleet.free):
        return as_rows(rows), False
    for machine in range(opened):
        refresh(fleet, machine)
    for position, topic in enumerate(topics):
        left = sizes[position]
        while left > 0:
            machine, pairs = first_fitting(fleet, topic, left, 0), left
            if machine < 0 and opened > 0:
                machine = largest_slot(fleet.tree)
                pairs = min(left, pairs_fitting(fleet, topic, machine, 1))
            if machine < 0 or pairs == 0:
                if opened == len(fleet.free):
                    return as_rows(rows), False
                machine, pairs, opened = opened, left, opened + 1
            occupy(fleet, topic, machine, 1, pairs)
            refresh(fleet, machine)
            rows.append((topic, machine, pairs))
            left -= pairs
    return as_rows(rows), True
