"""The stages that `auto` and `ilp` share. Each ends at once when plan and bound meet."""

import math
from functools import cached_property

import numpy as np

from ...bounds.maxdatarcvd.merged import merged_knapsack
from ...core.arrays import Floats
from ...core.deadline import Deadline
from ...core.model import fits_in_memory
from ...formulations.maxdatarcvd.compact import CompactModel
from ...heuristics.maxdatarcvd.economical import economical_schedule
from ...heuristics.maxdatarcvd.neighbourhoods import Fleet
from ...heuristics.maxdatarcvd.trim import trim_overloads
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.placement import Chunks
from ..search import Search
from .plans import best_chunks, offer_chunks

_MOST_OPTIONS = 3_000_000
_MOST_ROWS, _MOST_CHUNKS, _FEW_TOPICS = 3000, 15_000, 4
_BOUND_EFFORT = 10_000
_MOVES = 25
_TOPICS_PER_MOVE = 1000
"""A round begins with a pass over the topics, so a larger instance makes longer rounds."""
_PAIRS_PER_MOVE = 200
"""A check passes over all pairs, so a move is made for so many of them between two checks."""


class Stages:
    def __init__(self, search: Search[MaxDataRcvd]) -> None:
        self.search, self.demand = search, search.instance.demand
        self.rng = np.random.default_rng(search.settings.seed)

    @property
    def can_merge(self) -> bool:
        """Whether the merged knapsack, with an option for each pair, is small enough to solve."""
        options = int(self.demand.count.sum())
        return options <= _MOST_OPTIONS and fits_in_memory(options)

    @cached_property
    def has_short_patterns(self) -> bool:
        """Whether the pattern LP is small, and a machine holds few topics in the quick plans."""
        count, machines = self.demand.count, len(self.demand.room)
        if np.count_nonzero(count) > _MOST_ROWS or not self.can_merge:
            return False
        topics = np.flatnonzero(count)
        chunks = self.demand.per_copy(topics, self.demand.ceiling.max(initial=0)).sum()
        return chunks <= _MOST_CHUNKS and len(self.chunks().topic) <= _FEW_TOPICS * machines

    def chunks(self) -> Chunks:
        return best_chunks(self.search)

    def offer(self, chunks: Chunks, source: str) -> None:
        offer_chunks(self.search, trim_overloads(self.demand, chunks), source)

    def pack_economically(self) -> None:
        if not self.search.deadline.expired:
            self.offer(economical_schedule(self.demand), "economical topics")

    def merge(self) -> None:
        """Prove the bound of the merged knapsack."""
        search, demand = self.search, self.demand
        if self.can_merge and not search.deadline.expired:
            search.log.measure(formulation="merged")
            topics = np.flatnonzero(demand.count)
            rate, count = demand.rate[topics], demand.count[topics]
            _, bound = merged_knapsack(rate, count, demand.ceiling, demand.whole, _BOUND_EFFORT)
            search.best.prove(bound * demand.unit, "merged knapsack")

    def repack(self, moves: float, deadline: Deadline, afresh: bool = False) -> None:
        """Improve the best plan a few machines at a time; if `afresh`, first all at once."""
        if deadline.expired or len(self.demand.room) == 0:
            return
        fleet = Fleet(self.demand, self.chunks(), self.rng)
        if afresh and self.can_merge:
            fleet.repack_all(deadline.part(0.5))
        batch = max(_MOVES, len(self.demand.count) // _TOPICS_PER_MOVE)
        next_check = 0.0
        while moves > 0 and fleet.value < self._enough() and not deadline.expired:
            if next_check <= 0:
                self._offer_fleet(fleet)
                next_check = self.demand.count.sum() / _PAIRS_PER_MOVE
            fleet.improve(batch, self._enough(), deadline)
            moves, next_check = moves - batch, next_check - batch
        self._offer_fleet(fleet)

    def complete(self, chunks: Chunks, source: str, deadline: Deadline) -> None:
        """Fill what a partial plan leaves empty, and improve it a little."""
        fleet = Fleet(self.demand, chunks, self.rng)
        fleet.complete(deadline)
        fleet.improve(_MOVES, self._enough(), deadline)
        self._offer_fleet(fleet, source)

    def solve_compact(self, compact: CompactModel, deadline: Deadline) -> None:
        def use(values: Floats) -> None:
            self.offer(compact.read(values), "compact model")

        start = compact.write(self.chunks())
        self.search.run_model(compact.name, compact.model, deadline, use, start)

    def _enough(self) -> float:
        """The value, in the demand's unit, that would close the gap."""
        search = self.search
        bound = math.inf if search.best.bound is None else search.best.bound
        return bound * (1 - search.backend_gap) / self.demand.unit

    def _offer_fleet(self, fleet: Fleet, source: str = "repacking") -> None:
        if self.search.best.improves(fleet.value * self.demand.unit * (1 - 1e-14)):
            self.offer(fleet.chunks(), source)
