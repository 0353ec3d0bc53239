"""Plan folders: ``result.json`` and the plan's tables."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import InputError, unknown_name
from ..core.pieces import Tables
from ..core.table import Table
from ..core.version import FORMAT_VERSION
from ..problems.base import Schema
from .folders import FORMATS, require_folder, write_tables
from .output import staged_folder
from .settings import require_known_format
from .spreadsheets import unescape_formulas, with_formula_note, write_spreadsheet
from .tables import find_table, read_table

RESULT = "result.json"
_ESCAPED = "escaped"
SPREADSHEET = "spreadsheet"
PLAN_FORMATS = (*FORMATS, SPREADSHEET)


def require_plan_format(format: str | None, engine: str = "local") -> None:
    if format is not None and format not in PLAN_FORMATS:
        raise InputError(unknown_name("format", format, PLAN_FORMATS))
    if format == SPREADSHEET and engine == "spark":
        raise InputError(
            "--format spreadsheet needs --engine local, as Spark writes a table in parts"
        )


def write_plan(
    out: Path, tables: Callable[[], Tables], result: dict[str, Any], format: str | None
) -> None:
    """Write the folder, and record in `result` the time that it took and any note on its ids."""
    require_plan_format(format)
    began, escaped = time.monotonic(), format == SPREADSHEET
    with staged_folder(out, "plan") as folder:
        made = tables()
        if escaped:
            result = result | {_ESCAPED: True}
            for name, table in made.items():
                write_spreadsheet(folder / f"{name}.csv", table)
        else:
            write_tables(folder, made, format)
        as_text = {name: made[name] for name in made if (folder / f"{name}.csv").exists()}
        result["notes"][:] = with_formula_note(result["notes"], as_text, escaped)
        result["seconds"]["write"] = time.monotonic() - began
        (folder / RESULT).write_text(json.dumps(result, indent=2) + "\n")


def read_result(folder: Path) -> dict[str, Any]:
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


def read_plan_tables(plan: Path, schema: Schema) -> dict[str, Table]:
    """The tables of a plan folder. A plan that is one table may also be given as that file."""
    if plan.is_file() and len(schema) == 1:
        escaped = plan.stem in schema and read_result(plan.parent).get(_ESCAPED)
        return {name: _exact(read_table(plan, schema[name]), escaped) for name in schema}
    require_folder(plan, "a plan")
    escaped = read_result(plan).get(_ESCAPED)
    tables = {}
    for name, columns in schema.items():
        path = find_table(plan, name)
        if path is None:
            raise InputError(f"{plan}: has no {name}.csv or {name}.parquet")
        tables[name] = _exact(read_table(path, columns), escaped)
    return tables


def _exact(table: Table, escaped: object) -> Table:
    return replace(table, data=unescape_formulas(table.data)) if escaped else table
