"""The rows of a source on Spark, their faults, and the place of any of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from urllib.parse import unquote

from pyspark.sql import Column, DataFrame, Row, SparkSession
from pyspark.sql import functions as sql

from ...instances.paths import AnyPath, remove_tree
from ...instances.text.files import numbered_lines
from ...instances.text.layout import Layout
from ...instances.text.rows import Faults, Source
from .frames import file_key, read_frame


@dataclass(frozen=True)
class RawRows:
    """A `frame` in the shape that `frames` describes.

    A query counts the faults as it goes, and only when there are any does a second one look for
    the first of them. So good input is read once.
    """

    source: Source
    frame: DataFrame
    files: dict[str, Layout]

    @staticmethod
    def read(spark: SparkSession, source: Source, scratch: AnyPath) -> "RawRows":
        """Read a source. An empty cell in any of its roles is a fault."""
        rows = RawRows(source, *read_frame(spark, source, scratch))
        for role in source.columns:
            rows = rows.faulting(sql.col(role).isNull() | (sql.col(role) == ""), f"{role} is empty")
            if not source.layout.separator:
                rows = rows.faulting(~sql.is_valid_utf8(role), f"{role} is not UTF-8 text")
        return rows

    def faulting(self, wrong: Column, cause: Column | str) -> "RawRows":
        """These rows, with `cause` as the fault of those that are `wrong` and had none."""
        fault = sql.coalesce("fault", sql.when(wrong, cause))
        return replace(self, frame=self.frame.withColumn("fault", fault))

    def values(self, **columns: Column) -> DataFrame:
        """The given columns, all of them null in a row that has a fault."""
        sound = sql.col("fault").isNull()
        return self.frame.select(
            *(sql.when(sound, column).alias(name) for name, column in columns.items())
        )

    def first(self, frame: DataFrame) -> Row:
        """The earliest row of a selection from `frame`."""
        return frame.orderBy("origin").head(1)[0]

    def place(self, row: Row) -> str:
        """Such as ``follows.csv, line 7``. Spark knows no line numbers, so the line is sought."""
        origin = row["origin"]
        layout = self.files[file_key(unquote(origin["file"]))]
        numbers = (number for number, line in numbered_lines(layout.path) if line == origin["text"])
        return layout.place(origin["line"] or next(numbers))

    def require_sound(self, malformed: int, total: int, skip: bool) -> None:
        """Raise at the first of the `malformed` rows, unless they are to be skipped."""
        if malformed and (not skip or malformed == total):
            row, faults = self.first(self.frame.where(sql.col("fault").isNotNull())), Faults()
            faults.add(self.place(row), row["fault"], malformed)
            faults.require_none(total, skip)


@contextmanager
def scratch_in(folder: AnyPath) -> Iterator[AnyPath]:
    """A folder for the files that the driver transcribes."""
    scratch = folder / "scratch"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        remove_tree(scratch)
