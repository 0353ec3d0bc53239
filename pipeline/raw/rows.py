"""The rows of a source, their faults, and the place of any of them."""

from dataclasses import dataclass, replace
from itertools import islice

from pyspark.sql import Column, DataFrame, Row, SparkSession
from pyspark.sql import functions as sql

from ...core.errors import InputError
from ...instances.text.files import lines
from .formats import read_source
from .scratch import Scratch
from .source import Source


@dataclass(frozen=True)
class RawRows:
    """A `frame` in the shape that `formats` describes.

    A query counts the faults as it goes, and only when there are any does a second one look for
    the first of them. So good input is read once.
    """

    source: Source
    frame: DataFrame
    scratch: Scratch

    @staticmethod
    def read(spark: SparkSession, source: Source, scratch: Scratch) -> "RawRows":
        """Read a source. An empty cell in any of its roles is a fault."""
        rows = RawRows(source, read_source(spark, source, scratch), scratch)
        for role in source.columns:
            rows = rows.faulting(sql.col(role).isNull() | (sql.col(role) == ""), f"{role} is empty")
        surveyed = all(part.layout for part in source.parts)
        for role in () if surveyed else source.columns:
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
        path = self.scratch.original(origin["file"])
        if origin["text"] is None:
            unit = "row" if origin["line"] is None else "line"
            return f"{path}, {unit} {origin[unit]}"
        layout = next(part.layout for part in self.source.parts if part.path == path)
        below = islice(lines(path, "utf-8-sig"), len(layout.preamble) if layout else 0, None)
        found = (number for number, line in below if line.rstrip("\r\n") == origin["text"])
        return f"{path}, line {next(found)}"

    def require_sound(self, malformed: int, total: int, skip: bool) -> None:
        """Raise at the first of the `malformed` rows, unless they are to be skipped."""
        if not malformed or (skip and malformed < total):
            return
        row = self.first(self.frame.where(sql.col("fault").isNotNull()))
        advice = (
            "No row of this input can be read"
            if malformed == total
            else f"--skip-malformed leaves out such rows ({malformed:,} of {total:,})"
        )
        raise InputError(f"{self.place(row)}: {row['fault']}. {advice}")
