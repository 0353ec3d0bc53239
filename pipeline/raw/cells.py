"""Text cells as rates."""

from dataclasses import replace

from pyspark.sql import Column
from pyspark.sql import functions as sql

from ...core.errors import InputError
from ...instances.text.numbers import (
    SAMPLE,
    AmbiguousNumberError,
    NumberFormat,
    find_number_format,
)
from .rows import RawRows


def parse_rates(rows: RawRows, decimal: str | None) -> tuple[RawRows, Column]:
    """The column ``rate`` as numbers, and the rows with a fault where it is no valid rate."""
    cell = sql.col("rate")
    style = NumberFormat(decimal) if decimal else _number_format(rows)
    digits = sql.translate(sql.regexp_replace(cell, style.grouping, ""), style.decimal, ".")
    whole = cell.rlike(r"\A[0-9]+\z")
    number = sql.when(whole, cell).when(cell.rlike(style.pattern), digits).try_cast("double")
    rows, rate = replace(rows, frame=rows.frame.withColumn("number", number)), sql.col("number")
    mark = f" with '{style.decimal}' as its decimal mark"
    endless = (rate.isNull() & cell.rlike("(?i)^[+-]?(nan|inf|infinity)$")) | (rate == float("inf"))
    for wrong, cause in (
        (endless, "is not finite"),
        (rate.isNull() & cell.rlike("[.,]"), f"is not a number{mark}"),
        (rate.isNull(), "is not a number"),
        (rate < 0, "is negative"),
    ):
        rows = rows.faulting(wrong, _about("rate", cause))
    return rows, sql.abs(rate)


def _number_format(rows: RawRows) -> NumberFormat:
    marked = rows.frame.where(sql.col("rate").rlike("[.,]") & sql.col("fault").isNull())
    sample = marked.orderBy("origin").select("rate", "origin").head(SAMPLE)
    try:
        return find_number_format([row["rate"] for row in sample], rows.source.separator)
    except AmbiguousNumberError as error:
        place = rows.place(next(row for row in sample if row["rate"] == error.cell))
        raise InputError(f"{place}: rate {error}. Pass --decimal . or --decimal ,") from None


def _about(role: str, cause: str) -> Column:
    return sql.concat(sql.lit(f"{role} '"), sql.left(role, sql.lit(80)), sql.lit(f"' {cause}"))
