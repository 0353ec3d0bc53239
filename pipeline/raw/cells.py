"""Text cells as rates and times."""

from dataclasses import replace

from pyspark.sql import Column
from pyspark.sql import functions as sql

from ...core.errors import InputError
from ...instances.text.numbers import (
    POINT,
    SAMPLE,
    AmbiguousNumberError,
    NumberFormat,
    find_number_format,
)
from ..options import EPOCH_LIMITS, EPOCH_UNITS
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


def parse_times(rows: RawRows, time_format: str | None) -> tuple[RawRows, Column]:
    """The column ``time`` in microseconds since 1970, and the rows with a fault where it fails."""
    cell = sql.col("time")
    if time_format is None:
        dated = cell.rlike(r"^\d{4}[-/]\d\d?[-/]\d\d?")
        iso = sql.regexp_replace(cell, r"^(\d{4})/(\d\d?)/", "$1-$2-")
        iso = sql.translate(iso, ",", ".").try_cast("timestamp")
        time = sql.when(dated, sql.unix_micros(iso)).otherwise(_epoch(rows, None))
        cause = "is not an epoch or ISO time. --time-format reads others, as 'dd/MM/yyyy HH:mm'"
    else:
        time = (
            _epoch(rows, time_format)
            if time_format in EPOCH_UNITS
            else sql.unix_micros(sql.try_to_timestamp(cell, sql.lit(time_format)))
        )
        cause = f"does not fit --time-format {time_format}"
    return rows.faulting(time.isNull(), _about("time", cause)), time


def _epoch(rows: RawRows, unit: str | None) -> Column:
    cell = sql.col("time")
    if rows.source.separator == ";":
        cell = sql.translate(cell, ",", ".")
    number = sql.when(cell.rlike(POINT.pattern), cell.try_cast("double"))
    by_size = [
        sql.when(sql.abs(number) < limit, EPOCH_UNITS[name]) for name, limit in EPOCH_LIMITS.items()
    ]
    scale = EPOCH_UNITS[unit] if unit else sql.coalesce(*by_size)
    return sql.rint(number * scale).try_cast("long")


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
