"""The subscribers of a core. Those whom the same topics give the same part of a need are alike."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Indices, Ints, offsets, ranks_within


class Kinds(NamedTuple):
    """Kind i has the pairs ``start[i]:start[i + 1]``, none empty, and counts `weight[i]` times.

    A pair `gives` so much towards its kind's `need`, and no more than all of it.
    """

    start: Ints
    topic: Indices
    gives: Floats
    need: Floats
    weight: Floats

    @classmethod
    def joined(cls, parts: "list[Kinds]") -> "Kinds":
        start = offsets(np.concatenate([np.diff(part.start) for part in parts]))
        return cls(start, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))

    def pick(self, which: Ints) -> "Kinds":
        sizes = np.diff(self.start)[which]
        pairs = np.repeat(self.start[which], sizes) + ranks_within(sizes)
        own = (self.topic[pairs], self.gives[pairs], self.need[which], self.weight[which])
        return Kinds(offsets(sizes), *own)

    def owner(self) -> Ints:
        """The kind of each pair."""
        return np.repeat(np.arange(len(self.need)), np.diff(self.start))

    def plainest(self) -> "Kinds":
        """Where any one topic suffices, the need becomes 1, so that more kinds are alike."""
        owner = self.owner()
        short = np.bincount(owner, self.gives < self.need[owner], len(self.need)) > 0
        gives, need = np.where(short[owner], self.gives, 1.0), np.where(short, self.need, 1.0)
        return self._replace(gives=gives, need=need)
