"""Tables in memory: Arrow, pandas, Spark, dicts of columns, or lists of rows."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import pyarrow as pa

from ..core.errors import InputError
from ..core.table import Column, Table
from ..problems.base import Schema
from .text.names import find_columns


def as_tables(
    tables: Mapping[str, Any], schema: Schema, convert: Callable[..., Any] | None = None
) -> dict[str, Table]:
    for name in schema:
        if name not in tables:
            raise InputError(f"the plan has no {name} table")
    return {name: (convert or as_table)(name, tables[name], schema[name]) for name in schema}


def as_table(name: str, data: Any, columns: Sequence[Column]) -> Table:
    """The listed columns under their own names, found as those of a file are."""
    if isinstance(data, Table):
        return data
    if isinstance(data, list) and all(isinstance(row, Mapping) for row in data):
        names = [key for row in data for key in row] or [
            it.name for it in columns if not it.optional
        ]
        data = {key: [row.get(key) for row in data] for key in dict.fromkeys(names)}
    elif isinstance(data, list):
        raise InputError(f"{name}: give a dict of columns, or a list with a dict for each row")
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


def joined(path: object, tables: list[Table]) -> Table:
    """The parts of a folder as one table, whose rows keep their places in the parts."""
    first = tables[0]
    for table in tables:
        if table.data.column_names != first.data.column_names:
            raise InputError(f"{table.source}: its columns differ from those of {first.source}")
    try:
        data = pa.concat_tables([table.data for table in tables], promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"{path}: its parts hold different types: {error}") from error
    starts = list(accumulate(map(len, tables), initial=0))

    def locate(row: int) -> str:
        part = bisect_right(starts, row) - 1
        return tables[part].where(row - starts[part])

    return Table(data, str(path), locate)
