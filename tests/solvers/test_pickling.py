"""What a task packs is what the next one unpacks."""

import numpy as np
import pyarrow as pa
import pytest

from pubsubopt.solvers.spark.pickling import packed, unpacked

GRID = np.random.default_rng(0).normal(size=(7, 5))
ARRAYS = {
    "empty": np.empty(0),
    "no columns": np.empty((3, 0)),
    "scalar": np.array(2.5),
    "zeros": np.zeros(9, np.int64),
    "flags": GRID > 0,
    "negative": np.array([-1, 0, 2**31 - 1], np.int32),
    "special": np.array([-0.0, np.nan, np.inf, 5e-324]),
    "by rows": GRID,
    "by columns": GRID.T,
    "with gaps": GRID[::2, 1:3],
}


@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_an_array_keeps_every_bit(array):
    back = unpacked(packed(array))
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())
    assert back.flags.writeable
    assert back.flags.aligned


def test_arrow_data_and_closures_come_back():
    table = pa.table({"id": ["", None, "é", "s10"], "rate": [0.0, 1.5, None, 2.0]})
    parts = [table, table[1:3], table[:0], pa.nulls(3)]
    assert unpacked(packed(lambda: parts))() == parts


def test_ascending_topics_take_under_a_byte_each():
    topics = np.cumsum(np.random.default_rng(0).integers(1, 3, 100_000)).astype(np.int32)
    assert len(packed(topics)) < len(topics)
