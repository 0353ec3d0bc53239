"""For passes that touch a large table at only some of the pairs."""

import numpy as np
from numba import njit

from .arrays import Flags, Ints

STRIDE = 4096


@njit(cache=True)
def flagged(flags: Flags, first: int) -> Ints:
    """The flagged positions among `STRIDE` from `first`, found without a branch to mispredict."""
    positions, count = np.empty(STRIDE, np.int64), 0
    for at in range(first, min(first + STRIDE, len(flags))):
        positions[count] = at
        count += flags[at]
    return positions[:count]
