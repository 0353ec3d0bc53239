"""Plan folders: ``result.json`` and the plan's tables."""

import json
import time
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any, NamedTuple

import pyarrow as pa

from ..core.errors import InputError, unknown_name
from ..core.pieces import Pieces, pieces_of
from ..core.table import Column, Table
from ..core.version import FORMAT_VERSION
from ..problems.base import Schema
from .folders import FORMATS, LARGEST_CSV, require_folder
from .output import staged_folder
from .parquet import write_parquet
from .paths import AnyPath
from .settings import require_known_format
from .spreadsheets import escape_formulas, first_formula, unescape_formulas, write_csv
from .tables import find_table, read_table

RESULT = "result.json"
SPREADSHEET = "spreadsheet"
PLAN_FORMATS = (*FORMATS, SPREADSHEET)

_ESCAPED = "escaped"
_FORMULAS = "some ids would run as formulas in a spreadsheet"
_LONGEST_EXAMPLE = 60


class TableWriter(NamedTuple):
    """What an engine does with a table of its own type. `write` takes the format and `escaped`."""

    rows: Callable[[Any], int]
    first_formula: Callable[[Any], str | None]
    write: Callable[[AnyPath, Any, str, bool], None]


def _write_here(path: AnyPath, table: pa.Table | Pieces, format: str, escaped: bool) -> None:
    """Without the byte order mark, Excel takes UTF-8 for the system's own encoding."""
    safe = Pieces(table.num_rows, lambda: map(escape_formulas, pieces_of(table)))
    if format == "parquet":
        write_parquet(path, table)
    else:
        write_csv(path, safe if escaped else table, BOM_UTF8 if format == SPREADSHEET else b"")


_HERE = TableWriter(lambda table: table.num_rows, first_formula, _write_here)


def require_plan_format(format: str | None, engine: str = "local") -> None:
    if format is not None and format not in PLAN_FORMATS:
        raise InputError(unknown_name("format", format, PLAN_FORMATS))
    if format == SPREADSHEET and engine == "spark":
        raise InputError(
            "--format spreadsheet needs --engine local, as Spark writes a table in parts"
        )


def write_plan(
    out: AnyPath,
    tables: Callable[[], Mapping[str, Any]],
    result: dict[str, Any],
    format: str | None,
    writer: TableWriter = _HERE,
) -> None:
    """Write the folder, and record in `result` the time that it took and any note on its ids.

    Formulas among the ids are escaped, unless the format ``csv`` is asked for by name.
    """
    require_plan_format(format)
    began, made = time.monotonic(), tables()
    large = any(writer.rows(table) > LARGEST_CSV for table in made.values())
    suffix = "parquet" if format == "parquet" or (large and format is None) else "csv"
    formulas = filter(None, map(writer.first_formula, made.values()))
    formula = next(formulas, None) if suffix == "csv" else None
    escaped = format == SPREADSHEET or (format is None and formula is not None)
    result["notes"][:] = [note for note in result["notes"] if not note.startswith(_FORMULAS)]
    if formula is not None:
        remedy = (
            f"They have an apostrophe before them, which pubsubopt takes off if {RESULT} is "
            "beside the tables; --format csv writes them exactly"
            if escaped
            else "They are written exactly, as --format csv asks"
        )
        result["notes"].append(f"{_FORMULAS}, such as {formula[:_LONGEST_EXAMPLE]!r}. {remedy}")
    with staged_folder(out, "plan") as folder:
        for name, table in made.items():
            writer.write(folder / f"{name}.{suffix}", table, format or suffix, escaped)
        result["seconds"]["write"] = time.monotonic() - began
        recorded = result | ({_ESCAPED: True} if escaped else {})
        (folder / RESULT).write_text(json.dumps(recorded, indent=2) + "\n")


def read_result(folder: AnyPath) -> dict[str, Any]:
    """What a plan folder says of itself. A hand-made plan need not say anything."""
    path = folder / RESULT
    if not path.is_file():
        return {}
    try:
        result = json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(result, dict) or not isinstance(result.get("parameters", {}), dict):
        raise InputError(f"{path}: is not a result of pubsubopt")
    require_known_format(path, result.get("format_version", FORMAT_VERSION))
    return result


def read_exactly(path: AnyPath, columns: Sequence[Column], escaped: bool) -> Table:
    table = read_table(path, columns)
    return replace(table, data=unescape_formulas(table.data)) if escaped else table


def read_plan_tables(
    plan: AnyPath, schema: Schema, read: Callable[..., Any] = read_exactly
) -> dict[str, Table]:
    """The tables of a plan folder. A plan that is one table may also be given as that file."""
    if plan.is_file() and len(schema) == 1:
        named = PurePath(plan.name).stem in schema
        escaped = named and read_result(plan.parent).get(_ESCAPED)
        return {name: read(plan, schema[name], bool(escaped)) for name in schema}
    require_folder(plan, "a plan")
    escaped = read_result(plan).get(_ESCAPED)
    tables = {}
    for name, columns in schema.items():
        path = find_table(plan, name)
        if path is None:
            raise InputError(f"{plan}: has no {name}.csv or {name}.parquet")
        tables[name] = read(path, columns, bool(escaped))
    return tables
