"""An input's rows in the driver's memory, whatever the format, with their places and faults."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags, Floats
from ...core.arrow import compute, from_numpy, to_numpy
from ...core.errors import InputError
from ...core.table import Table
from ...core.units import parse_size
from ..parquet import open_parquet
from ..paths import AnyPath
from .delimited import Batch, delimited_batches
from .dialect import Dialect
from .files import BYTES_PER_ROW, blocks, measure, opening, require_room
from .layout import Format, Layout, find_layout
from .numbers import decimal_mark, is_number, matching, parse_numbers, restated
from .objects import json_batches, json_layout

TOTAL_LABEL = "^(Totals?:?|Grand [Tt]otal|Sum|TOTALS?:?|GRAND TOTAL|SUM)$"
"""What a spreadsheet calls its row of totals."""


def format_of(file: AnyPath) -> Format:
    start = opening(file)
    if start.startswith(b"PAR1\x15") or file.suffix == ".parquet":
        return "parquet"
    if start.startswith((b"[{", b"[[")):
        return "json array"
    lines = start.startswith(b'{"') or file.suffix in (".json", ".jsonl", ".ndjson")
    return "json lines" if lines else "text"


def open_layout(file: AnyPath, wanted: Sequence[str], dialect: Dialect) -> Layout:
    """The layout of a file in which we look for the `wanted` columns. An empty one has width 0."""
    if (format := format_of(file)) == "parquet":
        with open_parquet(file) as opened:
            schema = opened.schema_arrow
        return Layout(file, format, len(schema), tuple(schema.names), types=tuple(schema.types))
    return find_layout(file, wanted, dialect) if format == "text" else json_layout(file, format)


@dataclass(frozen=True)
class Part:
    """One file, and the position among its columns of each that we read."""

    layout: Layout
    positions: dict[str, int]

    def __post_init__(self) -> None:
        for role, at in self.positions.items() if self.layout.types else ():
            kind, is_id = self.layout.types[at], role in ("subscriber", "topic", "filter", "a", "b")
            if pa.types.is_nested(kind) or (is_id and pa.types.is_floating(kind)):
                name = self.columns[role]
                raise InputError(f"{self.path}: {name!r} holds {kind}, which cannot be a {role}")

    @property
    def path(self) -> AnyPath:
        return self.layout.path

    @property
    def columns(self) -> dict[str, str]:
        """What the file calls each column, or its position from 1 where there is no header."""
        names = self.layout.names
        return {role: names[at] if names else str(at + 1) for role, at in self.positions.items()}

    def batches(self) -> Iterator[Batch]:
        if self.layout.format == "parquet":
            return self._parquet_batches()
        read = delimited_batches if self.layout.format == "text" else json_batches
        return read(self.layout, list(self.positions.values()))

    def _parquet_batches(self) -> Iterator[Batch]:
        names, row = list(self.columns.values()), 1
        with open_parquet(self.path) as opened:
            for batch in opened.iter_batches(columns=names):
                cells = [compute.fill_null(batch[name].cast(pa.string()), "") for name in names]
                yield Batch(cells, range(row, row + len(batch)), {})
                row += len(batch)


@dataclass(frozen=True)
class Source:
    """The parts of one input, less the empty ones. Without a `dialect` it has no flags."""

    path: AnyPath
    parts: Sequence[Part]
    dialect: Dialect | None

    def __post_init__(self) -> None:
        if not self.parts:
            raise InputError(f"{self.path}: is empty. Even a table without rows names its columns")
        for part in self.parts:
            named_alike = bool(part.layout.names) == bool(self.layout.names)
            if part.positions.keys() != self.columns.keys() or not named_alike:
                raise InputError(f"{part.path}: has other columns than {self.layout.path}")

    @property
    def layout(self) -> Layout:
        return self.parts[0].layout

    @property
    def columns(self) -> dict[str, str]:
        return self.parts[0].columns

    @property
    def summary(self) -> dict[str, Any]:
        """How the first part was read, under the keys of the report of ``ingest``."""
        layout = self.layout
        return {
            "path": str(self.path),
            "columns": self.columns,
            "separator": layout.separator or None,
            "header_line": layout.header,
            "lines_skipped": len(layout.preamble) - bool(layout.header),
        }


class Faults:
    """How many of an input's rows are malformed, and what is wrong with the first."""

    def __init__(self) -> None:
        self.count, self.first = 0, ""

    def add(self, place: str, cause: str, count: int = 1) -> None:
        self.count += count
        self.first = self.first or f"{place}: {cause}"

    def require_none(self, total: int, skip: bool | None) -> None:
        """Raise unless they are to be skipped and leave something. None: there is no such flag."""
        if not self.count or (skip and self.count < total):
            return
        share = f"({self.count:,} of {total:,})"
        advice = f". --skip-malformed leaves out such rows {share}"
        if 2 * self.count > total:
            advice = f". Most rows of this input cannot be read {share}"
        raise InputError(self.first + ("" if skip is None else advice))


