"""A raw file or folder, looked at before Spark starts: each part's format and columns."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import pyarrow as pa
from pyarrow import parquet

from ...core.errors import InputError
from ...instances.paths import AnyPath, is_remote
from ...instances.text.files import HEAD_LINES, find_encoding, lines, open_bytes, parts
from ...instances.text.layout import Layout, find_layout
from .columns import Role, assign_roles

Format = Literal["text", "json", "parquet"]


@dataclass(frozen=True)
class Part:
    """One file, with the position of each role among its columns. Text has a `layout`."""

    path: AnyPath
    format: Format
    names: tuple[str, ...] | None
    positions: dict[str, int]
    layout: Layout | None = None
    encoding: str = "utf-8"

    @property
    def columns(self) -> dict[str, str]:
        """For each role, the name of its column, or the position from 1 where it has none."""
        return {
            role: self.names[at] if self.names else str(at + 1)
            for role, at in self.positions.items()
        }


@dataclass(frozen=True)
class Source:
    """The parts of one input, less the empty ones. All have the same roles."""

    path: AnyPath
    parts: tuple[Part, ...]

    @property
    def columns(self) -> dict[str, str]:
        return self.parts[0].columns

    @property
    def separator(self) -> str | None:
        layout = self.parts[0].layout
        return layout.separator if layout else None

    @property
    def symmetric(self) -> bool:
        return all(part.layout and part.layout.symmetric for part in self.parts)


def open_source(
    path: AnyPath, roles: Sequence[Role], header: bool | None = None, either_way: bool = False
) -> Source:
    """Find each part's format, by its content, and the columns that play the `roles`."""
    found = [part for file in parts(path) if (part := _open_part(file, roles, header, either_way))]
    if not found:
        raise InputError(f"{path}: is empty")
    first = found[0]
    for part in found:
        if part.positions.keys() != first.positions.keys() or bool(part.names) != bool(first.names):
            raise InputError(f"{part.path}: its columns differ from those of {first.path}")
    return Source(path, tuple(found))


def format_of(path: AnyPath) -> Format:
    with open_bytes(path) as stream:
        start = stream.read(256)
    if start.startswith(b"PAR1\x15") or path.suffix == ".parquet":
        return "parquet"
    # Without marks and zeros, the start of UTF-16 reads as ASCII.
    opening = start.translate(None, b"\0\xef\xbb\xbf\xfe\xff \t\r\n")
    return "json" if opening.startswith((b'{"', b"[{", b"[[")) else "text"


def _open_part(
    path: AnyPath, roles: Sequence[Role], header: bool | None, either_way: bool
) -> Part | None:
    def part(format: Format, names: Sequence[str]) -> Part:
        positions = assign_roles(path, names, len(names), roles, either_way)
        return Part(path, format, tuple(names), positions)

    format = format_of(path)
    if format == "parquet":
        schema = _parquet_schema(path)
        return _with_usable_types(part("parquet", schema.names), schema)
    encoding = find_encoding(path, whole=not is_remote(path))
    if format == "json":
        return replace(part("json", _json_keys(path, encoding)), encoding=encoding)
    named = [role.choice for role in roles if role.choice and not role.choice.isdecimal()]
    layout = find_layout(path, named, header, encoding)
    if not layout.width:
        return None
    positions = assign_roles(path, layout.names, layout.width, roles, either_way)
    return Part(path, "text", layout.names, positions, layout, encoding)


def _parquet_schema(path: AnyPath) -> pa.Schema:
    try:
        with open_bytes(path) as stream:
            return parquet.ParquetFile(stream).schema_arrow
    except pa.ArrowException as error:
        raise InputError(f"{path}: cannot be read as Parquet: {error}") from error


def _with_usable_types(part: Part, schema: pa.Schema) -> Part:
    for role, at in part.positions.items():
        column, is_id = schema.field(at), role not in ("rate", "time")
        if pa.types.is_nested(column.type) or (is_id and pa.types.is_floating(column.type)):
            raise InputError(
                f"{part.path}: column {column.name!r} holds {column.type}, which cannot be a {role}"
            )
    return part


def _json_keys(path: AnyPath, encoding: str) -> list[str]:
    """The keys of the first objects, in the order in which they appear."""
    keys: dict[str, None] = {}
    for number, line in islice(lines(path, encoding), HEAD_LINES):
        if not keys and line.strip()[:1] in ("[", "{") and line.strip()[-1] != "}":
            if line.strip() == "{" or line.strip()[0] == "[":
                raise InputError(
                    f"{path}, line {number}: is one JSON document, and ingest reads JSON Lines, "
                    "with an object on each line. jq -c '.[]' converts an array"
                )
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            continue  # Spark meets it again, and it is then reported or skipped.
        keys.update(dict.fromkeys(row if isinstance(row, dict) else ()))
    if not keys:
        raise InputError(f"{path}, line 1: is not a whole JSON object, and nor are the next lines")
    return list(keys)
