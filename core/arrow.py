"""Between Arrow and NumPy without pandas.

``pa.array``, ``pa.scalar`` and ``to_numpy`` import pandas where it is installed, which takes longer
than a whole small solve. These functions go through buffers instead.
"""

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


def numbered(prefix: str, count: int) -> pa.Array:
    """The ids prefix1, prefix2, ..., up to `count`."""
    digits = from_numpy(np.arange(1, count + 1)).cast(pa.large_string())
    return compute.binary_replace_slice(digits, 0, 0, prefix)
