"""Disjoint sets in one array: each element holds its parent, and a root minus the set's size."""

import numpy as np
from numba import njit

from .arrays import Indices


@njit(cache=True)
def singletons(count: int) -> Indices:
    return np.full(count, -1, np.int32)


@njit(cache=True)
def find(sets: Indices, element: int) -> int:
    """The root of the element's set. The path to it is halved on the way."""
    while sets[element] >= 0:
        parent = sets[element]
        if sets[parent] < 0:
            return parent
        sets[element] = sets[parent]
        element = int(sets[parent])
    return element


@njit(cache=True)
def unite(sets: Indices, first: int, second: int) -> bool:
    """Merge the sets of two elements, and say whether they were apart."""
    first, second = find(sets, first), find(sets, second)
    if first == second:
        return False
    if sets[first] > sets[second]:
        first, second = second, first
    sets[first] += sets[second]
    sets[second] = first
    return True


@njit(cache=True)
def roots(sets: Indices) -> Indices:
    """The root of each element's set."""
    found = np.empty(len(sets), np.int32)
    for element in range(len(sets)):
        found[element] = find(sets, element)
    return found
