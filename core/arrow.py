"""Between Arrow and NumPy without pandas.

``pa.array``, ``pa.scalar`` and ``to_numpy`` import pandas where it is installed, which takes longer
than a whole small solve. These functions go through buffers instead.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute
from numpy.typing import NDArray

compute: Any = pyarrow.compute  # its functions are made at import, out of a type checker's sight


def to_numpy(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """A numeric column without nulls, as an array that may be read-only."""
    if len(column) == 0:
        return np.empty(0, np.float64 if pa.types.is_floating(column.type) else np.int32)
    if isinstance(column, pa.ChunkedArray):
        column = pa.concat_arrays(column.chunks)
    return np.from_dlpack(column)


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """A numeric array as a column."""
    values = np.ascontiguousarray(values)
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])


def with_nulls(values: NDArray[np.float64]) -> pa.Array:
    """Numbers as a column, with null for NaN."""
    buffers = [np.packbits(~np.isnan(values), bitorder="little"), np.ascontiguousarray(values)]
    return pa.Array.from_buffers(pa.float64(), len(values), [*map(pa.py_buffer, buffers)])


def text_column(cells: Sequence[str]) -> pa.Array:
    """Python strings as a column."""
    encoded = [cell.encode() for cell in cells]
    offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int32, len(cells) + 1)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(cells), buffers)


def distinct_rows(rows: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each different row of a matrix first stands, and each row's number among those.

    Rows are compared by their bytes. Arrow's hashing is many times as fast as NumPy's sort.
    """
    rows = np.ascontiguousarray(rows)
    kind = pa.binary(rows.shape[1] * rows.itemsize)
    cells = pa.Array.from_buffers(kind, len(rows), [None, pa.py_buffer(rows.reshape(-1))])
    number = to_numpy(compute.dictionary_encode(cells).indices).astype(np.int64)
    return np.flatnonzero(np.diff(np.maximum.accumulate(number), prepend=-1)), number


def numbered(prefix: str, count: int) -> pa.Array:
    """The ids prefix1, prefix2, ..., up to `count`."""
    return ids_of(prefix, np.arange(count))


def ids_of(prefix: str, positions: NDArray[np.integer]) -> pa.Array:
    """The `numbered` ids at these positions, from 0."""
    digits = from_numpy(positions + 1).cast(pa.large_string())
    return compute.binary_replace_slice(digits, 0, 0, prefix)
