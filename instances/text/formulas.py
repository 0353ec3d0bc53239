"""Text that a spreadsheet would run as a formula, and an escape for it that can be undone.

An apostrophe goes before each sign that could start a cell. That includes one after a semicolon,
a tab or a line break, since a spreadsheet may split there. Where apostrophes stand before such a
sign already, they get one more, so that no two texts end up the same.
"""

import pyarrow as pa

from ...core.arrow import compute

_SIGN = '[ "\xa0]*[=+@＝＋－＠-]'
_PLACES = ((r"[;\t\r\n]", _SIGN), ("^", rf"(?:{_SIGN}|[\t\r\n])"))
"""What stands before a formula, and how it starts."""

FORMULA = "|".join(before + start for before, start in _PLACES)


def first_formula(table: pa.Table) -> str | None:
    for column in filter(_is_text, table.columns):
        formulas = column.filter(compute.match_substring_regex(column, FORMULA))
        if len(formulas):
            return formulas[0].as_py()
    return None


def escape_formulas(table: pa.Table) -> pa.Table:
    for before, start in _PLACES:
        table = _replaced(table, f"({before})('*{start})", r"\1'\2")
    return table


def unescape_formulas(table: pa.Table) -> pa.Table:
    for before, start in reversed(_PLACES):
        table = _replaced(table, f"({before})'('*{start})", r"\1\2")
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
