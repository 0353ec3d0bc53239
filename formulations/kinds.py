"""The subscribers of a core: those with the same topics and the same need are one kind."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Indices, Ints


class Kinds(NamedTuple):
    """Kind i needs `need[i]` from ``topic[start[i]:start[i + 1]]``, and counts `weight[i]` times."""

    start: Ints
    topic: Indices
    need: Floats
    weight: Floats

    def owner(self) -> Ints:
        """The kind of each pair."""
        return np.repeat(np.arange(len(self.need)), np.diff(self.start))
