"""Instance and plan folders for the Spark engine.

A plain path is on this machine, is read by our own rules for text, and must be visible to the
executors too. A URI, such as ``s3a://`` or ``hdfs://``, is left to Spark alone.
"""

import json
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import AtomicType, FractionalType

from ...core.errors import InputError
from ...core.table import Column, Table
from ...instances.folders import is_uri, require_folder
from ...instances.output import staged_folder
from ...instances.plans import RESULT
from ...instances.settings import SETTINGS, parse_settings, read_settings
from ...instances.tables import find_table, read_table
from ...instances.text.files import parts
from ...instances.text.names import find_columns
from ...problems.workload import SUBSCRIPTIONS
from ..raw.columns import Role
from ..raw.rows import RawRows
from ..raw.scratch import Scratch
from ..raw.source import open_source

Location = str | os.PathLike[str]

_CSV = {"header": True, "escape": '"'}
_PADDING = ("ignoreLeadingWhiteSpace", "ignoreTrailingWhiteSpace")
_READ_CSV = _CSV | dict.fromkeys(_PADDING, True) | {"mode": "FAILFAST", "enforceSchema": False}
_WRITE_CSV = _CSV | dict.fromkeys(_PADDING, False) | {"quoteAll": True}


@dataclass(frozen=True)
class Pairs:
    """The rows of a subscriptions table, not yet read.

    `frame` has text for ``subscriber`` and ``topic``, a ``fault`` where a row has one, and an
    ``origin`` that sorts in the order of the rows. `place` says where a row of it stands.
    """

    frame: DataFrame
    place: Callable[[Row], str]
    scratch: object = None

    @classmethod
    def of(cls, frame: DataFrame, source: str) -> "Pairs":
        named = named_columns(frame, source, SUBSCRIPTIONS)
        cells = [sql.col(column.name).cast("string") for column in SUBSCRIPTIONS]
        fault = sql.coalesce(
            *(
                sql.when(cell.isNull() | (cell == ""), f"{column.name} is empty")
                for cell, column in zip(cells, SUBSCRIPTIONS, strict=True)
            )
        )
        origin = sql.monotonically_increasing_id().alias("origin")
        rows = named.select(*cells, fault.alias("fault"), origin)
        return cls(rows, lambda row: f"{source}, the row {(row['subscriber'], row['topic'])}")


class LocalFolder:
    def __init__(self, spark: SparkSession, path: Path) -> None:
        require_folder(path, "an instance")
        self._spark, self._path, self.name = spark, path, str(path)

    def settings(self) -> dict[str, Any]:
        return read_settings(self._path)

    def table(self, name: str, columns: Sequence[Column]) -> Table | None:
        path = find_table(self._path, name)
        return None if path is None else read_table(path, columns)

    def pairs(self) -> Pairs | None:
        if (path := find_table(self._path, "subscriptions")) is None:
            return None
        roles = [Role(column.name, "a header") for column in SUBSCRIPTIONS]
        try:
            source = open_source(path, roles, header=True)
        except InputError as error:  # its advice is about the flags of `ingest`
            raise InputError(re.sub(r"\. Pass a header with .*", "", str(error))) from None
        scratch = TemporaryDirectory(prefix="pubsubopt")
        rows = RawRows.read(self._spark, source, Scratch(Path(scratch.name)))
        return Pairs(rows.frame, rows.place, scratch)


