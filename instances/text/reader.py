"""A text file with a header, as Arrow columns."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ...core.arrow import compute, from_numpy, text_column, to_numpy
from ...core.errors import InputError
from ...core.table import Column, Table
from ..paths import AnyPath, is_remote
from .fields import BLANKS, PADDING
from .files import HEAD_LINES, is_gzip
from .layout import Layout, find_layout
from .names import find_columns
from .numbers import (
    COMMA,
    SAMPLE,
    AmbiguousNumberError,
    NumberFormat,
    find_number_format,
    shown_format,
)
from .records import records
from .survey import rows_offset, survey
from .totals import TOTAL, find_total

_BATCH = 1 << 16


def read_text(path: AnyPath, columns: Sequence[Column]) -> Table:
    """The listed columns of one file. One without even a header gives a table without columns."""
    layout = find_layout(path, [column.name for column in columns], header=True)
    if layout.names is None:
        return Table(pa.Table.from_arrays([]), str(path))
    header = f"{path}, line {len(layout.preamble)}"
    found = find_columns(header, layout.names, columns)
    positions = list(found.values())
    cells = _read_fast(layout, positions) or _read_slowly(layout, positions)

    def locate(row: int) -> str:
        return f"{path}, line {next(islice(records(layout), row, None)).line}"

    text = Table(pa.Table.from_arrays(cells, [column.name for column in found]), str(path), locate)
    names = [column.name for column in found if column.kind == "number"]
    beside = shown_by(text, names)
    numbers = {name: parse_numbers(text, name, layout.separator, beside=beside) for name in names}
    for values in numbers.values():
        _refuse_total(text, values)
    typed = [numbers.get(column.name, cell) for column, cell in zip(found, cells, strict=True)]
    return Table(pa.Table.from_arrays(typed, text.data.column_names), str(path), locate)


def shown_by(table: Table, names: Iterable[str]) -> NumberFormat | None:
    """The number format that the first rows show in any of these text columns."""
    top = table.data.slice(0, HEAD_LINES)
    return shown_format(cell for name in names for cell in top.column(name).to_pylist())


def _refuse_total(text: Table, values: pa.ChunkedArray) -> None:
    zero = from_numpy(np.zeros(1))[0]
    row = find_total(text.data.column(0), to_numpy(compute.coalesce(values, zero)))
    if row is not None:
        raise text.error(row, f"{TOTAL}. Remove it, or give it another name")


def _read_fast(layout: Layout, positions: list[int]) -> list[pa.ChunkedArray] | None:
    """Read with Arrow, or return None where its result might differ from that of `records`."""
    if not positions or layout.separator == BLANKS or is_remote(layout.path):
        return None
    if survey(layout) == "irregular":
        return None
    names = [str(at) for at in range(layout.width)]
    try:
        # A stream of Arrow's own: its threads abort the process if they outlive a Python file.
        with pa.input_stream(layout.path, "gzip" if is_gzip(layout.path) else None) as stream:
            stream.read(rows_offset(layout))
            table = csv.read_csv(
                stream,
                csv.ReadOptions(column_names=names),
                csv.ParseOptions(delimiter=layout.separator),
                csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=[names[at] for at in positions],
                    check_utf8=False,
                ),
            )
    except (pa.ArrowException, OSError):
        return None
    cells = [_trimmed(column) for column in table.columns]
    # A row might be empty, or repeat the header, only if each column has such a cell.
    headers = [text_column(["", (layout.names or ())[at]]) for at in positions]
    if all(_holds(column, header) for column, header in zip(cells, headers, strict=True)):
        return None
    return cells


def _trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    chunks = []
    for chunk in column.chunks:
        content = chunk.buffers()[2].to_pybytes()
        padded = b" " in content or b"\t" in content or b"\xa0" in content
        chunks.append(compute.utf8_trim(chunk, PADDING) if padded else chunk)
    return pa.chunked_array(chunks, pa.string())


def _holds(column: pa.ChunkedArray, values: pa.Array) -> bool:
    return any(compute.any(compute.equal(column, value)).as_py() for value in values)


def _read_slowly(layout: Layout, positions: list[int]) -> list[pa.ChunkedArray]:
    chunks: list[list[pa.Array]] = [[text_column([])] for _ in positions]
    rows = records(layout)
    while batch := list(islice(rows, _BATCH)):
        if wrong := next((record for record in batch if record.fault), None):
            raise InputError(f"{layout.path}, line {wrong.line}: {wrong.fault}")
        for column, at in zip(chunks, positions, strict=True):
            column.append(text_column([record.fields[at] for record in batch]))
    return [pa.chunked_array(column) for column in chunks]


def parse_numbers(
    table: Table,
    name: str,
    separator: str,
    decimal: str | None = None,
    beside: NumberFormat | None = None,
) -> pa.ChunkedArray:
    """A text column as float64, with null for an empty cell. Its cells can show its `decimal`."""
    cells = table.data.column(name)
    if decimal == "." or (decimal is None and separator != ";" and beside != COMMA):
        try:
            return cells.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    cells = compute.replace_substring(cells, "\N{MINUS SIGN}", "-")
    marked = cells.filter(compute.match_substring_regex(cells, "[.,]"))
    try:
        sample = marked.slice(0, SAMPLE).to_pylist()
        style = NumberFormat(decimal) if decimal else find_number_format(sample, separator, beside)
    except AmbiguousNumberError as error:
        row = _first(compute.match_substring(cells, error.cell))
        raise table.error(row, f"{name} {error}. Write it without thousands separators") from None
    wrong = compute.invert(compute.match_substring_regex(cells, f"^$|{style.pattern}"))
    if compute.any(wrong).as_py():
        row = _first(wrong)
        cell = cells[row].as_py()
        mark = f" with {style.decimal!r} as its decimal mark" if {".", ","} & set(cell) else ""
        raise table.error(row, f"{name} {cell!r} is not a number{mark}")
    digits = compute.replace_substring_regex(cells, style.grouping, "")
    digits = compute.replace_substring(digits, style.decimal, ".")
    present = compute.binary_length(digits).cast(pa.bool_())
    return compute.if_else(present, digits, pa.nulls(1, pa.string())[0]).cast(pa.float64())


def _first(mask: pa.ChunkedArray) -> int:
    return int(np.argmax(to_numpy(mask.cast(pa.uint8()))))
