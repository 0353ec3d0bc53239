"""The times of a log, from text: epoch times, dates with only one reading, or a given pattern."""

import re
from dataclasses import replace
from typing import NamedTuple

from pyspark.errors import PySparkException
from pyspark.sql import Column
from pyspark.sql import functions as sql

from ..core.errors import InputError
from ..instances.text.names import means
from .options import EPOCH_LIMITS, EPOCH_UNITS
from .raw.rows import RawRows

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND

_SAMPLE = 200
_NUMBER = r"^[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?$"
_DAY_OR_MONTH_FIRST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_SHORT_YEAR = r"^\d\d?([-/.])\d\d?\1\d\d(?!\d)"
_WHICH_IS_THE_YEAR = (
    "has a year of two digits, so the order of its parts is unclear. "
    "Give it with --time-format, as in 'd.M.yy H:mm' or 'M/d/yy'"
)
_ISO = r"^\d{4}-\d\d?-\d"
_NAMED_MONTH = r"^[\d\W]{0,5}[A-Za-z]{3}"
_SPELLINGS = {
    r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +": "",
    r"^(\d{4})[/.](\d\d?)[/.](\d\d?)": "$1-$2-$3",
    r"(?i)^(\d\d?)[-/. ]+([a-z]{3})[a-z]*[-/., ]+(\d{4})": "$3-$2-$1",
    r"(?i)^([a-z]{3})[a-z]*\.? +(\d\d?),? +(\d{4})": "$3-$1-$2",
    r"^(\d{4}-\w{1,3}-\d\d?)[T:, ]+(\d)": "$1 $2",
    r"(:\d\d),(\d)": "$1.$2",
    r"Z(?=[+-]\d)|(?<=\d)\h+(?=[A-Za-z+-])": "",
}
"""Rewritings that leave a date as year-month-day and a blank, and no blank after the clock."""
_STRFTIME = {
    "Y": "yyyy", "y": "yy", "m": "M", "d": "d", "e": "d", "j": "D", "b": "MMM", "B": "MMMM",
    "H": "H", "I": "h", "M": "mm", "S": "ss", "f": "SSSSSS", "p": "a", "Z": "z",
    "z": "[XXX][XX]", "F": "yyyy-MM-dd", "T": "HH:mm:ss",
}  # fmt: skip
_SLIPS = {
    r"^(?!.*[MLD])(?=.*y).*m": "mm is minutes, and the month is MM",
    r"[Hh]:?M": "MM is the month, and minutes are mm",
    r"^(?!.*a).*h": "hh is an hour from 1 to 12 and needs a for AM or PM. HH counts to 23",
    r"Y|M.*D|D.*M": "the year is yyyy, and the day of the month is dd",
    r"^[^s]*S": "SS is a fraction of a second, and seconds are ss",
}
"""Patterns that Spark may well accept, but that do not mean what they seem to."""


class Times(NamedTuple):
    """The `rows`, with a fault where a time is unreadable, and the `time` in microseconds.

    The `resolution` is a day or a minute where times are written no finer, and else 1. With
    `guessed`, they are numbers whose unit was taken from their size.
    """

    rows: RawRows
    time: Column
    resolution: int = 1
    guessed: bool = False


def parse_times(rows: RawRows, time_format: str | None) -> Times:
    """Read the column ``time``, after ``date`` if the log has both."""
    cell = sql.col("time")
    if "date" in rows.source.columns:
        if means(rows.source.columns["time"], "hour"):
            date, hour = sql.col("date"), sql.regexp_replace(cell, r"^(\d\d?)$", "$1:00")
            cell = sql.when(date.rlike(r":|^\d{9}"), date).otherwise(hour)
        clock_only = cell.rlike(r"^\d\d?:\d\d")
        cell = sql.when(clock_only, sql.concat_ws(" ", "date", cell)).otherwise(cell)
    if time_format is None:
        times = _as_written(rows, cell)
        cause = sql.when(cell.rlike(_SHORT_YEAR), _WHICH_IS_THE_YEAR).otherwise(
            "is no epoch time or date that can be read. --time-format gives a pattern for it"
        )
    else:
        times = (
            Times(rows, _epoch(cell, time_format))
            if time_format in EPOCH_UNITS
            else _by_pattern(rows, cell, time_format)
        )
        cause = f"does not fit --time-format {time_format}"
    # As a column of its own, the time is parsed once however often a query uses it.
    rows, time = (
        replace(rows, frame=rows.frame.withColumn("instant", times.time)),
        sql.col("instant"),
    )
    return times._replace(rows=rows.faulting(time.isNull(), about("time", cause, cell)), time=time)


def about(role: str, cause: str | Column, cell: Column | None = None) -> Column:
    """A fault that quotes the row's cell."""
    text = sql.left(role if cell is None else cell, sql.lit(80))
    return sql.concat(sql.lit(f"{role} '"), text, sql.lit("' "), sql.lit(cause))