class RemoteFolder:
    def __init__(self, spark: SparkSession, uri: str) -> None:
        self._spark, self.name = spark, uri.rstrip("/")
        if not exists(spark, self.name):
            raise InputError(f"{uri}: no such folder")

    def settings(self) -> dict[str, Any]:
        path = f"{self.name}/{SETTINGS}"
        if not exists(self._spark, path):
            return {}
        files = self._spark.read.format("binaryFile").load(path).select("content").collect()
        return parse_settings(path, b"".join(bytes(row["content"]) for row in files))

    def table(self, name: str, columns: Sequence[Column]) -> Table | None:
        if (found := self._find(name)) is None:
            return None
        path, frame = found
        place = [sql.col("_metadata.file_path"), sql.col("_metadata.file_block_start")]
        origin = sql.struct(*place, sql.monotonically_increasing_id()).alias("pubsubopt origin")
        return collected(frame.select("*", origin).orderBy("pubsubopt origin"), path, columns)

    def pairs(self) -> Pairs | None:
        found = self._find("subscriptions")
        return None if found is None else Pairs.of(found[1], found[0])

    def _find(self, name: str) -> tuple[str, DataFrame] | None:
        csv, parquet = (f"{self.name}/{name}.{suffix}" for suffix in ("csv", "parquet"))
        has_csv, has_parquet = exists(self._spark, csv), exists(self._spark, parquet)
        if has_csv and has_parquet:
            raise InputError(
                f"{self.name}: holds both {name}.csv and {name}.parquet. Remove one of them"
            )
        if has_csv:
            return csv, self._spark.read.options(**_READ_CSV).csv(csv)
        return (parquet, self._spark.read.parquet(parquet)) if has_parquet else None


def open_folder(spark: SparkSession, location: Location) -> LocalFolder | RemoteFolder:
    if is_uri(location):
        return RemoteFolder(spark, str(location))
    return LocalFolder(spark, Path(location))


def exists(spark: SparkSession, uri: str) -> bool:
    try:
        spark.read.format("binaryFile").load(uri).inputFiles()
    except AnalysisException as error:
        if error.getCondition() == "PATH_NOT_FOUND":
            return False
        raise
    return True


def named_columns(frame: DataFrame, source: str, columns: Sequence[Column]) -> DataFrame:
    """The listed columns under their own names."""
    found = find_columns(source, frame.columns, columns)
    for column, at in found.items():
        kind = frame.schema[at].dataType
        if column.kind == "id" and (
            isinstance(kind, FractionalType) or not isinstance(kind, AtomicType)
        ):
            raise InputError(
                f"{source}: column {frame.columns[at]!r} holds {kind.simpleString()}, "
                "but ids are text or whole numbers"
            )
    by_position = frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))
    return by_position.select(*(sql.col(f"c{at}").alias(c.name) for c, at in found.items()))


def collected(frame: DataFrame, source: str, columns: Sequence[Column]) -> Table:
    return Table(named_columns(frame, source, columns).toArrow(), source)


def require_new(spark: SparkSession, out: Location) -> None:
    """Spark cannot move or remove a folder, so one at a URI must be new."""
    if is_uri(out) and exists(spark, str(out)):
        raise InputError(f"{out}: is there already, and a plan at a URI replaces nothing")


def write_plan(
    spark: SparkSession,
    out: Location,
    tables: Mapping[str, DataFrame],
    result: dict[str, Any],
    format: str,
) -> None:
    """Write the folder, and record the time that it took in ``result["seconds"]``.

    At a URI, ``result.json`` is a folder of one part, and comes last.
    """
    began = time.monotonic()

    def write_tables(folder: str) -> str:
        for name, frame in tables.items():
            options = _WRITE_CSV if format == "csv" else {}
            frame.write.format(format).options(**options).save(f"{folder}/{name}.{format}")
        result["seconds"]["write"] = time.monotonic() - began
        return json.dumps(result, indent=2)

    if is_uri(out):
        require_new(spark, out)
        folder = str(out).rstrip("/")
        text = spark.range(1, numPartitions=1).select(sql.lit(write_tables(folder)))
        text.write.text(f"{folder}/{RESULT}")
        return
    with staged_folder(Path(out), "plan") as stage:
        (stage / RESULT).write_text(write_tables(f"file:{stage}") + "\n")
        for name in tables:
            if not parts(stage / f"{name}.{format}"):
                raise InputError(f"{out}: the executors do not share this folder. Give a URI")
