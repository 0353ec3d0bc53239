"""Objects as compressed bytes: the JVM takes longer to pass a byte on than we do to save it.

An array is stored by byte planes: the first byte of every entry, then the second, and so on. Most
planes of counts, rates and ascending numbers are nearly constant, which Zstandard finds quickly.
"""

import pickle
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark import cloudpickle

_ZSTD = pa.Codec("zstd")
_Planes = tuple[tuple[int, ...], dict[int, bytes]]
"""The number of entries and the bytes of one, and each plane that is not all zeros."""


def packed(content: object) -> bytes:
    arrays: list[pickle.PickleBuffer] = []
    rest = cloudpickle.dumps(content, 5, arrays.append)
    return pickle.dumps([_planes(buffer) for buffer in (pickle.PickleBuffer(rest), *arrays)], 5)


def unpacked(data: bytes | pa.Buffer) -> Any:
    rest, *arrays = (_entries(*planes) for planes in pickle.loads(data))
    return pickle.loads(rest.data, buffers=arrays)


def _planes(buffer: pickle.PickleBuffer) -> _Planes:
    entries = np.frombuffer(buffer.raw(), np.uint8).reshape(-1, memoryview(buffer).itemsize)
    planes = enumerate(map(np.ascontiguousarray, entries.T))
    return entries.shape, {at: _ZSTD.compress(it, asbytes=True) for at, it in planes if it.any()}


def _entries(shape: tuple[int, ...], planes: dict[int, bytes]) -> NDArray[np.uint8]:
    entries = np.zeros(shape, np.uint8)
    for at, plane in planes.items():
        entries[:, at] = np.frombuffer(_ZSTD.decompress(plane, len(entries)), np.uint8)
    return entries.ravel()
