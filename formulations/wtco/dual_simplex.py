"""A small dual simplex for covering LPs, to be solved again after each branch and each new row.

The backends take no rows during their own branching, and a round trip to one costs more than twenty
solves here. Nothing rests on this module's accuracy: `priced_bound` holds for any prices.

The LP is min cost·x with Ax ≥ least and lower ≤ x ≤ upper. As many columns are *basic* as rows are
*tight*, and `inverse` is the dense inverse of that square part of A. All columns are boxed, so any
basis is dual feasible once the others sit at the bound that their reduced cost asks for.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints
from ...core.kernels import bare_kernel

ROWS, BASIC = 0, 1
"""The places in `Lp.sizes`."""

SOLVED, CUT_OFF, STOPPED, STUCK = range(4)

_FEASIBLE = 1e-6
_PIVOT = 1e-6
_HARRIS = 1e-9


class Sparse(NamedTuple):
    """Line i has the entries ``start[i]:start[i + 1]``, each on some `other` line across."""

    start: Ints
    other: np.ndarray
    value: Floats


class Lp(NamedTuple):
    """Of n columns and m rows. The arrays by *variable* have the columns, and then the rows.

    By variable: `level` is x or Ax, within `lower` and `upper`; `dual` is the reduced cost or the
    price; `place` is that among the `basic` columns or `tight` rows, or −1; and `norm` is the
    squared length of its row of the whole basis's inverse, for steepest-edge pricing.
    """

    cost: Floats
    by_row: Sparse
    by_column: Sparse
    sizes: Ints
    level: Floats
    lower: Floats
    upper: Floats
    dual: Floats
    place: Indices
    norm: Floats
    basic: Indices
    tight: Indices
    inverse: Floats


def new_lp(cost: Floats, matrix: Any, least: Floats, more_rows: int, more_entries: int) -> Lp:
    """From a CSR matrix, with room to spare. Costs should be near 1, and none negative."""
    columns, rows = len(cost), len(least) + more_rows
    variables, entries, most = columns + rows, matrix.nnz + more_entries, min(columns, rows) + 1
    by_row, by_column = (
        Sparse(np.zeros(size + 1, np.int64), np.empty(entries, np.uint32), np.empty(entries))
        for size in (rows, columns)
    )
    by_row.start[: len(least) + 1] = matrix.indptr
    by_row.other[: matrix.nnz], by_row.value[: matrix.nnz] = matrix.indices, matrix.data
    lp = Lp(
        cost,
        by_row,
        by_column,
        sizes=np.array([len(least), 0]),
        level=np.zeros(variables),
        lower=np.r_[np.zeros(columns), least, np.zeros(more_rows)],
        upper=np.r_[np.ones(columns), np.full(rows, np.inf)],
        dual=np.r_[cost, np.zeros(rows)],
        place=np.full(variables, -1, np.int32),
        norm=np.ones(variables),
        basic=np.empty(most, np.int32),
        tight=np.empty(most, np.int32),
        inverse=np.empty((most, most)),
    )
    index_columns(lp)
    return lp


@njit(cache=True, nogil=True)
def index_columns(lp: Lp) -> None:
    """Transpose the rows, after some were added."""
    rows, columns = lp.by_row, lp.by_column
    columns.start[:] = 0
    for column in rows.other[: rows.start[lp.sizes[ROWS]]]:
        columns.start[column + 1] += 1
    columns.start[:] = np.cumsum(columns.start)
    free = columns.start.copy()
    for row in range(lp.sizes[ROWS]):
        for entry in range(rows.start[row], rows.start[row + 1]):
            at = free[rows.other[entry]]
            columns.other[at], columns.value[at] = row, rows.value[entry]
            free[rows.other[entry]] = at + 1


@njit(cache=True, nogil=True)
def measure_rows(lp: Lp, first: int) -> None:
    """Work out the norms of the rows from the `first` on, none of which is tight."""
    along = np.empty(len(lp.basic))
    for variable in range(len(lp.cost) + first, len(lp.cost) + lp.sizes[ROWS]):
        _by_tight_rows(lp, variable, along)
        lp.norm[variable] = _norm(lp, variable, along)


class Basis:
    """A copy of an LP's basis, to go back to when rows may have been added."""

    def __init__(self, lp: Lp) -> None:
        self.lp, (self._rows, size) = lp, lp.sizes
        self._vectors = [vector.copy() for vector in self._live()]
        self._inverse = lp.inverse[:size, :size].copy()

    def restore(self) -> None:
        for vector, saved in zip(self._live(), self._vectors, strict=True):
            vector[:] = saved
        size = self.lp.sizes[BASIC] = len(self._inverse)
        self.lp.inverse[:size, :size] = self._inverse
        measure_rows(self.lp, self._rows)

    def _live(self) -> tuple[np.ndarray, ...]:
        lp = self.lp
        return lp.level, lp.dual, lp.place, lp.norm, lp.basic, lp.tight


