"""The subscribers of a core. Those whom the same topics give the same part of a need are alike."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Indices, Ints


class Kinds(NamedTuple):
    """Kind i has the pairs ``start[i]:start[i + 1]``, none empty, and counts `weight[i]` times.

    A pair `gives` so much towards its kind's `need`, and no more than all of it.
    """

    start: Ints
    topic: Indices
    gives: Floats
    need: Floats
    weight: Floats

    def owner(self) -> Ints:
        """The kind of each pair."""
        return np.repeat(np.arange(len(self.need)), np.diff(self.start))

    def plainest(self) -> "Kinds":
        """Where any one topic suffices, the need becomes 1, so that more kinds are alike."""
        owner = self.owner()
        short = np.bincount(owner, self.gives < self.need[owner], len(self.need)) > 0
        gives, need = np.where(short[owner], self.gives, 1.0), np.where(short, self.need, 1.0)
        return self._replace(gives=gives, need=need)
