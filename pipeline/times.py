"""Text cells as times."""

from pyspark.sql import Column
from pyspark.sql import functions as sql

from .options import EPOCH_LIMITS, EPOCH_UNITS
from .raw.rows import RawRows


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
    number = sql.when(
        cell.rlike(r"\A[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\z"), cell.try_cast("double")
    )
    by_size = [
        sql.when(sql.abs(number) < limit, EPOCH_UNITS[name]) for name, limit in EPOCH_LIMITS.items()
    ]
    scale = EPOCH_UNITS[unit] if unit else sql.coalesce(*by_size)
    return sql.rint(number * scale).try_cast("long")


def _about(role: str, cause: str) -> Column:
    return sql.concat(sql.lit(f"{role} '"), sql.left(role, sql.lit(80)), sql.lit(f"' {cause}"))