@njit(cache=True, nogil=True)
def priced_bound(lp: Lp, cost: Floats, reduced: Floats) -> float:
    """A lower bound for these costs from the prices alone, less a margin for its rounding."""
    columns, bound, size = len(cost), 0.0, 0.0
    reduced[:] = cost
    for row in lp.tight[: lp.sizes[BASIC]]:
        price = max(float(lp.dual[columns + row]), 0.0)
        _add_line(reduced, lp.by_row, row, -price)
        bound += price * lp.lower[columns + row]
    for column in range(columns):
        size += (cost[column] - reduced[column]) * lp.upper[column]
    size += bound
    for column in range(columns):
        bound += reduced[column] * (lp.lower if reduced[column] > 0 else lp.upper)[column]
    return float(bound - 1e-12 * (size + abs(bound)))


@njit(cache=True, nogil=True)
def optimise(lp: Lp, cutoff: float, most_steps: int) -> int:
    """Pivot until the LP is solved or its value passes the `cutoff`. Returns which it was."""
    columns = len(lp.cost)
    value = _settle(lp)
    across, down = np.empty(columns), np.empty(len(lp.basic))
    along, change = np.empty(len(lp.basic)), np.empty(len(lp.level))
    overlap = np.empty(len(lp.level))
    for _ in range(most_steps):
        if value > cutoff:
            return CUT_OFF
        leaving, shortfall = _most_infeasible(lp)
        if leaving < 0:
            return SOLVED
        _by_tight_rows(lp, leaving, along)
        _by_columns(lp, leaving, along, across)
        entering, pivot = _ratio_test(lp, along, across, np.sign(shortfall))
        if entering < 0:
            return STUCK
        step = lp.dual[entering] / pivot
        step = step if step * shortfall > 0 else 0.0
        value += step * shortfall
        _pivot_column(lp, entering, down, change)
        _spread(lp, along, down, change, overlap)
        _renew_norms(lp, leaving, entering, pivot, along, change, overlap)
        _move(lp, leaving, entering, shortfall / pivot, step, along, across, change)
        _exchange(lp, leaving, entering, pivot, along, down)
    return STOPPED


@njit(cache=True, inline="always")
def _add_line(total: Floats, matrix: Sparse, line: int, factor: float) -> None:
    for entry in range(np.uint64(matrix.start[line]), np.uint64(matrix.start[line + 1])):
        total[matrix.other[entry]] += factor * matrix.value[entry]


@njit(cache=True, fastmath=True)
def _settle(lp: Lp) -> float:
    """Work out all levels from the bounds as they are now, and return the cost."""
    columns, size = len(lp.cost), lp.sizes[BASIC]
    x, activity = lp.level[:columns], lp.level[columns:]
    activity[:] = 0
    for column in range(columns):
        if lp.place[column] < 0:
            high = lp.dual[column] < -_HARRIS or (lp.dual[column] < _HARRIS and x[column] > 0.5)
            x[column] = lp.upper[column] if high else lp.lower[column]
            if x[column]:
                _add_line(activity, lp.by_column, column, x[column])
    lacking = np.empty(size)
    for at in range(size):
        lacking[at] = lp.lower[columns + lp.tight[at]] - activity[lp.tight[at]]
    for at in range(size):
        level = 0.0
        for other in range(size):
            level += lp.inverse[at, other] * lacking[other]
        x[lp.basic[at]] = level
        _add_line(activity, lp.by_column, lp.basic[at], level)
    value = 0.0
    for column in range(columns):
        value += lp.cost[column] * x[column]
    return value


