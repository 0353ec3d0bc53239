"""A table that stays on Spark, from a file or from the caller, with the places of its rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import AtomicType, FractionalType, NullType

from ...core.arrow import compute
from ...core.errors import InputError
from ...core.table import Column, Table
from ...instances.memory import as_table
from ...instances.paths import AnyPath
from ...instances.spreadsheets import ESCAPED
from ...instances.tables import open_source
from ...instances.text.dialect import Dialect
from ...instances.text.files import is_workbook
from ...instances.text.names import find_columns
from ...pipeline.log_columns import as_number
from ...pipeline.raw.rows import RawRows
from ...pipeline.times import about


@dataclass(frozen=True)
class Rows:
    """The rows of a table, not yet read.

    `frame` has text for each of the columns, a ``fault`` where a row has one, and an ``origin``: a
    struct that sorts in the order of the rows. `places` says where the rows of some origins stand.
    """

    frame: DataFrame
    places: Callable[[Sequence[Sequence[Any]]], list[str]]
    scratch: object = None
    decimal: str | None = None
    may_group: bool = False
    """Whether a point in a number could separate thousands, where nothing shows the `decimal`."""

    @staticmethod
    def read(
        spark: SparkSession,
        path: AnyPath,
        columns: Sequence[Column],
        dialect: Dialect | None = None,
    ) -> "Rows":
        scratch = TemporaryDirectory(prefix="pubsubopt")
        source = open_source(path, columns, dialect)
        optional = [column.name for column in columns if column.optional]
        rows = RawRows.read(spark, source, Path(scratch.name), optional)
        if not source.layout.separator or is_workbook(source.layout.path):
            return Rows(rows.frame, rows.places, scratch)
        decimal = dialect.decimal if dialect else None
        return Rows(rows.frame, rows.places, scratch, decimal, source.layout.separator != ",")

    @staticmethod
    def of(spark: SparkSession, name: str, given: Any, columns: Sequence[Column]) -> "Rows":
        """A DataFrame's rows have no numbers, so each is named by its first two cells."""
        if isinstance(given, DataFrame):
            frame = _named_columns(given, name, columns)
            order, cells = sql.monotonically_increasing_id(), frame.columns[:2]
            return Rows(
                _as_text(frame, columns, sql.struct(order, *cells)),
                lambda origins: [f"{name}, the row {tuple(origin)[1:]}" for origin in origins],
            )
        table = as_table(name, given, columns)
        ids = {it.name for it in columns if it.kind == "id"}
        own = {
            at: table.ids(at, empty=True) if at in ids else table.data[at]
            for at in table.data.column_names
        }
        frame = spark.createDataFrame(pa.table(own | {"row": np.arange(len(table))}))
        return Rows(
            _as_text(frame, columns, sql.struct("row")),
            lambda origins: [table.where(row) for (row,) in origins],
        )

    def select(self, *columns: str) -> "Rows":
        return replace(self, frame=self.frame.select(*columns))

    def unescaped(self) -> "Rows":
        """Without the apostrophes that guard formulas."""
        frame, names = self.frame, set(self.frame.columns) - {"fault", "origin"}
        for pattern in ESCAPED:
            frame = frame.withColumns({it: sql.regexp_replace(it, pattern, "$1$2") for it in names})
        return replace(self, frame=frame)

    def with_number(self, name: str) -> "Rows":
        """With a column as finite numbers. An empty cell is null.

        The decimal mark is that of the flag, or else of a number that has only one reading.
        """
        text = sql.nullif(sql.trim(name), sql.lit(""))
        point, comma = (as_number(text, mark) for mark in ".,")
        one_reading = text.rlike("[.,]") & (point.isNull() != comma.isNull())
        shown = self.frame.where(one_reading).select(sql.when(point.isNull(), ",").otherwise("."))
        mark = self.decimal or next((row[0] for row in shown.head(1)), None)
        number = comma if mark == "," else point
        unsure = sql.lit(mark is None) & (sql.lit(self.may_group) | text.contains(","))
        unread = text.isNotNull() & ~sql.coalesce(sql.abs(number) < np.inf, sql.lit(False))
        cause = (
            sql.when(unsure & (point != comma), "has two readings. Use --engine local")
            .when(unread & one_reading, f"is not a number with {mark!r} as its decimal mark")
            .when(unread, "is not a finite number")
        )
        fault = sql.coalesce("fault", about(name, cause))
        return replace(self, frame=self.frame.withColumns({"fault": fault, name: number}))

    def require_sound(self) -> None:
        for row in self.frame.dropna(subset="fault").orderBy("origin").head(1):
            raise InputError(f"{self.places([row['origin']])[0]}: {row['fault']}")


def by_origin(rows: pa.Table) -> pa.Table:
    """In the order of their table, if they have come with their origins."""
    if "origin" not in rows.column_names:
        return rows
    origin = rows.select(["origin"]).flatten()
    return rows.take(
        compute.sort_indices(origin, [(it, "ascending") for it in origin.schema.names])
    )


def collected(name: str, given: Any, columns: Sequence[Column]) -> Table:
    """A table of the caller's, on the driver."""
    if isinstance(given, DataFrame):
        return Table(_named_columns(given, name, columns).toArrow(), name)
    return as_table(name, given, columns)


def _named_columns(frame: DataFrame, source: str, columns: Sequence[Column]) -> DataFrame:
    """The listed columns under their own names."""
    found = find_columns(source, frame.columns, columns)
    for column, at in found.items():
        kind = frame.schema[at].dataType
        if column.kind == "id" and (
            isinstance(kind, FractionalType) or not isinstance(kind, AtomicType | NullType)
        ):
            raise InputError(
                f"{source}: column {frame.columns[at]!r} holds {kind.simpleString()}, "
                "but ids are text or whole numbers"
            )
    by_position = frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))
    return by_position.select(*(sql.col(f"c{at}").alias(c.name) for c, at in found.items()))


def _as_text(frame: DataFrame, columns: Sequence[Column], origin: Any) -> DataFrame:
    for name in (name for name, kind in frame.dtypes if kind in ("float", "double")):
        frame = frame.withColumn(name, sql.nanvl(sql.col(name).cast("double"), sql.lit(None)))
    cells = {it: sql.col(it.name).cast("string") for it in columns if it.name in frame.columns}
    faults = (
        sql.when(cell.isNull() | (cell == ""), f"{column.name} is empty")
        for column, cell in cells.items()
        if not column.optional
    )
    named = (cell.alias(column.name) for column, cell in cells.items())
    return frame.select(*named, sql.coalesce(*faults).alias("fault"), origin.alias("origin"))
