"""Stable orders of large arrays."""

import numpy as np

from .arrays import Floats, Ints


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
