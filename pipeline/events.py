"""From an event log to rates."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql

from ..core.errors import InputError
from .options import Options, Statistic, Timing
from .rates import Rates
from .raw.rows import RawRows
from .report import EventsRead
from .times import parse_times

_SECOND = 1_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS_1900_TO_2200 = range(-2_208_988_800 * 10**6, 7_258_118_400 * 10**6)
_COMPACT_DATES = range(19_000_101 * 10**6, 21_001_232 * 10**6)
_SPREADSHEET_DAYS = range(36_526 * 10**6, 54_789 * 10**6)
"""The years 2000 to 2049, as a spreadsheet counts their days."""


@dataclass(frozen=True)
class Extent:
    """The times of the `first` and `last` event that count, in microseconds since 1970."""

    first: int
    last: int

    def span(self, timing: Timing) -> float:
        """The seconds that the log covers. A cut stands in for the event at its end."""
        start = self.first if timing.since is None else timing.since
        end = self.last if timing.until is None else timing.until
        return (end - start) / _SECOND

    def windows(self, timing: Timing) -> int:
        """How many windows the log touches, the empty ones between included."""
        origin, width = _grid(timing)
        start = self.first if timing.since is None else timing.since
        end = self.last if timing.until is None else timing.until - 1
        return (end - origin) // width - (start - origin) // width + 1


def count_events(events: DataFrame, timing: Timing) -> DataFrame:
    """Reduce a log of ``topic`` and ``time`` (microseconds, or null) to a row a topic and window.

    A row has the number of ``rows`` in the log, the number of ``events`` among them that are
    inside the cut, and the times of the ``first`` and ``last`` of those.
    """
    time, inside, window = sql.col("time"), sql.lit(True), sql.lit(0)
    if timing.since is not None:
        inside &= time >= timing.since
    if timing.until is not None:
        inside &= time < timing.until
    if timing.window is not None:
        origin, width = _grid(timing)
        window = sql.when(inside, time - sql.pmod(time - origin, sql.lit(width)))
    return events.groupBy("topic", window.alias("window")).agg(
        sql.count("*").alias("rows"),
        sql.count_if(inside).alias("events"),
        sql.min(sql.when(inside, time)).alias("first"),
        sql.max(sql.when(inside, time)).alias("last"),
    )


def event_rates(
    counts: DataFrame, timing: Timing, extent: Extent | None
) -> tuple[DataFrame, float | None]:
    """Each ``topic`` with its ``rate``, from `count_events`, and the seconds that rates refer to.

    That is the log's span, or the window, or the period asked for, to which they are rescaled.
    A log without times has no `extent`, and is taken to cover the period asked for.
    """
    rate = sql.sum("events").cast("double")
    if extent is None:
        return counts.groupBy("topic").agg(rate.alias("rate")), timing.period
    if timing.window is not None:
        counts, rate = _per_window(counts, timing.statistic, extent.windows(timing))
    period = timing.window or extent.span(timing) or None
    if timing.period is not None:
        if period is None:
            raise InputError(
                "--period cannot rescale a log whose events all have the same time. "
                "Give its length with --since and --until"
            )
        rate, period = rate * timing.period / period, timing.period
    return counts.groupBy("topic").agg(rate.alias("rate")), period


def _per_window(counts: DataFrame, statistic: Statistic, windows: int) -> tuple[DataFrame, Column]:
    """The aggregate that gives a topic's statistic, where a window with no row counts as 0."""
    if statistic == Statistic.MEAN:
        return counts, sql.sum("events") / windows
    if statistic == Statistic.PEAK:
        return counts, sql.max("events").cast("double")
    # The nearest rank: the largest count that is left without the busiest 5% of the windows.
    rank = sql.row_number().over(Window.partitionBy("topic").orderBy(sql.desc("events")))
    left = sql.when(sql.col("rank") > windows // 20, sql.col("events")).otherwise(0)
    return counts.withColumn("rank", rank), sql.max(left).cast("double")


def _grid(timing: Timing) -> tuple[int, int]:
    """Where a window starts, and its width. Without a cut, windows follow the UTC clock."""
    assert timing.window is not None
    return timing.since or 0, round(timing.window * _SECOND)


def rates_from_events(rows: RawRows, options: Options) -> Rates:
    """A topic's rate is its number of events, or a statistic of their numbers in windows."""
    timing, time = options.timing, sql.lit(None).cast("long")
    if "time" in rows.source.columns:
        rows, time = parse_times(rows, options.time_format)
    counts = count_events(rows.values(topic=sql.col("topic"), time=time), timing).localCheckpoint()
    inside = sql.sum(sql.when(sql.col("topic").isNotNull(), sql.col("events")))
    count, malformed, events, first, last = counts.agg(
        *_row_counts(), sql.coalesce(inside, sql.lit(0)), sql.min("first"), sql.max("last")
    ).head(1)[0]
    rows.require_sound(malformed, count, options.skip_malformed)
    if not events:
        cut = " from --since to --until" if count else ""
        raise InputError(f"{rows.source.path}: has no events{cut}")
    extent = None if first is None else _plausible(Extent(first, last), rows, time, options)
    frame, period = event_rates(counts.dropna(subset="topic"), timing, extent)
    read = EventsRead(
        path=str(rows.source.path),
        columns=rows.source.columns,
        rows=count,
        malformed=malformed,
        outside_cut=count - malformed - events,
        first=extent and _iso(extent.first),
        last=extent and _iso(extent.last),
        windows=extent.windows(timing) if extent and timing.window else None,
    )
    return Rates(frame.toArrow(), period, read)


def _row_counts() -> list[Column]:
    """Of all rows, and of the malformed ones, which are grouped under the topic null."""
    malformed = sql.when(sql.col("topic").isNull(), sql.col("rows"))
    return [sql.coalesce(sql.sum(rows), sql.lit(0)) for rows in (sql.col("rows"), malformed)]


def _plausible(extent: Extent, rows: RawRows, time: Column, options: Options) -> Extent:
    """Refuse numbers that are more likely dates, such as 20240501 or 45413.4, than epoch times."""
    ends = (extent.first, extent.last)
    odd = [end for end in ends if end not in _YEARS_1900_TO_2200]
    cause = (
        "is an unlikely one for a log. Say how it is written with --time-format: s, ms, us, ns, "
        "or a pattern such as yyyyMMdd"
    )
    if options.time_format is None and all(end in _COMPACT_DATES for end in ends):
        odd = ends
    if options.time_format is None and all(end in _SPREADSHEET_DAYS for end in ends):
        odd = ends
        cause = (
            "could be a spreadsheet's count of days. Save such times as dates, or pass "
            "--time-format s if they are seconds"
        )
    if not odd:
        return extent
    row = rows.first(rows.frame.where(time == odd[0]))
    raise InputError(f"{rows.place(row)}: time {row['time']!r} {cause}")


def _iso(microseconds: int) -> str:
    return (_EPOCH + timedelta(microseconds=microseconds)).isoformat().replace("+00:00", "Z")