@bare_kernel()
def _most_infeasible(lp: Lp) -> tuple[int, float]:
    """The variable that is farthest out of its bounds for its norm, and how far it must rise."""
    best, shortfall, highest = -1, 0.0, 0.0
    for variable in range(len(lp.cost) + lp.sizes[ROWS]):
        level = lp.level[variable]
        rise = min(max(level, lp.lower[variable]), lp.upper[variable]) - level
        worse = abs(rise) > _FEASIBLE and rise * rise > highest * lp.norm[variable]
        if worse and (variable < len(lp.cost) or lp.place[variable] < 0):
            best, shortfall, highest = variable, rise, rise * rise / lp.norm[variable]
    return best, shortfall


@bare_kernel(fastmath=True)
def _by_tight_rows(lp: Lp, variable: int, along: Floats) -> None:
    """How a basic column, or a row that is not tight, changes with each tight row."""
    size, row = lp.sizes[BASIC], variable - len(lp.cost)
    for at in range(size):
        along[at] = 0.0 if row >= 0 else lp.inverse[lp.place[variable], at]
    if row >= 0:
        for entry in range(lp.by_row.start[row], lp.by_row.start[row + 1]):
            place, factor = lp.place[lp.by_row.other[entry]], lp.by_row.value[entry]
            if place >= 0:
                line = lp.inverse[place]
                for at in range(size):
                    along[at] += factor * line[at]


@bare_kernel(fastmath=True)
def _by_columns(lp: Lp, variable: int, along: Floats, across: Floats) -> None:
    """How it changes with each column that is not basic."""
    across[:] = 0
    if variable >= len(lp.cost):
        _add_line(across, lp.by_row, variable - len(lp.cost), 1.0)
    for at in range(lp.sizes[BASIC]):
        if abs(along[at]) > 1e-12:
            _add_line(across, lp.by_row, lp.tight[at], -along[at])


@bare_kernel()
def _ratio_test(lp: Lp, along: Floats, across: Floats, sign: float) -> tuple[int, float]:
    """Harris's test: of the duals that reach 0 about first, that of the largest pivot."""
    columns, limit, best, pivot = len(lp.cost), np.inf, -1, 0.0
    for choosing in range(2):
        for at in range(columns + lp.sizes[BASIC]):
            if at >= columns:
                variable, slope, side = columns + lp.tight[at - columns], along[at - columns], 1.0
            elif lp.lower[at] < lp.upper[at] and lp.place[at] < 0:
                variable, slope, side = at, across[at], 1 - 2 * lp.level[at]
            else:
                continue
            rate, room = sign * side * slope, max(side * lp.dual[variable], 0.0)
            if (rate > _PIVOT) & (room <= limit * rate):
                if not choosing:
                    limit = min(limit, (room + _HARRIS) / rate)
                elif rate > abs(pivot):
                    best, pivot = variable, slope
    return best, pivot


@bare_kernel(fastmath=True)
def _pivot_column(lp: Lp, entering: int, down: Floats, change: Floats) -> None:
    """How each basic column moves with the entering variable, and that one's own `change`."""
    columns, size, matrix = len(lp.cost), lp.sizes[BASIC], lp.by_column
    change[: columns + lp.sizes[ROWS]] = 0
    of_rows = change[columns:]
    for at in range(size):
        down[at] = 0.0 if entering < columns else lp.inverse[at, lp.place[entering]]
    if entering < columns:
        change[entering] = 1
        _add_line(of_rows, matrix, entering, 1.0)
        for entry in range(matrix.start[entering], matrix.start[entering + 1]):
            place, factor = lp.place[columns + matrix.other[entry]], matrix.value[entry]
            if place >= 0:
                for at in range(size):
                    down[at] -= factor * lp.inverse[at, place]


