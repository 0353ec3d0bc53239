"""The rows of a source in the driver's memory: what `rows` is to Spark, without starting it."""

import json
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags, Floats
from ...core.arrow import compute, from_numpy, text_column, to_numpy
from ...core.errors import InputError
from ...core.table import Column, Table
from ...instances.parquet import read_parquet
from ...instances.text.files import find_encoding, lines
from ...instances.text.numbers import SAMPLE, AmbiguousNumberError, NumberFormat, find_number_format
from ...instances.text.reader import parse_numbers, shown_by
from ...instances.text.records import Record, records
from .source import Part, Source

_BATCH = 1 << 16
_AMOUNTS = ("rate", "size", "bytes")


class Faults:
    """How many of an input's rows are malformed, and what is wrong with the first."""

    def __init__(self) -> None:
        self.count, self.first = 0, ""

    def add(self, place: str, cause: str, count: int = 1) -> None:
        self.count += count
        self.first = self.first or f"{place}: {cause}"

    def require_none(self, total: int, skip: bool) -> None:
        """Raise at the first of them, unless they are to be skipped and leave something."""
        if self.count and self.count == total:
            raise InputError(f"{self.first}. No row of this input can be read")
        if self.count and not skip:
            share = f"{self.count:,} of {total:,}"
            raise InputError(f"{self.first}. --skip-malformed leaves out such rows ({share})")


class HeldRows:
    """A `table` with a text column for each role. A row is `sound` until it is refused."""

    def __init__(self, source: Source) -> None:
        self.source, self.faults = source, Faults()
        roles = list(source.columns)
        chunks = [[text_column([])] for _ in roles]
        places = [np.empty((0, 3), np.int64)]
        for number, part in enumerate(source.parts):
            rows = self._checked(part)
            while batch := list(islice(rows, _BATCH)):
                places.append(np.array([(number, row.line, not row.fault) for row in batch]))
                for at, column in enumerate(chunks):
                    column.append(text_column([row.fields[at] for row in batch]))
        self._part, self._line, sound = np.concatenate(places).T
        data = pa.Table.from_arrays([pa.chunked_array(column) for column in chunks], roles)
        self.table, self.sound = Table(data, str(source.path), self._locate), sound == 1

    def refuse(self, wrong: Flags, cause: Callable[[int], str]) -> None:
        rows = np.flatnonzero(wrong & self.sound)
        if len(rows):
            self.faults.add(self._locate(int(rows[0])), cause(int(rows[0])), len(rows))
            self.sound[rows] = False

    def require(self, *roles: str) -> None:
        """Refuse the rows in which any of these cells is empty."""
        for role in roles:
            self.refuse(self._matching(role, r"\A\z"), lambda _, role=role: f"{role} is empty")

    def amounts(self, role: str, decimal: str | None, absent: str = "") -> Floats:
        """Finite numbers, none negative. A cell that is empty, or fits `absent`, gives NaN."""
        cells = self.table.data.column(role)
        style = NumberFormat(decimal) if decimal else self._number_format(role)
        fits = self._matching(role, style.pattern)
        rows, values = np.flatnonzero(fits), np.full(len(cells), np.nan)
        fitting = Table(self.table.data.select([role]).take(from_numpy(rows)), self.table.source)
        values[rows] = to_numpy(parse_numbers(fitting, role, "", style.decimal))
        mark = f" with {style.decimal!r} as its decimal mark"
        unread = ~fits & ~self._matching(role, f"(?i)^({absent}|)$")
        endless = unread & self._matching(role, "(?i)^[+-]?(nan|inf|infinity)$")
        for wrong, cause in (
            (endless | np.isinf(values), "is not finite"),
            (unread & self._matching(role, "[.,]"), f"is not a number{mark}"),
            (unread, "is not a number"),
            (values < 0, "is negative"),
        ):
            self.refuse(wrong, lambda row, it=cause: f"{role} {cells[row].as_py()[:80]!r} {it}")
        return np.abs(values)

    def kept(self, skip_malformed: bool) -> Table:
        """The sound rows, which keep their places."""
        self.faults.require_none(len(self.table), skip_malformed)
        rows = np.flatnonzero(self.sound)
        data = self.table.data.take(from_numpy(rows))
        return Table(data, self.table.source, lambda at: self._locate(int(rows[at])))

    def _checked(self, part: Part) -> Iterator[Record]:
        read = {"text": _text_rows, "json": _json_rows, "parquet": _parquet_rows}[part.format]
        for row in read(part):
            if row.fault:
                self.faults.add(_place(part, row.line), row.fault)
            yield row._replace(fields=[""] * len(part.positions)) if row.fault else row

    def _locate(self, row: int) -> str:
        return _place(self.source.parts[self._part[row]], self._line[row])

    def _matching(self, role: str, pattern: str) -> Flags:
        found = compute.match_substring_regex(self.table.data.column(role), pattern)
        return to_numpy(found.cast(pa.uint8())) == 1

    def _number_format(self, role: str) -> NumberFormat:
        rows = np.flatnonzero(self.sound & self._matching(role, "[.,]"))[:SAMPLE]
        sample = self.table.data.column(role).take(from_numpy(rows)).to_pylist()
        beside = shown_by(self.table, [name for name in _AMOUNTS if name in self.source.columns])
        try:
            return find_number_format(sample, self.source.separator, beside)
        except AmbiguousNumberError as error:
            cause = f"{role} {error}. Pass --decimal . or --decimal ,"
            raise self.table.error(int(rows[sample.index(error.cell)]), cause) from None


def _place(part: Part, number: int) -> str:
    return f"{part.path}, {'row' if part.format == 'parquet' else 'line'} {number}"


def _text_rows(part: Part) -> Iterator[Record]:
    assert part.layout is not None
    positions = list(part.positions.values())
    for line, fields, fault in records(part.layout):
        yield Record(line, [] if fault else [fields[at] for at in positions], fault)


def _json_rows(part: Part) -> Iterator[Record]:
    keys = list(part.columns.values())
    for number, line in lines(part.path, find_encoding(part.path)):
        if not line.strip():
            continue
        try:
            row = json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
            values = [row.get(key) for key in keys]
            cells = ["" if value is None else str(value) for value in values]
            "".join(cells).encode()
        except (ValueError, RecursionError, AttributeError):
            yield Record(number, [], "is not one whole JSON object")
            continue
        nested = [key for key in keys if isinstance(row.get(key), list | dict)]
        yield Record(number, cells, f"{nested[0]} is a list or an object" if nested else None)


def _parquet_rows(part: Part) -> Iterator[Record]:
    table = read_parquet(part.path, [Column(name) for name in part.columns.values()])
    try:
        cells = [column.cast(pa.large_string()).to_pylist() for column in table.data.columns]
    except pa.ArrowException as error:
        raise InputError(f"{part.path}: a column cannot be read as text: {error}") from None
    for number, row in enumerate(zip(*cells, strict=True), 1):
        yield Record(number, [cell or "" for cell in row])
