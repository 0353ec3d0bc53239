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


def any_in_rows(matrix: NDArray[np.generic]) -> Flags:
    return np.asarray(matrix.any(axis=1))


def ranks_within(sizes: NDArray[np.integer]) -> Ints:
    """0, 1, ..., size − 1 for each size in turn."""
    start = offsets(sizes)
    return np.arange(start[-1]) - np.repeat(start[:-1], sizes)
