"""The subscribers of a core. Those whom the same topics give the same part of a need are alike."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Indices, Ints, offsets, ranks_within


class SubscriberGroups(NamedTuple):
    """Group i has the pairs ``start[i]:start[i + 1]``, none empty, and counts `weight[i]` times.

    A pair `gives` so much towards its group's `need`, and no more than all of it.
    """

    start: Ints
    topic: Indices
    gives: Floats
    need: Floats
    weight: Floats

    @classmethod
    def joined(cls, parts: "list[SubscriberGroups]") -> "SubscriberGroups":
        start = offsets(np.concatenate([np.diff(part.start) for part in parts]))
        return cls(start, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))

    def pick(self, which: Ints) -> "SubscriberGroups":
        sizes = np.diff(self.start)[which]
        pairs = np.repeat(self.start[which], sizes) + ranks_within(sizes)
        own = (self.topic[pairs], self.gives[pairs], self.need[which], self.weight[which])
        return SubscriberGroups(offsets(sizes), *own)

    def owner(self) -> Ints:
        """The group of each pair."""
        return np.repeat(np.arange(len(self.need)), np.diff(self.start))

    def plainest(self) -> "SubscriberGroups":
        """Where any one topic suffices, the need becomes 1, so that more groups are alike."""
        owner = self.owner()
        short = np.bincount(owner, self.gives < self.need[owner], len(self.need)) > 0
        gives, need = np.where(short[owner], self.gives, 1.0), np.where(short, self.need, 1.0)
        return self._replace(gives=gives, need=need)
