"""Instance folders: ``instance.toml`` and the tables."""

import os
from pathlib import Path
from typing import Any

from ..core.errors import InputError, unknown_name
from ..core.pieces import Tables
from ..problems.base import Instance, require_instance
from .output import staged_folder
from .paths import AnyPath
from .settings import write_settings
from .tables import write_table

FORMATS = ("csv", "parquet")
LARGEST_CSV = 1_000_000
"""With more rows than this in a table, a folder is written as Parquet unless CSV is asked for."""


def save(
    instance: Instance[Any], folder: str | os.PathLike[str], format: str | None = None
) -> None:
    """Write an instance folder: tables as ``csv`` or ``parquet``, by default whichever suits."""
    require_instance(instance, "save")
    write_instance(instance, Path(folder), format)


def write_instance(instance: Instance[Any], out: AnyPath, format: str | None) -> None:
    with staged_folder(out, "instance") as stage:
        write_tables(stage, instance.tables_in_pieces(), format)
        write_settings(stage, {"problem": instance.problem, **instance.settings()})


def write_tables(folder: AnyPath, tables: Tables, format: str | None) -> None:
    require_format(format)
    large = any(table.num_rows > LARGEST_CSV for table in tables.values())
    parquet = format == "parquet" or (format is None and large)
    for name, table in tables.items():
        write_table(folder, name, table, "parquet" if parquet else "csv")


def require_format(format: str | None) -> None:
    if format is not None and format not in FORMATS:
        raise InputError(unknown_name("format", format, FORMATS))


def require_folder(path: AnyPath, kind: str) -> None:
    if not path.is_dir():
        cause = f"is a file, and {kind} is a folder" if path.exists() else "no such folder"
        raise InputError(f"{path}: {cause}")
