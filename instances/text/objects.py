"""JSON: the documents of a server's API, and objects as rows, whose keys are ``outer.inner``."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

from ...core.errors import InputError
from ..paths import AnyPath
from .delimited import Batch
from .files import numbered_lines, opening, parts, whole_text
from .layout import HEAD_LINES, Layout

_GROWTH = 30
"""The memory that a parsed document may take, for each byte of its text."""

_BATCH, _DEEPEST, _FILLED = 1 << 16, 8, re.compile(r"\S")
_KINDS = {str: "text", int: "a whole number", list: "a list", dict: "an object"}
_AS_WRITTEN = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


class Node(NamedTuple):
    """A `value` of a document, and the `trail` to it, such as ``.connections[3]``."""

    value: Any
    file: AnyPath
    trail: str = ""

    @property
    def place(self) -> str:
        return f"{self.file}, at {self.trail}" if self.trail else str(self.file)

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def has(self, key: str) -> bool:
        return isinstance(self.value, dict) and self.value.get(key) is not None

    def text(self, key: str, default: str | None = None) -> str:
        found = self._field(key, str, default)
        if re.search("[\ud800-\udfff]", found):
            raise self.error(f"{key} is not valid Unicode")
        return found

    def whole(self, key: str, default: int | None = None) -> int:
        return self._field(key, int, default)

    def object(self, key: str) -> "Node":
        return Node(self._field(key, dict, None), self.file, f"{self.trail}.{key}")

    def items(self, key: str | None = None) -> list["Node"]:
        """The entries of the list under `key`, or of this node, which must then be a list."""
        values = self._field(key, list, None) if key else self.value
        trail = f"{self.trail}.{key}" if key else self.trail or "."
        return [Node(value, self.file, f"{trail}[{at}]") for at, value in enumerate(values)]

    def _field(self, key: str, kind: type, default: Any) -> Any:
        found = self.value[key] if self.has(key) else default
        if found is None:
            raise self.error(f"has no {key}")
        if type(found) is not kind:
            raise self.error(f"{key} is not {_KINDS[kind]}")
        return found


def read_documents(path: AnyPath, advice: str) -> list[Node]:
    """Those of a file or folder, less any CSV beside them. The `advice` says how to fetch them."""
    decoder, hint = json.JSONDecoder(), f". {advice}"
    files = [file for file in parts(path) if file.suffix != ".csv"] or parts(path)
    found = [Node(it, file) for file in files for it in _documents(file, decoder, hint)]
    if not found:
        raise InputError(f"{path}: is empty{hint}")
    return found


def _documents(file: AnyPath, decoder: json.JSONDecoder, hint: str = "") -> Iterator[Any]:
    """The values of a file, which may hold several, one after the other."""
    text, end = whole_text(file, _GROWTH), 0
    try:
        while start := _FILLED.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            yield value
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: is not JSON, or is cut short ({error}){hint}") from None


def with_keys(layout: Layout) -> Layout:
    """The columns are the keys of an array's objects, or of the first lines', in their order."""
    first = islice(_objects(layout), HEAD_LINES if layout.format == "json lines" else None)
    keys = tuple(dict.fromkeys(key for _, row in first for key in _keys(row, ())))
    if not keys and opening(layout.path):
        raise InputError(f"{layout.path}: needs a JSON object on each line, or an array of objects")
    return replace(layout, width=len(keys), names=tuple(map(".".join, keys)), keys=keys)


def json_batches(layout: Layout) -> Iterator[Batch]:
    objects = _objects(layout)
    while some := list(islice(objects, _BATCH)):
        rows, faults = {}, {}
        for number, row in some:
            try:
                rows[number] = [_cell(row, layout.keys[at]) for _, at in layout.roles]
            except ValueError as error:
                faults[number] = str(error)
        yield Batch.of(rows, len(layout.roles), faults)


def _objects(layout: Layout) -> Iterator[tuple[int, Any]]:
    """Each value with its number. A line that is not JSON gives None."""
    if layout.format == "json array":
        found = _documents(layout.path, _AS_WRITTEN)
        arrays = (value if isinstance(value, list) else [value] for value in found)
        yield from enumerate(chain.from_iterable(arrays), 1)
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
