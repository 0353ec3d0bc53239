"""Between the user's ids and dense numbers."""

import numpy as np
import pyarrow as pa

from ..core.arrays import Indices
from ..core.arrow import compute, from_numpy, to_numpy
from ..core.table import Table


def number_ids(ids: pa.ChunkedArray) -> tuple[pa.Array, Indices]:
    """The distinct ids in order of first appearance, and each row's number among them."""
    if len(ids) == 0:
        return pa.nulls(0, pa.large_string()), np.empty(0, np.int32)
    chunks = compute.dictionary_encode(ids).chunks
    numbers = np.concatenate([to_numpy(chunk.indices) for chunk in chunks])
    return chunks[-1].dictionary, numbers


def unique_ids(table: Table, column: str) -> pa.Array:
    """A column of ids, none of which may come twice."""
    ids, numbers = number_ids(table.ids(column))
    if len(ids) < len(numbers):
        row = int(np.argmax(numbers != np.arange(len(numbers))))
        first = int(numbers[row])
        raise table.error(
            row, f"{column} {ids[first].as_py()!r} is already listed at {table.where(first)}"
        )
    return ids


def positions(ids: pa.ChunkedArray, known: pa.Array) -> Indices:
    """Each id's position among the known ones, or −1."""
    if len(ids) == 0:
        return np.empty(0, np.int32)
    missing = from_numpy(np.array([-1], np.int32))[0]
    return to_numpy(compute.coalesce(compute.index_in(ids, value_set=known), missing))
