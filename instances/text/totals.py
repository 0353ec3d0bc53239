"""The row of totals that a spreadsheet adds, which would pass for one more topic or machine."""

import math

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats
from ...core.arrow import compute, text_column, to_numpy

TOTAL = "is the total of the other rows, and no row itself"

_LABELS = ("Total", "Totals", "Total:", "Grand Total", "Grand total", "Sum")
_ROUNDING = 1e-3


def find_total(ids: pa.ChunkedArray, values: Floats) -> int | None:
    """The row that is labelled as a total and holds the sum of two or more other rows."""
    labels = text_column([*_LABELS, *map(str.upper, _LABELS)]).cast(ids.type)
    labelled = np.flatnonzero(to_numpy(compute.is_in(ids, value_set=labels).cast(pa.uint8())))
    if len(values) > 2:
        for row in labelled[-1:].tolist():
            with np.errstate(over="ignore", invalid="ignore"):
                others = np.nansum(np.delete(values, row))
            if others and math.isclose(values[row], others, rel_tol=_ROUNDING):
                return row
    return None
