"""Names for the array types that kernels take, and small array idioms."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Indices = NDArray[np.int32]
Flags = NDArray[np.bool_]


def offsets(sizes: NDArray[np.integer] | Flags) -> Ints:
    """Where each of consecutive groups of these sizes starts, and where the last one ends."""
    start = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=start[1:])
    return start


def totals(group: NDArray[np.integer], values: NDArray[np.generic], groups: int) -> Floats:
    """The sum of the values in each group."""
    return np.bincount(group, values, groups).astype(np.float64, copy=False)


def any_in_rows(matrix: NDArray[np.generic]) -> Flags:
    return np.asarray(matrix.any(axis=1))


def ranks_within(sizes: NDArray[np.integer]) -> Ints:
    """0, 1, ..., size − 1 for each size in turn."""
    start = offsets(sizes)
    return np.arange(start[-1]) - np.repeat(start[:-1], sizes)


def entries_of(start: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The positions of some CSR rows' entries, and the row of each."""
    sizes = start[rows + 1] - start[rows]
    return np.repeat(start[rows], sizes) + ranks_within(sizes), np.repeat(rows, sizes)


def descending_order(values: Floats | Ints) -> Ints:
    """The positions from the largest value to the smallest, equal ones in their own order.

    Where a value and its position fit one integer, sorting those is several times as fast as
    NumPy's stable argsort.
    """
    bits = len(values).bit_length()
    if len(values) == 0 or values.min() < 0 or values.max() >= 2 ** (62 - bits):
        return np.argsort(-values, kind="stable")
    whole = values.astype(np.int64)
    if not np.array_equal(whole, values):
        return np.argsort(-values, kind="stable")
    keys = (whole.max() - whole) << bits | np.arange(len(values))
    keys.sort()
    return keys & (2**bits - 1)


def first_of(flags: Flags) -> int | None:
    """The first position that is flagged, if any is."""
    return int(np.argmax(flags)) if flags.any() else None
