"""A random number for each of many things, whatever their order and wherever they are held."""

import numpy as np
from numba import njit

from .arrays import Floats, Ints
from .random import uniform_for


@njit(cache=True)
def lots_for(seed: int, keys: Ints) -> Floats:
    """For each key, a number in [0, 1) that depends on nothing but it and the seed."""
    lots = np.empty(len(keys))
    for row in range(len(keys)):
        lots[row] = uniform_for(seed, keys[row], 0)
    return lots
