"""The range of amounts in which our sums and products neither overflow nor vanish."""

from ..core.arrays import Floats, first_of
from ..core.table import Table
from .parameters import LARGEST_AMOUNT, SMALLEST_AMOUNT


def refuse_tiny(table: Table, what: str, values: Floats) -> None:
    if (row := first_of((values > 0) & (values < SMALLEST_AMOUNT))) is not None:
        raise table.error(row, f"{what} {values[row]:g} is too small. Use 0, or another unit")


def refuse_huge(table: Table, what: str, values: Floats) -> None:
    if (row := first_of(values > LARGEST_AMOUNT)) is not None:
        raise table.error(row, f"{what} is above {LARGEST_AMOUNT:g}. Use a larger unit")


def in_range(table: Table, name: str, optional: bool = False) -> Floats:
    """A column of amounts. An `optional` one has NaN for each cell that is empty."""
    values = table.optional_amounts(name) if optional else table.amounts(name)
    refuse_tiny(table, name, values)
    refuse_huge(table, name, values)
    return values
