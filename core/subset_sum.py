"""Bounded subset sum: fill a capacity as fully as possible with given numbers of given sizes.

Among the fullest choices, both algorithms return the one with the most of the first size, then the
most of the second, and so on.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from .arrays import Floats, Ints

TABLE_BITS = 2**30
SEARCH_STEPS = 2_000_000
_QUICK_STEPS = 2_000

Bits = NDArray[np.uint64]


@njit(cache=True)
def fullest_choice(
    size: Floats, available: Ints, capacity: float, whole: bool
) -> tuple[Ints, bool]:
    """How many to take of each size, and whether that is proven the fullest choice.

    A short search settles the usual case of an exact fill. Then `whole` sizes go to a table of
    reachable sums if it has at most `TABLE_BITS`; the rest to a search of `SEARCH_STEPS`.
    """
    capacity = np.floor(capacity) if whole else capacity
    if not whole or (len(size) + 1) * capacity > TABLE_BITS:
        return search_choice(size, available, capacity, SEARCH_STEPS)
    taken, proven = search_choice(size, available, capacity, _QUICK_STEPS + 4 * len(size))
    return (taken if proven else table_choice(size, available, int(capacity))), True


@njit(cache=True)
def search_choice(size: Floats, available: Ints, capacity: float, steps: int) -> tuple[Ints, bool]:
    """Depth-first search, largest counts first, pruned by what the later sizes can still add."""
    kinds = len(size)
    later = np.zeros(kinds + 1)
    for kind in range(kinds - 1, -1, -1):
        later[kind] = later[kind + 1] + size[kind] * available[kind]
    taken, best = np.zeros(kinds, np.int64), np.zeros(kinds, np.int64)
    used = np.zeros(kinds + 1)
    best_sum, depth = -1.0, 0
    while steps > 0:
        for kind in range(depth, kinds):
            fitting = max(0.0, (capacity - used[kind]) // size[kind])
            taken[kind] = int(min(float(available[kind]), fitting))
            used[kind + 1] = used[kind] + taken[kind] * size[kind]
        steps -= kinds - depth + 1
        if used[kinds] > best_sum:
            best_sum = used[kinds]
            best[:] = taken
        depth = _step_back(size, taken, used, later, best_sum) if best_sum < capacity else -1
        if depth < 0:
            return best, True
    return best, False


@njit(cache=True)
def _step_back(size: Floats, taken: Ints, used: Floats, later: Floats, best_sum: float) -> int:
    """Give back one item of the last size where that can still beat `best_sum`; −1 if none."""
    for kind in range(len(size) - 2, -1, -1):
        fewer = used[kind] + (taken[kind] - 1) * size[kind]
        if taken[kind] > 0 and fewer + later[kind + 1] > best_sum:
            taken[kind] -= 1
            used[kind + 1] = fewer
            return kind + 1
    return -1


@njit(cache=True)
def table_choice(size: Floats, available: Ints, capacity: int) -> Ints:
    """Dynamic programming: row k is the bit set of the sums that sizes k, k + 1, ... can reach."""
    kinds = len(size)
    reach = np.zeros((kinds + 1, capacity // 64 + 1), np.uint64)
    reach[kinds, 0] = 1
    for kind in range(kinds - 1, -1, -1):
        reach[kind] = reach[kind + 1]
        left, bundle = min(available[kind], capacity // int(size[kind])), 1
        while left > 0:
            add_shifted(reach[kind], min(bundle, left) * int(size[kind]))
            left -= bundle
            bundle *= 2
    target = capacity
    while not has_bit(reach[0], target):
        target -= 1
    taken = np.zeros(kinds, np.int64)
    for kind in range(kinds):
        count = min(available[kind], target // int(size[kind]))
        while not has_bit(reach[kind + 1], target - count * int(size[kind])):
            count -= 1
        taken[kind] = count
        target -= count * int(size[kind])
    return taken


@njit(cache=True)
def has_bit(bits: Bits, position: int) -> bool:
    return (bits[position >> 6] >> np.uint64(position & 63)) & np.uint64(1) != 0


@njit(cache=True)
def add_shifted(bits: Bits, shift: int) -> None:
    """``bits |= bits << shift``, in place."""
    words, rest = shift >> 6, np.uint64(shift & 63)
    for word in range(len(bits) - 1, words - 1, -1):
        moved = bits[word - words] << rest
        if rest and word > words:
            moved |= bits[word - words - 1] >> (np.uint64(64) - rest)
        bits[word] |= moved
