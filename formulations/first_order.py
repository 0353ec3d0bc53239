"""A first-order method for LPs that are too large for the simplex method.

It is the primal-dual hybrid gradient, with reflection and Halpern's pull towards the last restart.
Rates span many orders of magnitude, and the backends' first-order methods stall on them. Here each
column and row has a step of its own, in proportion to the size that its value is likely to have.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from ..core.arrays import Floats
from ..core.backend import Outcome
from ..core.deadline import Deadline
from ..core.model import Model
from .sifting import dual_bound

_STEPS = 40
"""Between two restarts."""
_FAR = 1e150


class _Lines(NamedTuple):
    """The rows or the columns of the matrix."""

    start: np.ndarray
    across: np.ndarray
    value: Floats

    @classmethod
    def of(cls, matrix: Any) -> "_Lines":
        return cls(matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data)


def minimize(model: Model, size: Floats, tolerance: float, deadline: Deadline) -> Outcome:
    """`size` is each column's likely value. The duals are those with the best bound.

    The outcome is optimal once the objective, with each broken row priced, is within the
    `tolerance` of that bound. A price may still be far too low, so no row may be badly broken.
    """
    matrix: Any = csr_array((model.value, model.index, model.start), (model.rows, model.columns))
    rows, columns, magnitude = _Lines.of(matrix), _Lines.of(matrix.tocsc()), abs(matrix)
    lower, upper = np.maximum(model.row_lower, -_FAR), np.minimum(model.row_upper, _FAR)
    least_price, activity = _likely_prices(magnitude, np.abs(model.cost)), magnitude @ size
    allowance = tolerance * activity + magnitude.multiply(size).max(axis=1).toarray().ravel()
    x, y = np.zeros(model.columns), np.zeros(model.rows)
    best, duals = -np.inf, y
    while not deadline.expired:
        price = np.maximum(least_price, np.abs(y))
        primal_step = size / np.maximum(price @ magnitude, 1 / _FAR)
        dual_step = price / np.maximum(activity, 1e-100)
        primal, dual = _Iterate.at(x), _Iterate.at(y)
        for step in range(_STEPS):
            pull = 1 / (step + 2)
            _move_primal(columns, model.cost, model.upper, primal_step, pull, primal, dual.point)
            _move_dual(rows, lower, upper, dual_step, pull, dual, primal.reflected)
            if deadline.expired:
                break
        x, y = primal.projected, dual.projected
        if (bound := dual_bound(model, y)[0]) > best:
            best, duals = bound, y
        value, filled = model.objective(x), matrix @ x
        broken = np.abs(filled - np.clip(filled, lower, upper))
        near = abs(value - best) + price @ broken <= tolerance * abs(value)
        if near and np.all(broken <= allowance):
            return Outcome("optimal", x, duals=duals)
    return Outcome("stopped", x, duals=duals)


def _likely_prices(magnitude: Any, cost: Floats) -> Floats:
    """A row's is the least that a unit of it is worth to any of its columns.

    A column without a cost is worth the least that it takes from any row with a price.
    """
    row = np.repeat(np.arange(magnitude.shape[0]), np.diff(magnitude.indptr))
    column, value = magnitude.indices, np.maximum(magnitude.data, 1 / _FAR)
    worth, price = np.where(cost > 0, cost, np.inf), np.full(magnitude.shape[0], np.inf)
    for _ in range(2):
        np.minimum.at(price, row, worth[column] / value)
        taken = np.full(len(cost), np.inf)
        np.minimum.at(taken, column, price[row] * value)
        worth = np.where(worth < np.inf, worth, taken)
    return np.where(price < np.inf, price, 1.0)


class _Iterate(NamedTuple):
    anchor: Floats
    point: Floats
    projected: Floats
    reflected: Floats

    @classmethod
    def at(cls, anchor: Floats) -> "_Iterate":
        return cls(anchor, anchor.copy(), anchor.copy(), anchor.copy())


@njit(cache=True)
def _move_primal(
    columns: _Lines, cost: Floats, upper: Floats, step: Floats, pull: float, x: _Iterate, y: Floats
) -> None:
    """Go down the reduced costs, and stay within the bounds."""
    (start, across, value), (anchor, point, projected, reflected) = columns, x
    for j in range(len(cost)):
        reduced = cost[j]
        for entry in range(start[j], start[j + 1]):
            reduced -= value[entry] * y[across[entry]]
        projected[j] = min(max(point[j] - step[j] * reduced, 0.0), upper[j])
        reflected[j] = 2 * projected[j] - point[j]
        point[j] = (1 - pull) * reflected[j] + pull * anchor[j]


@njit(cache=True)
def _move_dual(
    rows: _Lines, lower: Floats, upper: Floats, step: Floats, pull: float, y: _Iterate, x: Floats
) -> None:
    """Raise the price of a row that is below its limits, and lower that of one above them."""
    (start, across, value), (anchor, point, projected, _) = rows, y
    for i in range(len(lower)):
        filled = 0.0
        for entry in range(start[i], start[i + 1]):
            filled += value[entry] * x[across[entry]]
        below, above = step[i] * (lower[i] - filled), step[i] * (upper[i] - filled)
        projected[i] = max(point[i] + below, 0.0) + min(point[i] + above, 0.0)
        point[i] = (1 - pull) * (2 * projected[i] - point[i]) + pull * anchor[i]
