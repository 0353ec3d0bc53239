"""Dense numbers for text ids that arrive in batches.

Arrow's own hash tables last for one call, so they would need all the rows in memory at once.
"""

import numpy as np
import pyarrow as pa
from numba import njit
from numpy.typing import NDArray

from .arrays import Indices, Ints
from .kernels import prefetch

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]

_WORD = 8
_AHEAD = 16
_STEP = 1 << 20
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class IdIndex:
    """Numbers ids in order of first appearance.

    An open-addressed table has two words a slot: a key, and the id's number (from 1) beside its
    length. An id of up to eight bytes is its own key, so finding it touches memory only once.
    """

    def __init__(self) -> None:
        self._slots = np.zeros(2 * 16, np.uint64)
        self._ends, self._text = np.zeros(1, np.int64), np.empty(0, np.uint8)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, ids: pa.ChunkedArray) -> Indices:
        """The number of each row of a ``large_string`` column. A new id gets the next one."""
        return self._numbers(ids, adding=True)

    def find(self, ids: pa.ChunkedArray) -> Indices:
        """As `add`, with −1 for a new id."""
        return self._numbers(ids, adding=False)

    def ids(self) -> pa.Array:
        ends = self._ends[: self._count + 1]
        buffers = [None, pa.py_buffer(ends), pa.py_buffer(self._text[: ends[-1]])]
        return pa.Array.from_buffers(pa.large_string(), self._count, buffers)

    def _numbers(self, ids: pa.ChunkedArray, adding: bool) -> Indices:
        numbers, done = np.empty(len(ids), np.int32), 0
        for chunk in filter(len, ids.chunks):
            all_ends, text = _buffers(chunk)
            for first in range(0, len(chunk), _STEP):
                ends = all_ends[first : min(first + _STEP, len(chunk)) + 1]
                if adding:
                    self._reserve(len(ends) - 1, int(ends[-1] - ends[0]))
                known = (self._slots, self._ends, self._text, self._count)
                self._count = _look_up(*known, ends, text, adding, numbers[done:])
                done += len(ends) - 1
        return numbers

    def _reserve(self, ids: int, size: int) -> None:
        count = self._count + ids
        self._text = _at_least(self._text, int(self._ends[self._count]) + size)
        self._ends = _at_least(self._ends, count + 1)
        if 3 * count > len(self._slots):
            slots = np.zeros(1 << (3 * count).bit_length(), np.uint64)
            _move(self._slots, slots)
            self._slots = slots


def fingerprints(ids: pa.Array) -> Ints:
    """A number for each id of a ``large_string`` array. Two ids seldom have the same."""
    if len(ids) == 0:
        return np.empty(0, np.int64)
    ends, text = _buffers(ids)
    return _keys(ends[: len(ids) + 1], text)[: len(ids)].view(np.int64)


def _buffers(ids: pa.Array) -> tuple[Ints, Bytes]:
    _, offsets, content = ids.buffers()
    ends = np.frombuffer(memoryview(offsets).toreadonly(), np.int64)[ids.offset :]
    return ends, np.frombuffer(memoryview(content).toreadonly(), np.uint8)


def _at_least(array: NDArray, size: int) -> NDArray:
    if size <= len(array):
        return array
    larger = np.empty(max(size, 2 * len(array)), array.dtype)
    larger[: len(array)] = array
    return larger


@njit(cache=True, nogil=True)
def _look_up(
    slots: Words,
    known_ends: Ints,
    known_text: Bytes,
    count: int,
    ends: Ints,
    text: Bytes,
    adding: bool,
    numbers: Indices,
) -> int:
    """Fill in the `numbers` of the ids in `text`, and return the new count of known ids."""
    keys = _keys(ends, text)
    for row in range(len(ends) - 1):
        prefetch(slots, _home(keys[row + _AHEAD], len(slots)))
        first, size = ends[row], ends[row + 1] - ends[row]
        slot, number = _home(keys[row], len(slots)), -1
        while number < 0 and slots[slot + 1]:
            entry = np.int64(slots[slot + 1])
            if slots[slot] == keys[row] and entry >> 32 == size:
                number = (entry & 0xFFFFFFFF) - 1
                for i in range(size if size > _WORD else 0):
                    if known_text[known_ends[number] + i] != text[first + i]:
                        number = -1
                        break
            slot = (slot + 2) & (len(slots) - 1) if number < 0 else slot
        if number < 0 and adding:
            number, count = count, count + 1
            slots[slot], slots[slot + 1] = keys[row], size << 32 | count
            known_ends[count] = known_ends[number] + size
            for i in range(size):
                known_text[known_ends[number] + i] = text[first + i]
        numbers[row] = number
    return count


@njit(cache=True, nogil=True)
def _keys(ends: Ints, text: Bytes) -> Words:
    """The first eight bytes of each id, with any further ones hashed in."""
    keys = np.zeros(len(ends) + _AHEAD, np.uint64)
    for row in range(len(ends) - 1):
        first, last, key = np.uint64(ends[row]), np.uint64(ends[row + 1]), np.uint64(0)
        middle = min(last, first + np.uint64(_WORD))
        for i in range(first, middle):
            key = key << np.uint64(8) | text[i]
        for i in range(middle, last):
            key = (key ^ key >> np.uint64(29)) * _GOLDEN + text[i]
        keys[row] = key
    return keys


@njit(cache=True, inline="always")
def _home(key: np.uint64, words: int) -> int:
    bits = key * _GOLDEN
    bits = (bits ^ bits >> np.uint64(32)) * _GOLDEN
    return int(np.int64(bits >> np.uint64(24)) & (words - 2))


@njit(cache=True, nogil=True)
def _move(slots: Words, larger: Words) -> None:
    for old in range(0, len(slots), 2):
        if slots[old + 1]:
            slot = _home(slots[old], len(larger))
            while larger[slot + 1]:
                slot = (slot + 2) & (len(larger) - 1)
            larger[slot], larger[slot + 1] = slots[old], slots[old + 1]
