"""Instance and plan folders for the Spark engine, at a local path or at a URI."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from ...core.errors import InputError
from ...core.table import Column, Table
from ...instances.folders import require_folder
from ...instances.paths import AnyPath, parse_path, spark_path
from ...instances.plans import TableWriter
from ...instances.settings import read_settings
from ...instances.spreadsheets import ESCAPES, FORMULA
from ...instances.tables import find_table, read_table
from ...instances.text.dialect import Dialect
from ...instances.text.files import parts
from .rows import Rows
from .tables import ShardedTable, frame_of

Location = str | os.PathLike[str]

_QUICK_PARQUET = {
    "parquet.enable.dictionary#subscriber": "false",
    "parquet.enable.dictionary#topic": "false",
}
_EXACT_CSV = {
    "header": "true",
    "escape": '"',
    "quoteAll": "true",
    "ignoreLeadingWhiteSpace": "false",
    "ignoreTrailingWhiteSpace": "false",
}


class Folder:
    def __init__(self, spark: SparkSession, location: Location, dialect: Dialect) -> None:
        self.spark, self.path, self._dialect = spark, parse_path(location), dialect
        self.name = str(self.path)
        require_folder(self.path, "an instance")

    def settings(self) -> dict[str, Any]:
        return read_settings(self.path)

    def table(self, name: str, columns: Sequence[Column]) -> Table | None:
        path = find_table(self.path, name)
        return None if path is None else read_table(path, columns, self._dialect)

    def rows(self, name: str, columns: Sequence[Column]) -> Rows | None:
        path = find_table(self.path, name)
        return None if path is None else Rows.read(self.spark, path, columns, self._dialect)

    def parquet_files(self) -> list[Path]:
        """Those of the subscriptions, if a task can open them without Hadoop."""
        path = find_table(self.path, "subscriptions")
        files = parts(path) if path is not None and path.suffix == ".parquet" else []
        return [file.absolute() for file in files if isinstance(file, Path)]


def plan_writer(rows: int) -> TableWriter:
    """For a plan whose longest table has about this many rows: counting them would take a job."""
    return TableWriter(lambda _: rows, _first_formula, _write)


def _texts(frame: DataFrame) -> list[str]:
    return [name for name, kind in frame.dtypes if kind == "string"]


def _first_formula(table: DataFrame | ShardedTable) -> str | None:
    frame = frame_of(table)
    formulas = (sql.when(sql.col(name).rlike(FORMULA), sql.col(name)) for name in _texts(frame))
    row = frame.select(sql.coalesce(*formulas)).dropna().first()
    return None if row is None else row[0]


def _write(path: AnyPath, table: DataFrame | ShardedTable, format: str, escaped: bool) -> None:
    if isinstance(table, ShardedTable) and isinstance(path, Path) and format == "parquet":
        shared = table.write_parquet(path.absolute())
    else:
        _write_frame(path, frame_of(table), format, escaped)
        shared = bool(parts(path))
    if not shared:
        raise InputError("the executors do not share the folder of the plan. Give --out a URI")


def _write_frame(path: AnyPath, frame: DataFrame, format: str, escaped: bool) -> None:
    for pattern in ESCAPES if escaped else ():
        cells = {name: sql.regexp_replace(name, pattern, "$1'$2") for name in _texts(frame)}
        frame = frame.withColumns(cells)
    options = _EXACT_CSV if format == "csv" else _QUICK_PARQUET
    frame.write.format(format).options(**options).save(spark_path(path))
