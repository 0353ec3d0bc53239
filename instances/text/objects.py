"""JSON objects as rows: one on each line, or all in an array. A nested key is ``outer.inner``."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from ...core.arrow import text_column
from ...core.errors import InputError
from ..paths import AnyPath
from .delimited import Batch
from .files import numbered_lines, opening, whole_text
from .layout import HEAD_LINES, Format, Layout

JSON_GROWTH = 30
"""The memory that a parsed document may take, for each byte of its text."""

_BATCH, _DEEPEST = 1 << 16, 8
_AS_WRITTEN = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def json_layout(path: AnyPath, format: Format) -> Layout:
    """The columns are the keys of the first objects, in the order in which they appear."""
    first = islice(_objects(Layout(path, format)), HEAD_LINES)
    keys = tuple(dict.fromkeys(key for _, row in first for key in _keys(row, ())))
    if not keys and opening(path):
        raise InputError(f"{path}: holds neither a JSON object on each line, nor an array of them")
    return Layout(path, format, len(keys), tuple(map(".".join, keys)), keys=keys)


def json_batches(layout: Layout, positions: Sequence[int]) -> Iterator[Batch]:
    objects = _objects(layout)
    while some := list(islice(objects, _BATCH)):
        rows, faults = {}, {}
        for number, row in some:
            try:
                rows[number] = [_cell(row, layout.keys[at]) for at in positions]
            except ValueError as error:
                faults[number] = str(error)
        cells = [text_column([row[at] for row in rows.values()]) for at in range(len(positions))]
        yield Batch(cells, np.fromiter(rows, np.int64), faults)


def _objects(layout: Layout) -> Iterator[tuple[int, Any]]:
    """Each value with its number. A line that is not JSON gives None."""
    if layout.format == "json array":
        try:
            yield from enumerate(_AS_WRITTEN.decode(whole_text(layout.path, JSON_GROWTH)), 1)
        except (ValueError, RecursionError) as error:
            cause = error if isinstance(error, InputError) else f"{layout.path}: not JSON: {error}"
            raise InputError(cause) from None
        return
    for number, line in numbered_lines(layout.path):
        try:
            yield number, _AS_WRITTEN.decode(line)
        except (ValueError, RecursionError):
            yield number, None


def _keys(value: Any, outer: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict) and len(outer) < _DEEPEST:
        for key, inner in value.items():
            yield from _keys(inner, (*outer, key))
    elif outer:
        yield outer


def _cell(value: Any, keys: tuple[str, ...]) -> str:
    if not isinstance(value, dict):
        raise ValueError("is not one whole JSON object")
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, list | dict):
        raise ValueError(f"{'.'.join(keys)} is a list or an object")
    # Half a surrogate pair is valid JSON but no text, and fails to encode.
    return str(value).lower() if isinstance(value, bool) else (value or "").encode().decode()