def _as_written(rows: RawRows, cell: Column) -> Times:
    sample = [row[0] for row in rows.values(time=cell).dropna().head(_SAMPLE)]
    dates = [text for text in sample if not re.match(_NUMBER, text)]
    time = sql.unix_micros(sql.when(cell.rlike(_ISO), cell.try_cast("timestamp")))
    if 2 * len(dates) <= len(sample):
        return Times(rows, sql.coalesce(_epoch(cell, None), time), guessed=True)
    text = cell
    if 2 * sum(bool(re.match(_DAY_OR_MONTH_FIRST, date)) for date in dates) > len(dates):
        text = sql.regexp_replace(cell, _DAY_OR_MONTH_FIRST, _order_of_day_and_month(rows, cell))
    for spelling, plain in _SPELLINGS.items():
        text = sql.regexp_replace(text, spelling, plain)
    month = sql.when(cell.rlike(_NAMED_MONTH), "yyyy-MMM-d").otherwise("yyyy-M-d")
    clock = sql.when(cell.rlike(r"(?i)\d\h*[ap]m"), "[ h:mm[:ss[.SSSSSSSSS]]a[ ]").otherwise(
        "[ H:mm[:ss[.SSSSSSSSS]]"
    )
    other = sql.try_to_timestamp(text, sql.concat(month, clock, sql.lit("[XXX][XX][X][z]]")))
    time = sql.coalesce(time, _epoch(cell, None), sql.unix_micros(other))
    if any(re.search(r":\d\d:\d\d", text) for text in dates):
        return Times(rows, time)
    return Times(rows, time, MINUTE if any(":" in text for text in dates) else DAY)


def _order_of_day_and_month(rows: RawRows, cell: Column) -> str:
    """The rewriting to year-month-day. A number above 12 anywhere in the log settles it."""
    first, second = (
        sql.regexp_extract(cell, _DAY_OR_MONTH_FIRST, group).try_cast("int") for group in (1, 2)
    )
    day_first, month_first, differ = rows.frame.agg(
        *(sql.count_if(wrong) for wrong in (first > 12, second > 12, first != second))
    ).head(1)[0]
    if differ and bool(day_first) == bool(month_first):
        row = rows.first(rows.frame.where(first != second).withColumn("text", cell))
        day, month, year = re.sub(r"(\d+)(.)\d+(.)\d{4}.*", r"d\2 M\3 yyyy", row["text"]).split()
        clock = {0: "", 1: " H:mm"}.get(row["text"].count(":"), " H:mm:ss")
        if re.search("(?i)[ap]m$", row["text"]):
            clock = f"{clock.replace('H', 'h')} a"
        raise InputError(
            f"{rows.place(row)}: the date {row['text']!r} could have its day or its month first. "
            f"Pass --time-format '{day}{month}{year}{clock}' for the day, or "
            f"--time-format '{month}{day}{year}{clock}' for the month"
        )
    return "$3-$2-$1" if day_first else "$3-$1-$2"


def _by_pattern(rows: RawRows, cell: Column, given: str) -> Times:
    pattern = _from_strftime(given) if "%" in given else given
    letters = re.sub("'[^']*'", "", pattern)
    for slip, cause in _SLIPS.items():
        if re.search(slip, letters):
            raise InputError(f"--time-format {given}: {cause}. An example is 'yyyy/MM/dd HH:mm:ss'")
    time = sql.unix_micros(sql.try_to_timestamp(cell, sql.lit(pattern)))
    try:
        rows.frame.select(time).head(1)
    except PySparkException:
        raise InputError(
            f"--time-format {given} is no pattern that can be read. Write it as "
            "'dd/MM/yyyy HH:mm:ss' or '%d/%m/%Y %H:%M:%S', without the day of the week"
        ) from None
    units = {"s": 1, "m": MINUTE, "[HhKk]": HOUR, "[dD]": DAY}
    finest = (unit for letter, unit in units.items() if re.search(letter, letters))
    return Times(rows, time, next(finest, 30 * DAY))


def _from_strftime(given: str) -> str:
    def translated(found: re.Match[str]) -> str:
        if found[1] is None:
            return f"'{found[0]}'"
        if found[1] not in _STRFTIME:
            known = ", ".join(f"%{letter}" for letter in _STRFTIME)
            raise InputError(f"--time-format {given}: {found[0]} is not one of {known}")
        letters, touches = _STRFTIME[found[1]], given[found.end() :].startswith("%")
        # Numbers with nothing between them have a fixed width.
        if letters in "MdHh" and (touches or given[: found.start()][-2:-1] == "%"):
            return letters * 2
        return letters

    return re.sub("%-?(.)|[A-Za-z]+", translated, given)


def _epoch(cell: Column, unit: str | None) -> Column:
    number = sql.when(cell.rlike(_NUMBER), sql.replace(cell, sql.lit(","), sql.lit(".")))
    number = number.try_cast("double")
    by_size = [
        sql.when(sql.abs(number) < limit, EPOCH_UNITS[name]) for name, limit in EPOCH_LIMITS.items()
    ]
    scale = EPOCH_UNITS[unit] if unit else sql.coalesce(*by_size)
    return sql.rint(number * scale).try_cast("long")
