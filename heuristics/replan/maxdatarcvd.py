"""Changes to a MaxDataRcvd plan: room is made, and then filled with the pairs that wait."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Indices, Ints
from ...problems.placement import Chunks
from ...problems.replan.instance import ReplanInstance
from .assigning import assign_pairs
from .changes import Change, Current
from .placing import place

_PIECES = (16, 1)
"""Pieces that spend little on their copy get the room first."""


class FleetChanges:
    def __init__(self, replan: ReplanInstance) -> None:
        self.replan, self.rate = replan, replan.workload.rate
        largest = replan.room(replan.open).max(initial=0.0)
        fitting = np.divide(largest, self.rate, out=np.zeros(len(self.rate)), where=self.rate > 0)
        self._per_copy = np.floor(fitting) - 1

    def mended(self, staying: Indices) -> Iterator[Indices]:
        yield self._filled(self.replan.chunks(staying))

    def kinds(self) -> list[Change]:
        return [self._merge_copies, self._replace_wasteful]

    def learn_from(self, machine: Indices) -> None:
        """Which topics are worth their copies is plain without it."""

    def _merge_copies(self, current: Current, share: float) -> Indices | None:
        merged = current.merged(self.replan, self.rate, share)
        return None if merged is None else self._filled(merged)

    def _replace_wasteful(self, current: Current, share: float) -> Indices | None:
        """Release the chunks whose room would deliver more with the best of the waiting topics."""
        chunks = current.chunks
        best = np.minimum(self._waiting(chunks), self._per_copy).max(initial=0)
        gain = self.rate[chunks.topic] * ((chunks.count + 1) * best / (best + 1) - chunks.count)
        chosen = current.best_buys(gain, current.price, share)
        if not chosen.any():
            return None
        return self._filled(self.replan.chunks(current.without(chosen[current.chunk])))

    def _waiting(self, chunks: Chunks) -> Ints:
        waiting = self.replan.workload.audience - self.replan.served(chunks)
        return waiting * (self._per_copy > 0)

    def _filled(self, chunks: Chunks) -> Indices:
        for piece in _PIECES:
            waiting = self._waiting(chunks)
            together = np.minimum(waiting, self._per_copy)
            topics = np.flatnonzero(together >= piece)
            order = topics[np.lexsort((-self.rate[topics], -together[topics]))]
            chunks = place(self.replan, chunks, waiting, order, piece)
        return assign_pairs(self.replan, chunks)
