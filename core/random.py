"""Randomness as a function of a seed and an identity, so that threads cannot change it."""

import numpy as np
from numba import njit


@njit(cache=True)
def _mix(bits: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@njit(cache=True)
def uniform_for(seed: int, first: int, second: int) -> float:
    """A number in [0, 1) that depends on nothing but the three arguments."""
    bits = _mix(np.uint64(seed) + np.uint64(0x9E3779B97F4A7C15))
    bits = _mix(_mix(bits + np.uint64(first)) + np.uint64(second))
    return float(bits >> np.uint64(11)) / 2.0**53
