"""Instances and plans from tables in memory: Arrow, pandas, Spark, or dicts of columns."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from ..core.errors import InputError, unknown_name
from ..core.table import Column, Table
from ..problems.base import Instance, Schema
from ..problems.parameters import PARAMETERS
from ..problems.registry import instance_class
from .folders import with_parameters
from .text.names import find_columns


def from_tables(problem: str, **tables_and_parameters: Any) -> Instance[Any]:
    """Build an instance from its tables and parameters, named as in an instance folder.

    A table is an Arrow table, a pandas or Spark DataFrame, or a dict of columns.
    """
    kind = instance_class(problem)
    tables, parameters = {}, {}
    for name, value in tables_and_parameters.items():
        if name in kind.schema and not isinstance(value, numbers.Number | str | None):
            tables[name] = as_table(name, value, kind.schema[name])
        elif name in PARAMETERS:
            parameters[name] = value
        elif name in kind.schema:
            raise InputError(f"{name} must be a table, not {value!r}")
        else:
            raise InputError(unknown_name("table or parameter", name, [*kind.schema, *PARAMETERS]))
    return with_parameters(lambda parsed: kind.from_tables(tables.get, parsed), parameters)


def as_tables(tables: Mapping[str, Any], schema: Schema) -> dict[str, Table]:
    for name in schema:
        if name not in tables:
            raise InputError(f"the plan has no {name} table")
    return {name: as_table(name, tables[name], schema[name]) for name in schema}


def as_table(name: str, data: Any, columns: Sequence[Column]) -> Table:
    """The listed columns under their own names, found as those of a file are."""
    if isinstance(data, Table):
        return data
    try:
        table = data.toArrow() if hasattr(type(data), "toArrow") else pa.table(data)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name}: cannot be read as a table: {error}") from error
    found = find_columns(name, table.column_names, columns)
    return Table(table.select([*found.values()]).rename_columns([it.name for it in found]), name)
