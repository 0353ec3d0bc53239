"""Points and rectangles as the numbered columns of a table, and back.

A rectangle is its *faces*: (−lo0, −lo1, ..., hi0, hi1, ...). One contains another where none of its
faces is smaller, the box around several is their largest faces, and the empty one is all −∞.
"""

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats
from ...core.arrow import from_numpy
from ...core.errors import InputError
from ...core.table import Column, Table
from ..parameters import MOST_DIMENSIONS

RECTANGLE = (Column("lo", "number", numbered=True), Column("hi", "number", numbered=True))

_LARGEST_COORDINATE = 1e100
_LARGEST_VOLUME = 1e250


def coordinates(table: Table, stem: str) -> Floats:
    points = table.vectors(stem)
    if not 1 <= points.shape[1] <= MOST_DIMENSIONS:
        raise InputError(
            f"{table.source}: needs the columns {stem}0, {stem}1, ... for 1 to {MOST_DIMENSIONS} "
            f"dimensions, and has {points.shape[1]}"
        )
    for row, axis in np.argwhere(np.abs(points) > _LARGEST_COORDINATE)[:1].tolist():
        raise table.error(row, f"{stem}{axis} {points[row, axis]:g} is too large")
    return points


def rectangles(table: Table) -> Floats:
    low, high = coordinates(table, "lo"), coordinates(table, "hi")
    if low.shape != high.shape:
        raise InputError(f"{table.source}: has {low.shape[1]} lo columns and {high.shape[1]} hi")
    for row, axis in np.argwhere(low > high)[:1].tolist():
        raise table.error(row, f"lo{axis} {low[row, axis]:g} is above hi{axis} {high[row, axis]:g}")
    if len(low):
        span = np.maximum(high.max(axis=0) - low.min(axis=0), 1)
        if np.log(span).sum() > np.log(_LARGEST_VOLUME):
            raise InputError(f"{table.source}: the volumes overflow. Use larger units")
    return np.hstack([0.0 - low, high])


def rectangle_columns(faces: Floats) -> dict[str, pa.Array]:
    low, high = np.hsplit(faces, 2)
    return numbered_columns(lo=0.0 - low, hi=high)


def numbered_columns(**vectors: Floats) -> dict[str, pa.Array]:
    """Axis by axis, so that lo0 and hi0 come before lo1."""
    axes = range(next(iter(vectors.values())).shape[1])
    return {
        f"{stem}{axis}": from_numpy(values[:, axis])
        for axis in axes
        for stem, values in vectors.items()
    }


def optional_column(name: str, values: Floats) -> dict[str, pa.Array]:
    """NaN becomes an empty cell, and a column of nothing else is left out."""
    missing = np.isnan(values)
    return {} if missing.all() else {name: pa.array(values, mask=missing)}
