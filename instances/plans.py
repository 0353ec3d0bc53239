"""Plan folders: ``result.json`` and the plan's tables."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.pieces import Tables
from ..core.table import Table
from ..core.version import FORMAT_VERSION
from ..problems.base import Schema
from .folders import require_folder, write_tables
from .output import staged_folder
from .settings import require_known_format
from .tables import find_table, read_table

RESULT = "result.json"


def write_plan(
    out: Path, tables: Callable[[], Tables], result: dict[str, Any], format: str | None
) -> None:
    """Write the folder, and record the time that it took in ``result["seconds"]``."""
    began = time.monotonic()
    with staged_folder(out, "plan") as folder:
        write_tables(folder, tables(), format)
        result["seconds"]["write"] = time.monotonic() - began
        (folder / RESULT).write_text(json.dumps(result, indent=2) + "\n")


def read_result(folder: Path) -> dict[str, Any]:
    """What a plan folder says of itself. A hand-made plan need not say anything."""
    path = folder / RESULT
    if not path.is_file():
        return {}
    try:
        result = json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(result, dict) or not isinstance(result.get("parameters", {}), dict):
        raise InputError(f"{path}: is not a result of pubsubopt")
    require_known_format(path, result.get("format_version", FORMAT_VERSION))
    return result


def read_plan_tables(plan: Path, schema: Schema) -> dict[str, Table]:
    """The tables of a plan folder. A plan that is one table may also be given as that file."""
    if plan.is_file() and len(schema) == 1:
        return {name: read_table(plan, columns) for name, columns in schema.items()}
    require_folder(plan, "a plan")
    read_result(plan)
    tables = {}
    for name, columns in schema.items():
        path = find_table(plan, name)
        if path is None:
            raise InputError(f"{plan}: has no {name}.csv or {name}.parquet")
        tables[name] = read_table(path, columns)
    return tables
