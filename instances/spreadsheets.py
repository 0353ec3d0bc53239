"""Plan tables and spreadsheets. The format ``spreadsheet`` is CSV with its formulas escaped."""

from codecs import BOM_UTF8
from pathlib import Path

import pyarrow as pa

from ..core.errors import InputError, unknown_name
from ..core.pieces import Pieces, Tables, pieces_of
from .folders import FORMATS
from .text.formulas import escape_formulas, first_formula
from .text.writer import write_csv

SPREADSHEET = "spreadsheet"
PLAN_FORMATS = (*FORMATS, SPREADSHEET)

_SUBJECT = "some ids would run as formulas in a spreadsheet"
_LONGEST_EXAMPLE = 60


def require_plan_format(format: str | None, engine: str = "local") -> None:
    if format is not None and format not in PLAN_FORMATS:
        raise InputError(unknown_name("format", format, PLAN_FORMATS))
    if format == SPREADSHEET and engine == "spark":
        raise InputError(
            "--format spreadsheet needs --engine local, as Spark writes a table in parts"
        )


def write_spreadsheet(path: Path, table: pa.Table | Pieces) -> None:
    """Without the byte order mark, Excel takes UTF-8 for the system's own encoding."""
    escaped = Pieces(table.num_rows, lambda: map(escape_formulas, pieces_of(table)))
    write_csv(path, escaped, BOM_UTF8)


def with_formula_note(notes: list[str], tables: Tables, escaped: bool) -> list[str]:
    """The notes with one on these CSV tables, if they need it, and none on an earlier saving."""
    notes = [note for note in notes if not note.startswith(_SUBJECT)]
    for name, table in tables.items():
        if formula := next(filter(None, map(first_formula, pieces_of(table))), None):
            remedy = (
                "They have an apostrophe before them, which pubsubopt takes off when it reads them"
                if escaped
                else "They are written exactly; --format spreadsheet escapes them"
            )
            example = f"{formula[:_LONGEST_EXAMPLE]!r} in {name}.csv"
            return [*notes, f"{_SUBJECT}, such as {example}. {remedy}"]
    return notes
