"""The files that reports are written as: a page, and rows that are safe in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..core.arrow import text_column
from ..core.text import visible
from ..instances.output import SEAL, FileKind
from ..instances.spreadsheets import escape_formulas

Row = dict[str, Any]

GENERATOR = '<meta name="generator" content="pubsubopt'
REPORT = FileKind("report", GENERATOR)
ROWS = FileKind("table", '"status","stopped","objective"', "utf-8-sig")
"""Without the byte order mark, Excel takes UTF-8 for the system's own encoding."""


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    """Text is quoted, and numbers are not. The last column has the file's seal in its first row."""
    header, text = list(dict.fromkeys(name for row in rows for name in row)), io.StringIO()
    lines = [[*header, "checksum"], *([*map(row.get, header), SEAL] for row in rows[:1])]
    lines += ([*map(row.get, header), None] for row in rows[1:])
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_harmless, lines))
    ROWS.write(path, text.getvalue())


def gap_rows(tables: Iterable[Row]) -> Iterator[Row]:
    """A row for each method of each table, as ``gap --json`` prints them."""
    return (
        {key: table[key] for key in ("instance", "problem") if key in table}
        | table.get("vary", {})
        | {key: table[key] for key in ("seed",) if key in table}
        | _single_cells(row)
        | {key: table[key] for key in ("best", "bound", "bound_source", "paper_bound")}
        | metric_cells(row["metrics"], table.get("vary", {}))
        for table in tables
        for row in table["methods"]
    )


def _single_cells(row: Row) -> Row:
    return {key: value for key, value in row.items() if not isinstance(value, dict | list)}


def metric_cells(metrics: Row, varied: Row) -> Row:
    """A metric with the name of something varied gets a prefix."""
    return {f"metrics.{k}" if k in varied else k: v for k, v in _single_cells(metrics).items()}


def _harmless(cells: Sequence[Any]) -> list[Any]:
    texts = text_column([visible(cell) for cell in cells if isinstance(cell, str)])
    escaped = iter(escape_formulas(pa.Table.from_arrays([texts], ["text"]))[0].to_pylist())
    return [next(escaped) if isinstance(cell, str) else cell for cell in cells]
