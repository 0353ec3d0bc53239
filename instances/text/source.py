"""An input before its rows are read: its files, and which column plays which role in each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from ...core.arrow import compute
from ...core.errors import InputError
from ..parquet import count_parquet, open_parquet
from ..paths import AnyPath
from .delimited import Batch, delimited_batches
from .dialect import Dialect
from .files import measure, opening, parts
from .layout import Layout, find_layout
from .names import count_known, find_column, is_kafka_listing, missing_column
from .objects import json_batches, with_keys


class Role(NamedTuple):
    """A column that we need, the flag that picks it, and the user's `choice` there, if any.

    `position`, from 0, is where a file without a header has it.
    """

    name: str
    flag: str = ""
    choice: str | None = None
    position: int | None = None
    optional: bool = False

    @property
    def advice(self) -> str:
        return self.flag and f". Pass {self.flag} with a name, or a position from 1"


class Source:
    """The `parts` of one input, less the empty ones. Without a `dialect` it has no flags.

    `columns` has what the first part calls each role, or its position from 1 without a header.
    The `summary` says how that part was read, under the keys of the report of ``ingest``.
    """

    def __init__(self, path: AnyPath, parts: Sequence[Layout], dialect: Dialect | None) -> None:
        if not parts:
            raise InputError(f"{path}: is empty. Even a table without rows names its columns")
        self.path, self.parts, self.layout, self.dialect = path, parts, parts[0], dialect
        names = self.layout.names
        self.columns = {role: names[at] if names else str(at + 1) for role, at in parts[0].roles}
        for part in parts:
            if dict(part.roles).keys() != self.columns.keys() or bool(part.names) != bool(names):
                raise InputError(f"{part.path}: has other columns than {self.layout.path}")
            if part.format == "parquet":
                _require_types(part)
        self.summary: dict[str, Any] = {
            "path": str(path),
            "columns": self.columns,
            "separator": self.layout.separator or None,
            "header_line": self.layout.header,
            "lines_skipped": len(self.layout.preamble) - bool(self.layout.header),
        }


def open_source(
    path: AnyPath, roles: Sequence[Role], dialect: Dialect, either_way: bool = False
) -> Source:
    """Find the columns of each part. With `either_way`, the order of two does not matter."""
    roles = [role for role in roles if not (role.optional and role.choice == "none")]
    wanted = [role.choice or role.name for role in roles if role.choice or not role.optional]
    wanted = [name for name in wanted if not name.isdecimal()]
    layouts = [typed_layout(file) or find_layout(file, wanted, dialect) for file in parts(path)]
    return Source(path, [with_roles(it, roles, either_way) for it in layouts if it.width], dialect)


def typed_layout(file: AnyPath) -> Layout | None:
    """The layout of Parquet or JSON, which name their own columns. None for text."""
    if _is_parquet(file):
        with open_parquet(file) as opened:
            return Layout(file, "parquet", len(names := opened.schema_arrow.names), tuple(names))
    if (start := opening(file)).startswith((b"[{", b"[[")):
        return with_keys(Layout(file, "json array"))
    lines = start.startswith(b'{"') or file.suffix in (".json", ".jsonl", ".ndjson")
    return with_keys(Layout(file, "json lines")) if lines else None


def with_roles(layout: Layout, roles: Sequence[Role], either_way: bool) -> Layout:
    """An optional role that the user has not chosen takes only a column that is left over."""
    path, names, found = layout.path, layout.names or (), {}
    for role in sorted(roles, key=lambda role: role.optional and not role.choice):
        if (at := _find(layout, role, roles)) is not None and at not in found.values():
            found[role.name] = at
        elif at is not None and (role.choice or not role.optional):
            raise InputError(f"{path}: column {at + 1} has two roles{role.advice}")
    missing = [role for role in roles if role.name not in found and not role.optional]
    free = [at for at in range(layout.width) if at not in found.values()]
    free = [at for at in free if not count_known(names[at : at + 1])]
    by_elimination = len(missing) == len(free) and (layout.width == 1 or either_way)
    for role in missing:
        if not by_elimination and (names or role.position not in free):
            cause = missing_column(names, role.name, [names[at] for at in free if names])
            raise InputError(f"{path}: {cause}{role.advice}")
        found[role.name] = free.pop(0) if by_elimination else role.position
    return replace(
        layout, roles=tuple((it.name, found[it.name]) for it in roles if it.name in found)
    )


def _find(layout: Layout, role: Role, roles: Sequence[Role]) -> int | None:
    path, names, choice = layout.path, layout.names or (), role.choice
    if choice is None and role.name == "subscriber" and is_kafka_listing(names):
        choice = "group"  # Kafka delivers a copy to each group, and not to each of its consumers.
    if choice and choice.isdecimal() and 1 <= int(choice) <= layout.width:
        return int(choice) - 1
    if choice and names.count(choice) == 1:
        return names.index(choice)
    beside = [other.name for other in roles if not other.choice]
    if (
        at := find_column(path, names, choice or role.name, role.advice, beside)
    ) is None and choice:
        raise InputError(f"{path}: {missing_column(names, choice, names)}{role.advice}")
    return at


def batches(part: Layout) -> Iterator[Batch]:
    """The cells of a file's roles, as text."""
    if part.format != "parquet":
        yield from delimited_batches(part) if part.format == "text" else json_batches(part)
        return
    with open_parquet(part.path) as opened:
        names, row = [opened.schema_arrow.names[at] for _, at in part.roles], 1
        for batch in opened.iter_batches(columns=names):
            cells = [compute.fill_null(batch[name].cast(pa.string()), "") for name in names]
            yield Batch(cells, range(row, row + len(batch)), {})
            row += len(batch)


def table_size(files: Sequence[AnyPath]) -> tuple[float, float]:
    """The rows of a table's parts, and the bytes of those that are text, which is held whole."""
    sizes = [(count_parquet(it, ()), 0) if _is_parquet(it) else measure(it) for it in files]
    return sum(rows for rows, _ in sizes), sum(size for _, size in sizes)


def _is_parquet(file: AnyPath) -> bool:
    return file.suffix == ".parquet" or opening(file).startswith(b"PAR1\x15")


def _require_types(part: Layout) -> None:
    with open_parquet(part.path) as opened:
        for role, at in part.roles:
            name, kind = opened.schema_arrow.names[at], opened.schema_arrow.types[at]
            is_id = role in (
                "subscriber",
                "topic",
                "filter",
                "publisher",
                "group",
                "machine",
                "a",
                "b",
            )
            if pa.types.is_nested(kind) or (is_id and pa.types.is_floating(kind)):
                raise InputError(f"{part.path}: {name!r} holds {kind}, which cannot be a {role}")
