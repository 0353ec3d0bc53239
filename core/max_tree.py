"""A tournament tree over slots: the largest value, or the first one large enough, in log time.

The tree is one array. With n leaves (a power of two), slot i is at n + i and node j holds the
larger of nodes 2j and 2j + 1. Unused slots hold −∞.
"""

import numpy as np
from numba import njit

from .arrays import Floats


@njit(cache=True)
def new_tree(values: Floats, slots: int) -> Floats:
    """A tree with room for at least `slots` values, the first of which are given."""
    leaves = 1
    while leaves < slots:
        leaves *= 2
    tree = np.full(2 * leaves, -np.inf)
    for slot in range(len(values)):
        tree[leaves + slot] = values[slot]
    for node in range(leaves - 1, 0, -1):
        tree[node] = max(tree[2 * node], tree[2 * node + 1])
    return tree


@njit(cache=True)
def set_value(tree: Floats, slot: int, value: float) -> None:
    node = len(tree) // 2 + slot
    tree[node] = value
    while node > 1:
        value = max(value, tree[node ^ 1])
        node >>= 1
        tree[node] = value


@njit(cache=True)
def largest_slot(tree: Floats) -> int:
    """The first slot that holds the largest value, which is ``tree[1]``."""
    leaves = len(tree) // 2
    node = 1
    while node < leaves:
        node = 2 * node + (tree[2 * node] < tree[1])
    return node - leaves


@njit(cache=True)
def first_at_least(tree: Floats, first: int, value: float) -> int:
    """The first slot from `first` on that holds `value` or more, or −1."""
    leaves = len(tree) // 2
    if first >= leaves or tree[1] < value:
        return -1
    node = leaves + first if first else 1
    while tree[node] < value:
        while node & 1:
            node >>= 1
        if node == 0:
            return -1
        node += 1
    while node < leaves:
        node = 2 * node + (tree[2 * node] < value)
    return node - leaves
