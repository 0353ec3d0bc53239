"""Bring a model's numbers into the range that a solver handles, without losing any solution.

Scaling is by powers of two, which is exact. What must be rounded is rounded outward: since no
column is negative, smaller coefficients loosen a ≤ row and lower the objective. The result is a
relaxation, so its bound holds for the model, and its solutions go to the checker like any other.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ...core.model import Model
from ...core.numbers import common_unit

_FLOAT_TOP = 2.0**20
"""The largest coefficient given to a solver that works in floating point."""
_FLOAT_GRID = 2.0**-6
"""Smaller coefficients than this would drown in such a solver's tolerances."""
_INTEGER_TOP = 2.0**52
"""The largest worst-case sum of a row given to a solver that works in integers."""
_COARSE_TOP = 2.0**12
"""CBC cuts off solutions of rows whose coefficients nearly tie, from about 30,000 up."""
_STEPS = 2.0**26
_FINE = 2.0**17
"""Beside a coefficient this large, a difference of 1 comes near a solver's tolerance of 1e-6."""
_DELICATE_MARGIN = 3e-7
"""With the gap that a solver is allowed, this stays below the 1e-6 that counts as optimal."""


@dataclass(frozen=True)
class Conditioned:
    """`model` minimises the original objective times `scale`, or something no greater."""

    model: Model
    scale: float
    exact: bool
    delicate: bool

    def original_bound(self, bound: float) -> float:
        """A solver's bound, less a margin for its tolerances, in the original model's terms."""
        varying = bound - self.model.offset
        varying -= 1e-6 + (1e-15 if self.exact else 1e-10) * (abs(bound) + abs(varying))
        varying -= self.delicate * _DELICATE_MARGIN * abs(varying)
        if np.all(self.model.integer & (self.model.cost == np.floor(self.model.cost))):
            varying = math.ceil(varying)
        return (varying + self.model.offset) / self.scale


def condition(model: Model, integers_only: bool) -> Conditioned:
    """An LP is only turned into a minimisation, so that its duals keep their meaning."""
    sign = -1.0 if model.maximize else 1.0
    cost, scale = sign * model.cost, 1.0
    if model.integer.any():
        cost, scale = _objective(cost, model, integers_only)
        model = _rows(model, integers_only)
    scale *= sign
    ready = replace(model, cost=cost, offset=model.offset * scale, maximize=False)
    ready = replace(ready, blocks=(), row_blocks=())  # a solver has no use for names
    return Conditioned(ready, scale, integers_only, is_delicate(ready))


def in_steps(model: Model) -> tuple[Model, Floats]:
    """A relaxation without continuous columns, and the step in which each column now counts.

    Rounding a solution down to the steps moves each row and the objective by a known amount at
    most, and the limits and the offset give way by that.
    """
    step = np.where(model.integer, 1.0, np.maximum(model.upper, 1e-100) / _STEPS)
    value, cost, row = model.value * step[model.index], model.cost * step, model.row_of_entries()
    moving = value * ~model.integer[model.index]
    falls, rises = (np.bincount(row, np.maximum(way * moving, 0), model.rows) for way in (1, -1))
    sign = 1.0 if model.maximize else -1.0
    stepped = replace(
        model,
        cost=cost,
        upper=np.where(model.integer, model.upper, _STEPS),
        integer=np.ones(model.columns, np.bool_),
        value=value,
        row_lower=model.row_lower - falls,
        row_upper=model.row_upper + rises,
        offset=model.offset + sign * float(np.maximum(sign * cost[~model.integer], 0).sum()),
    )
    return stepped, step


def coarsened(model: Model) -> Model:
    """A relaxation of a conditioned integer model whose rows have only small whole coefficients."""
    row, size = model.row_of_entries(), np.ones(model.rows)
    np.maximum.at(size, row, np.abs(model.value))
    if size.max(initial=0) <= _COARSE_TOP:
        return model
    scale = np.minimum(_power_below(_COARSE_TOP / size), 1)
    is_upper = np.isfinite(model.row_upper)
    side = np.where(is_upper, 1.0, -1.0)[row]
    value = side * np.floor(side * model.value * scale[row])
    lower = np.where(is_upper & (scale < 1), -np.inf, model.row_lower * scale)
    return replace(model, value=value, row_lower=lower, row_upper=model.row_upper * scale)


def is_delicate(model: Model) -> bool:
    """Whether, in a conditioned integer model, a continuous column shares a row with fine numbers.

    Values that a solver takes for equal can then differ in that row by more than it tolerates.
    """
    if model.integer.all() or not model.integer.any():
        return False
    row = model.row_of_entries()
    mixed = np.bincount(row, ~model.integer[model.index], model.rows) > 0
    return bool(np.any(np.abs(model.value[mixed[row]]) > _FINE))


def _objective(cost: Floats, model: Model, integers_only: bool) -> tuple[Floats, float]:
    """In whole steps where it has any. Otherwise large, so that absolute tolerances are slight."""
    upper = model.upper

    def size(costs: Floats) -> float:
        reach = np.abs(costs) @ np.maximum(upper, 1) if integers_only else np.abs(costs).max()
        return float(reach)

    unit = None if cost[~model.integer].any() else common_unit(cost)
    if unit is not None and size(cost) / unit <= (_INTEGER_TOP if integers_only else 2.0**30):
        return np.rint(cost / unit), 1 / unit
    scale = float(_power_below((_INTEGER_TOP if integers_only else _FLOAT_TOP) / size(cost)))
    return _round_down(cost * scale, integers_only), scale


def _rows(model: Model, integers_only: bool) -> Model:
    row, magnitude = model.row_of_entries(), np.abs(model.value)
    if integers_only:
        top = _INTEGER_TOP
        size = np.bincount(row, magnitude * np.maximum(model.upper, 1)[model.index], model.rows)
    else:
        top, size = _FLOAT_TOP, np.zeros(model.rows)
        np.maximum.at(size, row, magnitude)
    awkward = (size > top) | (np.bincount(row, magnitude != np.floor(magnitude), model.rows) > 0)
    if not awkward.any():
        return model
    if np.any(awkward & np.isfinite(model.row_lower) & np.isfinite(model.row_upper)):
        raise ValueError("a row with two limits must have small whole coefficients")
    scale = np.ones(model.rows)
    scale[awkward] = _power_below(top / size[awkward])
    side = np.where(np.isfinite(model.row_upper), 1.0, -1.0)[row]
    value = side * _round_down(side * model.value * scale[row], integers_only)
    lower, upper = model.row_lower * scale, model.row_upper * scale
    return replace(model, value=value, row_lower=lower, row_upper=upper)


def _round_down(values: Floats, integers_only: bool) -> Floats:
    if integers_only:
        return np.floor(values)
    return np.where(np.abs(values) < _FLOAT_GRID, np.where(values < 0, -_FLOAT_GRID, 0.0), values)


def _power_below(values: Floats | float) -> Floats:
    return np.exp2(np.floor(np.log2(values)))
