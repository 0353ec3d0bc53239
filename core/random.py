"""Random draws. Some are a function of a seed and an identity, which threads cannot change."""

import numpy as np
from numba import njit

from .arrays import Floats, Ints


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


@njit(cache=True)
def random_keys(seed: int, keys: Ints) -> Floats:
    """For each key, a number in [0, 1) that depends on nothing but it and the seed."""
    draws = np.empty(len(keys))
    for row in range(len(keys)):
        draws[row] = uniform_for(seed, keys[row], 0)
    return draws


def by_priority(importance: Floats, rng: np.random.Generator) -> Ints:
    """Priority sampling (Duffield, Lund and Thorup): rank by importance over a random number."""
    items = np.flatnonzero(importance > 0)
    return items[np.argsort(rng.random(len(items)) / importance[items], kind="stable")]


def draw_by_priority(importance: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Up to `size` different positions, in ascending order."""
    return np.sort(by_priority(importance, rng)[:size])
