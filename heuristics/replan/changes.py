"""What the changes of both problems share: the plan at hand, and what the moves left can buy."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Flags, Floats, Indices, Ints
from ...problems.placement import UNSERVED, Chunks
from ...problems.replan.instance import ReplanInstance
from .placing import merge_copies

SHRINK = 4
"""A change that did not pay is tried again at a size so many times smaller."""


@dataclass(frozen=True)
class Current:
    """A plan within the move limits, with `spare` moves left.

    `chunk` is each pair's place in `chunks`. To dissolve a chunk takes its `price` in moves: one
    for each pair that is `at_home`.
    """

    machine: Indices
    at_home: Flags
    chunks: Chunks
    chunk: Indices
    price: Ints
    spare: int

    @classmethod
    def of(cls, replan: ReplanInstance, machine: Indices) -> "Current":
        chunks, at_home = replan.chunks(machine), (machine == replan.home) & (machine >= 0)
        chunk = replan.chunk_of_pairs(chunks, machine)
        price = np.bincount(chunk[at_home], minlength=len(chunks.count))
        spare = replan.max_moves - (replan.movable - int(price.sum()))
        return cls(machine, at_home, chunks, chunk, price, spare)

    def without(self, pairs: Flags) -> Indices:
        return np.where(pairs, np.int32(UNSERVED), self.machine)

    def best_buys(self, gain: Floats, price: Ints, share: float, most: float = math.inf) -> Flags:
        """Of the things that gain most for a move, a `share` of those that the spare moves buy.

        One more flag, which is false, stands at the end for the index −1.
        """
        order = _by_gain_for_a_move(gain * (price <= self.spare), price)
        count = min(np.count_nonzero(np.cumsum(price[order]) <= self.spare), most) * share
        chosen = np.zeros(len(gain) + 1, np.bool_)
        chosen[order[: math.ceil(count) if count * SHRINK > 1 else 0]] = True
        return chosen

    def merged(self, replan: ReplanInstance, worth: Floats, share: float) -> Chunks | None:
        """With fewer copies, where a copy of each topic has this `worth`. None if none can go."""
        chunks = self.chunks
        several = np.bincount(chunks.topic)[chunks.topic] > 1
        order = _by_gain_for_a_move(worth[chunks.topic] * several, self.price)
        merged = merge_copies(replan, chunks, self.price, order, self.spare)
        return merged if share == 1 and len(merged.count) < len(chunks.count) else None


Change = Callable[[Current, float], Indices | None]
"""Makes another plan, with a share of the spare moves. None where there is nothing to try."""


def _by_gain_for_a_move(gain: Floats, price: Ints) -> Ints:
    useful = np.flatnonzero(gain > 0)
    return useful[np.argsort(-gain[useful] / (price[useful] + 1e-9), kind="stable")]
