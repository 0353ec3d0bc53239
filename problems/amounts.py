"""The range of amounts in which our sums and products neither overflow nor vanish."""

import numpy as np

from ..core.arrays import Floats
from ..core.table import Table
from .parameters import LARGEST_AMOUNT, SMALLEST_AMOUNT


def refuse_tiny(table: Table, what: str, values: Floats) -> None:
    for row in np.flatnonzero((values > 0) & (values < SMALLEST_AMOUNT))[:1].tolist():
        raise table.error(row, f"{what} {values[row]:g} is too small. Use 0, or another unit")


def refuse_huge(table: Table, what: str, values: Floats) -> None:
    for row in np.flatnonzero(values > LARGEST_AMOUNT)[:1].tolist():
        raise table.error(row, f"{what} is above {LARGEST_AMOUNT:g}. Use a larger unit")


def in_range(table: Table, name: str, optional: bool = False) -> Floats:
    """A column of amounts. An `optional` one has NaN for each cell that is empty."""
    values = table.optional_amounts(name) if optional else table.amounts(name)
    refuse_tiny(table, name, values)
    refuse_huge(table, name, values)
    return values
