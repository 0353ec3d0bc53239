"""Writing CSV that reads back exactly, and escaping the text that a spreadsheet would run.

An apostrophe goes before each sign that could start a cell. That includes one after a semicolon,
a tab or a line break, since a spreadsheet may split there. Where apostrophes stand before such a
sign already, they get one more, so that no two texts end up the same.
"""

import numpy as np
import pyarrow as pa

from ..core.arrow import compute, text_column
from ..core.pieces import Pieces, pieces_of
from .paths import AnyPath
from .text.rows import TOTAL_LABEL

_NEEDS_QUOTES = f'[,"\r\n]|^[ \t\xa0#%\ufeff]|[ \t\xa0]$|^[-=+|:;\\s]+$|{TOTAL_LABEL}'
"""Also what a reader could take for padding, a comment, a rule of dashes or a row of totals."""

_BATCH = 1 << 18
_SIGN = '[ "\xa0]*[=+@＝＋－＠-]'
_PLACES = ((r"[;\t\r\n]", _SIGN), ("^", rf"(?:{_SIGN}|[\t\r\n])"))
"""What stands before a formula, and how it starts."""

FORMULA = "|".join(before + start for before, start in _PLACES)
ESCAPES = [f"({before})('*{start})" for before, start in _PLACES]
"""To escape a text, an apostrophe goes between the two groups of each of these in turn."""
ESCAPED = [f"({before})'('*{start})" for before, start in reversed(_PLACES)]


def write_csv(path: AnyPath, table: pa.Table | Pieces, mark: bytes = b"") -> None:
    """Write UTF-8 with a header. Arrow's own writer quotes either all text or none."""
    with path.open("wb") as stream:
        stream.write(mark)
        for number, piece in enumerate(pieces_of(table)):
            if number == 0:
                stream.write(_lines([text_column([name]) for name in piece.column_names]))
            for batch in piece.to_batches(_BATCH):
                stream.write(_lines(batch.columns, batch.schema.names))


def _lines(columns: list[pa.Array], names: list[str] | None = None) -> pa.Buffer | bytes:
    if len(columns[0]) == 0:
        return b""
    nothing, comma, newline = text_column(["", ",", "\n"]).cast(pa.large_string())
    cells = [_cells(column, names[at] if names else None) for at, column in enumerate(columns)]
    rows = compute.binary_join_element_wise(*cells, comma, null_handling="replace")
    lines = compute.binary_join_element_wise(rows, nothing, newline)
    _, offsets, content = lines.buffers()
    return content[: int(np.frombuffer(offsets, np.int64)[len(lines)])]


def _cells(column: pa.Array, name: str | None) -> pa.Array:
    """A column as text. A cell that equals its header is quoted, lest its row pass for one."""
    text = column.cast(pa.large_string())
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return text
    nothing, quote, header = text_column(["", '"', name or ""]).cast(pa.large_string())
    special = compute.or_(
        compute.match_substring_regex(text, _NEEDS_QUOTES), compute.equal(text, header)
    )
    if not compute.any(special).as_py():
        return text
    doubled = compute.replace_substring(text, '"', '""')
    quoted = compute.binary_join_element_wise(quote, doubled, quote, nothing)
    return compute.if_else(special, quoted, text)


def first_formula(table: pa.Table | Pieces) -> str | None:
    for piece in pieces_of(table):
        for column in filter(_is_text, piece.columns):
            formulas = column.filter(compute.match_substring_regex(column, FORMULA))
            if len(formulas):
                return formulas[0].as_py()
    return None


def escape_formulas(table: pa.Table) -> pa.Table:
    for pattern in ESCAPES:
        table = _replaced(table, pattern, r"\1'\2")
    return table


def unescape_formulas(table: pa.Table) -> pa.Table:
    for pattern in ESCAPED:
        table = _replaced(table, pattern, r"\1\2")
    return table


def _replaced(table: pa.Table, pattern: str, replacement: str) -> pa.Table:
    columns = [
        compute.replace_substring_regex(column, pattern, replacement)
        if _is_text(column)
        else column
        for column in table.columns
    ]
    return pa.Table.from_arrays(columns, table.column_names)


def _is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
