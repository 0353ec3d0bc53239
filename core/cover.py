"""Knapsack cover: the cheapest items whose weights add up to a need. It allocates nothing.

The caller fills ``space.cost`` and ``space.weight`` and reads ``space.taken``. Costs are not
negative and weights are positive.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from .arrays import Flags, Floats, Ints

TABLE_CELLS = 1 << 22
QUICK_CELLS = 1 << 17
TABLE_NEED = 1 << 17

_CELLS_PER_STEP = 200
_BELOW = 1 - 1e-13


class CoverSpace(NamedTuple):
    """The items of one knapsack, and the scratch arrays of one thread."""

    cost: Floats
    weight: Floats
    taken: Flags
    ratio: Floats
    order: Ints
    stack: Ints
    spent: Floats
    missing: Floats
    table: Floats
    choice: Flags


@njit(cache=True)
def cover_space(items: int, cells: int = TABLE_CELLS) -> CoverSpace:
    """Space for knapsacks of up to this many items. `cells` limits the effort for each."""
    return CoverSpace(
        np.empty(items),
        np.empty(items),
        np.empty(items, np.bool_),
        np.empty(items),
        np.empty(items, np.int64),
        np.empty(items, np.int64),
        np.empty(items),
        np.empty(items),
        np.empty(TABLE_NEED + 1),
        np.empty(cells, np.bool_),
    )


@njit(cache=True, inline="always")
def cheapest_cover(space: CoverSpace, items: int, need: float, whole: bool) -> tuple[float, float]:
    """A lower bound on the cheapest cover, and the cost of the cover left in ``space.taken``.

    The two are equal unless the knapsack defeats both the search and the table, which takes
    `whole` weights and a whole need; the bound is then that of the LP. Both are infinite where
    there is no cover.
    """
    cost, weight, taken, order = space.cost, space.weight, space.taken, space.order
    best, single = np.inf, -1
    for i in range(items):
        taken[i] = False
        if weight[i] >= need and cost[i] < best:
            best, single = cost[i], i
    if single >= 0:
        taken[single] = True
    small, total = 0, 0.0
    for i in range(items):
        if weight[i] < need and cost[i] < best:
            order[small] = i
            small += 1
            total += weight[i]
    if total < need:
        return best, best
    return _cover_with_several(space, items, small, need, whole, best)


@njit(cache=True)
def _cover_with_several(
    space: CoverSpace, items: int, small: int, need: float, whole: bool, best: float
) -> tuple[float, float]:
    for i in space.order[:small]:
        space.ratio[i] = space.cost[i] / space.weight[i]
    sort_by(space.order, small, space.ratio)
    tabular = whole and need <= TABLE_NEED
    steps = len(space.choice) / _CELLS_PER_STEP
    steps = min(small * need / 8, steps) if tabular else steps
    best, proven = _search(space, items, small, need, best, 2 * small + int(steps))
    if proven:
        return best, best
    relaxed, price = _relax(space, small, need)
    if not tabular:
        return min(relaxed, best), best
    return _tabulate(space, items, small, need, best, relaxed, price)


@njit(cache=True)
def _search(
    space: CoverSpace, items: int, small: int, need: float, best: float, steps: int
) -> tuple[float, bool]:
    """Depth first in order of cost for weight, pruned by the LP of the items that are left."""
    cost, weight, order, stack = space.cost, space.weight, space.order, space.stack
    depth, position, spent, missing = 0, 0, 0.0, need
    while steps > 0:
        top = depth
        while position < small and weight[order[position]] < missing:
            stack[top], space.spent[top], space.missing[top] = position, spent, missing
            spent, missing = spent + cost[order[position]], missing - weight[order[position]]
            top, position = top + 1, position + 1
        steps -= top - depth + 1
        if position < small and spent + missing * space.ratio[order[position]] < best * _BELOW:
            if spent + cost[order[position]] < best:
                best, stack[top] = float(spent + cost[order[position]]), position
                _record(space, items, top + 1)
            depth, position = top, position + 1
        elif depth == 0:
            return best, True
        else:
            depth -= 1
            position, spent, missing = stack[depth] + 1, space.spent[depth], space.missing[depth]
    return best, False


@njit(cache=True, inline="always")
def _record(space: CoverSpace, items: int, depth: int) -> None:
    for i in range(items):
        space.taken[i] = False
    for level in range(depth):
        space.taken[space.order[space.stack[level]]] = True


@njit(cache=True)
def _relax(space: CoverSpace, small: int, need: float) -> tuple[float, float]:
    """The LP's value, and its price for a unit of weight."""
    spent, price = 0.0, 0.0
    for i in space.order[:small]:
        price = float(space.ratio[i])
        if space.weight[i] >= need:
            break
        spent, need = spent + float(space.cost[i]), need - float(space.weight[i])
    return spent + need * price, price


@njit(cache=True)
def _tabulate(
    space: CoverSpace,
    items: int,
    small: int,
    need: float,
    best: float,
    relaxed: float,
    price: float,
) -> tuple[float, float]:
    """Dynamic programming over the items that the LP's reduced costs leave undecided.

    ``table[w]`` is the least cost of a weight of w or more. The stack holds the items that any
    better cover takes, and then the undecided ones.
    """
    cost, weight, order, stack = space.cost, space.weight, space.order, space.stack
    gap, fixed, spent = (best - relaxed) + 1e-12 * best, 0, 0.0
    for position in range(small):
        if price * weight[order[position]] - cost[order[position]] > gap:
            stack[fixed], fixed = position, fixed + 1
            spent, need = spent + cost[order[position]], need - float(weight[order[position]])
    end, width = fixed, int(need) + 1
    for position in range(small):
        if abs(price * weight[order[position]] - cost[order[position]]) <= gap:
            stack[end], end = position, end + 1
    if (end - fixed) * width > len(space.choice):
        return min(relaxed, best), best
    table = space.table[:width]
    table[0], table[1:] = 0.0, np.inf
    for level in range(fixed, end):
        item, row = order[stack[level]], (level - fixed) * width
        _add_item(table, space.choice[row : row + width], int(weight[item]), float(cost[item]))
    if spent + table[-1] >= best:
        return best, best
    _record(space, items, fixed)
    reached = width - 1
    for level in range(end - 1, fixed - 1, -1):
        if space.choice[(level - fixed) * width + reached]:
            space.taken[order[stack[level]]] = True
            reached = max(reached - int(weight[order[stack[level]]]), 0)
    return spent + table[-1], spent + table[-1]


@njit(cache=True)
def _add_item(table: Floats, chosen: Flags, weight: int, cost: float) -> None:
    for reached in range(len(table) - 1, -1, -1):
        with_item = table[max(reached - weight, 0)] + cost
        chosen[reached] = with_item < table[reached]
        table[reached] = min(with_item, table[reached])


@njit(cache=True)
def sort_by(order: Ints, count: int, key: Floats) -> None:
    """Shell sort of ``order[:count]`` by ascending key, in place."""
    stride = 1
    while 9 * stride < count:
        stride = 3 * stride + 1
    while stride > 0:
        for position in range(stride, count):
            item, hole = order[position], position
            while hole >= stride and key[order[hole - stride]] > key[item]:
                order[hole] = order[hole - stride]
                hole -= stride
            order[hole] = item
        stride //= 3
