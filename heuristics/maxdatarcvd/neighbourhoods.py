"""Large neighbourhood search: empty a few machines, then merge and pack them again."""

from itertools import pairwise

import numpy as np

from ...bounds.maxdatarcvd.merged import capacity_price
from ...core.arrays import Floats, Ints, offsets, ranks_within
from ...core.deadline import Deadline
from ...problems.maxdatarcvd.demand import Demand, Filling
from ...problems.placement import Chunks
from .repacking import merge_and_pack

_PER_BAND = 8
"""The spare topics that a move may draw on, for each factor of √2 in weight."""
_SIZES = (1, 2, 2, 2, 3, 3, 3, 4, 4, 6)
"""The machines of a move: half of them drawn by their regret, the others uniformly."""


class Fleet:
    """A plan that changes only for one at least as good. Amounts are in the demand's unit."""

    def __init__(self, demand: Demand, chunks: Chunks, rng: np.random.Generator) -> None:
        self.demand, self.rng = demand, rng
        self.price = capacity_price(demand)
        useful = np.flatnonzero(demand.count[chunks.topic])
        order = useful[np.argsort(chunks.machine[useful], kind="stable")]
        topic, machine, count = chunks.topic[order], chunks.machine[order], chunks.count[order]
        start = offsets(np.bincount(machine, minlength=len(demand.room)))
        self.fillings: list[Filling] = [
            (topic[first:last], count[first:last]) for first, last in pairwise(start)
        ]
        self.left = demand.count.copy()
        np.subtract.at(self.left, topic, count)
        self.received = np.zeros(len(demand.room))
        np.add.at(self.received, machine, count * demand.rate[topic])

    @property
    def value(self) -> float:
        return float(self.received.sum())

    def chunks(self) -> Chunks:
        topics, counts = zip(*self.fillings, strict=True)
        machine = np.repeat(np.arange(len(topics)), [len(hosted) for hosted in topics])
        return Chunks(np.concatenate(topics), machine, np.concatenate(counts))

    def repack_all(self, deadline: Deadline) -> None:
        machines = np.argsort(-self.demand.room, kind="stable")
        self.repack(machines, np.flatnonzero(self.left), deadline)

    def complete(self, deadline: Deadline) -> None:
        """Fill the empty machines together, and then the gaps of each machine."""
        empty = np.flatnonzero(self.received == 0)
        self.repack(
            empty[np.argsort(-self.demand.room[empty])], np.flatnonzero(self.left), deadline
        )
        for machine in range(len(self.fillings)):
            if not deadline.expired:
                self.repack(np.array([machine]), self.shortlist(), deadline)

    def improve(self, moves: int, enough: float, deadline: Deadline) -> None:
        """Make this many moves, unless the value reaches `enough` first."""
        spare = self.shortlist()
        chance = np.cumsum(self.regret())
        machines = len(self.fillings)
        for _ in range(moves):
            if deadline.expired or self.value >= enough:
                return
            size = _SIZES[self.rng.integers(len(_SIZES))]
            chosen = self.rng.integers(machines, size=size)
            picks = np.searchsorted(chance, chance[-1] * self.rng.random((size + 1) // 2))
            chosen[: len(picks)] = picks
            chosen = self.rng.permutation(np.unique(chosen))
            spare = self.repack(chosen, spare, deadline)

    def repack(self, machines: Ints, spare: Ints, deadline: Deadline) -> Ints:
        """Refill the machines from their own topics and the `spare` ones. Returns what is spare."""
        demand, before = self.demand, [self.fillings[machine] for machine in machines]
        pool = self.rng.permutation(np.unique(np.concatenate([spare, *(t for t, _ in before)])))
        for topics, counts in before:
            np.add.at(self.left, topics, counts)
        rate, to_match = demand.rate[pool], self.received[machines].sum()
        found = merge_and_pack(
            rate, self.left[pool], demand.room[machines], demand.whole, to_match, self.rng, deadline
        )
        after = before if found is None else [(pool[places], counts) for places, counts in found]
        for machine, (topics, counts) in zip(machines, after, strict=True):
            np.subtract.at(self.left, topics, counts)
            self.fillings[machine] = topics, counts
            self.received[machine] = counts @ demand.rate[topics]
        return pool[self.left[pool] > 0]

    def regret(self) -> Floats:
        """What each machine loses to idle room and to chunks that are less economical than their
        topic's largest, or than the last topic that the knapsack's LP takes. Never 0."""
        demand, chunks = self.demand, self.chunks()
        most = demand.per_copy(chunks.topic, demand.ceiling.max())
        weight = (chunks.count + 1) * demand.rate[chunks.topic]
        premium = np.maximum(most / (most + 1) - self.price, 0) * weight
        ideal = self.price * demand.room + np.bincount(chunks.machine, premium, len(demand.room))
        return np.maximum(ideal - self.received, 0) + 1e-6 * demand.room.max()

    def shortlist(self) -> Ints:
        """Of the topics with pairs left, the most economical ones of each order of weight."""
        topics = np.flatnonzero(self.left)
        rate = self.demand.rate[topics]
        pairs = np.minimum(self.left[topics], self.demand.per_copy(topics, self.demand.room.max()))
        band = np.floor(2 * np.log2((pairs + 1) * rate)).astype(np.int64)
        order = np.lexsort((self.rng.random(len(topics)) - pairs, band))
        return topics[order[ranks_within(np.unique(band, return_counts=True)[1]) < _PER_BAND]]