class Rows:
    """A `table` with a text column for each role. A row is `sound` until it is refused.

    `count` includes the lines that could not be split, which are in `faults` and not in the table.
    The caller needs `room` bytes for each row, beside its text, and may bring the `batches`.
    """

    def __init__(
        self, source: Source, room: int = BYTES_PER_ROW, batches: Sequence[Batch] = ()
    ) -> None:
        require_room(source.path, sum(_needed(part.layout, room) for part in source.parts))
        self.source, self.faults = source, Faults()
        roles, places = list(source.columns), []
        chunks: list[list[pa.Array]] = [[] for _ in roles]
        for part in source.parts:
            for cells, lines, faults in batches or part.batches():
                places.append((part.layout, lines))
                for column, chunk in zip(chunks, cells, strict=True):
                    column.append(chunk)
                if first := min(faults, default=0):
                    self.faults.add(part.layout.place(first), faults[first], len(faults))
        starts = list(accumulate((len(lines) for _, lines in places), initial=0))

        def locate(row: int) -> str:
            layout, lines = places[at := bisect_right(starts, row) - 1]
            return layout.place(lines[row - starts[at]])

        data = pa.Table.from_arrays([pa.chunked_array(it, pa.string()) for it in chunks], roles)
        self.table, self.sound = Table(data, str(source.path), locate), np.ones(len(data), np.bool_)
        self.count = len(data) + self.faults.count

    def refuse(self, wrong: Flags, cause: Callable[[int], str]) -> None:
        rows = np.flatnonzero(wrong & self.sound)
        if len(rows):
            self.faults.add(self.table.where(int(rows[0])), cause(int(rows[0])), len(rows))
            self.sound[rows] = False

    def require(self, *roles: str) -> None:
        """Refuse the rows in which any of these cells is empty."""
        for role in roles:
            empty = to_numpy(compute.binary_length(self.table.data.column(role))) == 0
            self.refuse(empty, lambda _, role=role: f"{role} is empty")

    def mark(self, role: str, beside: Sequence[str]) -> str:
        """A column's decimal mark. JSON and Parquet have only the point."""
        separator, dialect = self.source.layout.separator, self.source.dialect
        given = dialect and dialect.decimal if separator else "."
        return given or decimal_mark(self.table, role, beside, separator, flag=bool(dialect))

    def numbers(self, role: str, beside: Sequence[str], absent: str = "") -> Floats:
        """A column as numbers, with NaN for a cell that is empty, refused, or fits `absent`."""
        cells, mark = self.table.data.column(role), self.mark(role, beside)
        values = parse_numbers(cells, mark)
        if not np.isfinite(values).all():
            self.refuse(
                np.isinf(values) & matching(cells, r"\d"), self.about(role, "is not finite")
            )
            unread = np.flatnonzero(np.isnan(values) & matching(cells, r"^[^#]*\d"))
            for row, cell in zip(unread, cells.take(from_numpy(unread)).to_pylist(), strict=True):
                values[row] = self._with_unit(role, int(row), cell, mark)
            values[np.isinf(values)] = np.nan
            wrong = np.isnan(values) & ~matching(cells, f"(?i)^({absent}|)$")
            self.refuse(wrong, self.about(role, "is not a number"))
        return values

    def about(self, role: str, cause: str) -> Callable[[int], str]:
        return lambda row: f"{role} {self.table.data.column(role)[row].as_py()[:80]!r} {cause}"

    def refuse_total(self, values: Floats) -> None:
        """Refuse the row that a spreadsheet adds: named as a total, with the sum of the others.

        Quotes around the name say that it is an id, unless the header has them too.
        """
        ids, layout = self.table.data.column(0), self.source.layout
        for row in np.flatnonzero(matching(ids, TOTAL_LABEL))[-1:].tolist():
            with np.errstate(over="ignore", invalid="ignore"):
                others = np.nansum(np.delete(values, row))
            if len(values) < 3 or not others or not np.isclose(values[row], others, 1e-3, 0):
                return
            name, advice = ids[row].as_py(), "give it another name"
            if layout.header and '"' not in layout.preamble[layout.header - 1]:
                texts = (text for part in self.source.parts for _, text in blocks(part.path))
                if any(f'"{name}"' in text for text in texts):
                    return
                advice += f', or in a CSV file write "{name}" in quotes'
            cause = f"{name!r} holds the sum of the other rows. Delete the row if it is their total"
            self.refuse(np.arange(len(ids)) == row, lambda _, it=f"{cause}. If not, {advice}": it)

    def kept(self, skip_malformed: bool | None) -> Table:
        """The sound rows, which keep their places."""
        self.faults.require_none(self.count, skip_malformed)
        if self.sound.all():
            return self.table
        rows = np.flatnonzero(self.sound)
        data = self.table.data.take(from_numpy(rows))
        return Table(data, self.table.source, lambda at: self.table.where(int(rows[at])))

    def _with_unit(self, role: str, row: int, cell: str, mark: str) -> float:
        """A cell with digits is plainly data, so it is never skipped. ``#DIV/0!`` is not."""
        if is_number(cell):
            cause = f"with {mark!r} as its decimal mark. Write all numbers with the same mark"
        elif role in ("size", "bytes"):
            with suppress(ValueError):
                return float(parse_size(restated(cell, mark)))
            cause = "of bytes. Write it as 100, 12 kB or 4 KiB"
        else:
            cause = "on its own. Export the values without units (in Grafana: without formatting)"
        raise self.table.error(row, f"{role} {cell[:80]!r} is not a number {cause}")


def _needed(layout: Layout, room: int) -> float:
    if layout.format == "parquet":
        with open_parquet(layout.path) as opened:
            return room * opened.metadata.num_rows
    lines, size = measure(layout.path)
    return size + room * lines
