"""Tables in memory: Arrow, pandas, Spark, or dicts of columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from ..core.errors import InputError
from ..core.table import Column, Table
from ..problems.base import Schema
from .text.names import find_columns


def as_tables(tables: Mapping[str, Any], schema: Schema) -> dict[str, Table]:
    for name in schema:
        if name not in tables:
            raise InputError(f"the plan has no {name} table")
    return {name: as_table(name, tables[name], schema[name]) for name in schema}


def as_table(name: str, data: Any, columns: Sequence[Column]) -> Table:
    """The listed columns under their own names, found as those of a file are."""
    if isinstance(data, Table):
        return data
    for column in columns:
        if column.infinity and hasattr(data, "keys") and column.name in data:
            data = {**data, column.name: _of_one_type(data[column.name])}
    try:
        table = data.toArrow() if hasattr(type(data), "toArrow") else pa.table(data)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name}: cannot be read as a table: {error}") from error
    found = find_columns(name, table.column_names, columns)
    return Table(table.select([*found.values()]).rename_columns([it.name for it in found]), name)


def _of_one_type(cells: Any) -> Any:
    """Numbers beside a word, as in ``[5, "all"]``, become text."""
    if any(isinstance(cell, str) for cell in cells):
        return [None if cell is None else str(cell) for cell in cells]
    return cells