@bare_kernel(fastmath=True)
def _spread(lp: Lp, along: Floats, down: Floats, change: Floats, overlap: Floats) -> None:
    """Complete the `change` of all variables, and find each one's `overlap` with the pivot row."""
    columns, size, matrix = len(lp.cost), lp.sizes[BASIC], lp.by_column
    overlap[: columns + lp.sizes[ROWS]] = 0
    row_change, row_overlap = change[columns:], overlap[columns:]
    for at in range(size):
        column, line, product, moved = lp.basic[at], lp.inverse[at], 0.0, down[at]
        for other in range(size):
            product += line[other] * along[other]
        change[column], overlap[column] = moved, product
        for entry in range(np.uint64(matrix.start[column]), np.uint64(matrix.start[column + 1])):
            row_change[matrix.other[entry]] += moved * matrix.value[entry]
            row_overlap[matrix.other[entry]] += product * matrix.value[entry]


@bare_kernel(fastmath=True)
def _renew_norms(
    lp: Lp,
    leaving: int,
    entering: int,
    pivot: float,
    along: Floats,
    change: Floats,
    overlap: Floats,
) -> None:
    """The update of Forrest and Goldfarb."""
    norm, over = _norm(lp, leaving, along), 1 / pivot
    for variable in range(len(lp.cost) + lp.sizes[ROWS]):
        ratio = change[variable] * over
        renewed = lp.norm[variable] + ratio * (ratio * norm - 2 * overlap[variable])
        lp.norm[variable] = max(renewed, 1e-4)
    lp.norm[entering] = max(norm * over * over, 1e-4)


@bare_kernel(fastmath=True)
def _norm(lp: Lp, variable: int, along: Floats) -> float:
    total = 1.0 if variable >= len(lp.cost) else 0.0
    for at in range(lp.sizes[BASIC]):
        total += along[at] * along[at]
    return total


@bare_kernel(fastmath=True)
def _move(
    lp: Lp,
    leaving: int,
    entering: int,
    distance: float,
    step: float,
    along: Floats,
    across: Floats,
    change: Floats,
) -> None:
    """Move the levels by the `distance` and the duals by the `step`."""
    columns = len(lp.cost)
    for variable in range(columns + lp.sizes[ROWS]):
        lp.level[variable] += distance * change[variable]
    for column in range(columns):
        lp.dual[column] -= step * across[column] * (lp.place[column] < 0)
    for at in range(lp.sizes[BASIC]):
        lp.dual[columns + lp.tight[at]] -= step * along[at]
    lp.dual[entering], lp.dual[leaving] = 0.0, step
    lp.level[leaving] = np.rint(lp.level[leaving]) if leaving < columns else lp.lower[leaving]


@bare_kernel(fastmath=True)
def _exchange(
    lp: Lp, leaving: int, entering: int, pivot: float, along: Floats, down: Floats
) -> None:
    """A rank-one update of the inverse, which then gains and loses a row or a column."""
    columns, inverse = len(lp.cost), lp.inverse
    height = width = lp.sizes[BASIC]
    if entering < columns:
        inverse[height, :width], down[height] = 0.0, 1.0
        lp.basic[height], lp.place[entering], height = entering, height, height + 1
    for at in range(height):
        factor, line = down[at] / pivot, inverse[at]
        if abs(factor) > 1e-13:
            for other in range(width):
                line[other] -= factor * along[other]
        line[width] = factor
    if leaving >= columns:
        lp.tight[width], lp.place[leaving], width = leaving - columns, width, width + 1
    else:
        place, height = lp.place[leaving], height - 1
        for other in range(width):
            inverse[place, other] = inverse[height, other]
        lp.basic[place] = lp.basic[height]
        lp.place[lp.basic[place]] = place
        lp.place[leaving] = -1
    if entering >= columns:
        place, width = lp.place[entering], width - 1
        for at in range(height):
            inverse[at, place] = inverse[at, width]
        lp.tight[place] = lp.tight[width]
        lp.place[columns + lp.tight[place]] = place
        lp.place[entering] = -1
    lp.sizes[BASIC] = height
