"""The valuable ways to fill one machine: a multiple-choice knapsack with several limits.

A *pattern* takes at most one option of each group, and keeps every limit. The search is depth
first, on the true loads. It is pruned by a table for each limit, which has the most that the later
groups can add in a given room. The tables round each load down to a grid, so they never promise too
little, and their size depends neither on the capacity nor on a common unit of the loads.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from .arrays import Floats, Ints

_WORTHWHILE = 0.3
"""A pattern is sought only if it passes the floor by this share of what the best so far does."""


class Options(NamedTuple):
    """Group g has the options ``start[g]:start[g + 1]``, by rising `load`: a column a limit."""

    start: Ints
    load: Floats
    value: Floats


class Tables(NamedTuple):
    """``most[l, g, c]`` is what groups g and later can be worth in c cells of limit l.

    A unit of load is ``scale[l]`` cells. That is a power of two, so the product is exact.
    """

    most: Floats
    scale: Floats


def tables_for(options: Options, room: Floats, cells: int, whole: bool) -> Tables:
    """The room gets `cells` to twice as many cells, or for `whole` loads at most one a unit."""
    scale = 2.0 ** np.ceil(np.log2(cells / np.maximum(room, 1e-200)))
    if whole:
        scale = np.minimum(scale, 1.0)
    most = np.empty((len(room), len(options.start), int((room * scale).max()) + 1))
    for limit, table in enumerate(most):
        _fill(table, options.start, options.load[:, limit] * scale[limit], options.value)
    return Tables(most, scale)


@njit(cache=True)
def _fill(table: Floats, start: Ints, cells: Floats, value: Floats) -> None:
    table[-1] = 0.0
    width = table.shape[1]
    for group in range(len(start) - 2, -1, -1):
        row, later = table[group], table[group + 1]
        for cell in range(width):
            row[cell] = later[cell]
        for option in range(start[group], start[group + 1]):
            if value[option] > 0 and cells[option] < width:
                with_option, gain = row[int(cells[option]) :], value[option]
                for cell in range(len(with_option)):
                    with_option[cell] = max(with_option[cell], later[cell] + gain)


@njit(cache=True, inline="always")
def _promise(most: Floats, scale: Floats, group: int, left: Floats, depth: int) -> float:
    """The most that this group and the later ones can add in the room ``left[depth]``."""
    least = np.inf
    for limit in range(len(scale)):
        least = min(least, most[limit, group, int(left[depth, limit] * scale[limit])])
    return least


@njit(cache=True)
def search_from(
    options: Options, tables: Tables, room: Floats, first: int, floor: float, steps: int, out: Ints
) -> tuple[int, float, int]:
    """Seek patterns worth more than `floor` whose first option is of the group `first`.

    If `out` has one row, it gets the best of them. If it has more, it gets them all. A row lists
    options and ends with −1. Returns the number of rows filled, the best value, and the steps left,
    which are negative if the search was cut short by `steps` or by the size of `out`.
    """
    (start, load, value), (most, scale) = options, tables
    groups, depths, every = len(start) - 1, out.shape[1], len(out) > 1
    left, worth = np.empty((depths + 1, len(room))), np.zeros(depths + 1)
    group, option = np.empty(depths + 1, np.int64), np.empty(depths + 1, np.int64)
    for limit in range(len(room)):
        left[0, limit] = room[limit]
    depth, found, best = 0, 0, floor
    group[0], option[0] = first, start[first + 1]
    while depth >= 0 and steps >= 0:
        steps -= 1
        option[depth] -= 1
        here, chosen = group[depth], option[depth]
        if chosen < start[here]:
            here += 1
            hopeless = worth[depth] + _promise(most, scale, here, left, depth) <= floor
            if hopeless or depth == 0 or here == groups:
                depth -= 1
            else:
                group[depth], option[depth] = here, start[here + 1]
            continue
        fits = True
        for limit in range(len(room)):
            left[depth + 1, limit] = left[depth, limit] - load[chosen, limit]
            fits &= left[depth + 1, limit] >= 0
        total = worth[depth] + value[chosen]
        if not fits or total + _promise(most, scale, here + 1, left, depth + 1) <= floor:
            continue
        if total > floor:
            if every and found == len(out):
                return found, best, -1
            found, best = found + 1 if every else 1, max(best, total)
            for place in range(depths):
                out[found - 1, place] = option[place] if place <= depth else -1
            floor = floor if every else total
        if here + 1 < groups:
            depth += 1
            worth[depth], group[depth], option[depth] = total, here + 1, start[here + 2]
    return found, best, steps


@njit(cache=True)
def best_from_each(
    options: Options, tables: Tables, room: Floats, floor: float, steps: int, out: Ints
) -> tuple[Floats, float]:
    """Write to row g of `out` the best pattern that begins with group g, if it is among the better.

    Returns the rows' values, −∞ for an empty one, and a bound on any pattern's value that is at
    least `floor`. The search from each group takes no more than `steps`.
    """
    values, best, bound = np.full(len(out), -np.inf), floor, floor
    whole_room = room.reshape(1, -1)
    for first in range(len(out) + 1):
        worthwhile = floor + _WORTHWHILE * (best - floor)
        promise = _promise(tables.most, tables.scale, first, whole_room, 0)
        if promise <= worthwhile or first == len(out):
            return values, max(bound, promise)
        row = out[first : first + 1]
        found, value, left = search_from(options, tables, room, first, worthwhile, steps, row)
        if found:
            values[first], best = value, max(best, value)
        bound = max(bound, best, promise if left < 0 else best)
    return values, bound
