"""The rate of each topic, from a rate table or an event log, with the input's faults checked."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from ..core.arrow import compute, to_numpy
from ..core.errors import InputError
from ..instances.text.totals import TOTAL, find_total
from .events import Extent, count_events, event_rates
from .options import Merge, Options
from .raw.cells import parse_rates, parse_times
from .raw.rows import RawRows
from .report import EventsRead, Input, RatesRead

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS_1900_TO_2200 = range(-2_208_988_800 * 10**6, 7_258_118_400 * 10**6)
_COMPACT_DATES = range(19_000_101 * 10**6, 21_001_232 * 10**6)
_SPREADSHEET_DAYS = range(36_526 * 10**6, 54_789 * 10**6)
"""The years 2000 to 2049, as a spreadsheet counts their days."""


@dataclass(frozen=True)
class Rates:
    """A `table` with one row a ``topic`` and its ``rate``, which is per `period` seconds."""

    table: pa.Table
    period: float | None
    read: Input


def rates_from_table(rows: RawRows, options: Options) -> Rates:
    """Rows that repeat a topic's rate are merged. Different rates need ``--merge-rates``."""
    rows, rate = parse_rates(rows, options.decimal)
    merged = _by_topic(rows, rate, options)
    found = merged.toArrow()
    total = find_total(found["topic"], to_numpy(compute.fill_null(found["rate"], 0.0)))
    if total is not None:
        rows = rows.faulting(sql.col("topic") == found["topic"][total].as_py(), TOTAL)
        merged = _by_topic(rows, rate, options)
        found = merged.toArrow()
    sound = found.filter(compute.is_valid(found["topic"]))
    count, kept, conflicts = (
        compute.sum(column, min_count=0).as_py()
        for column in (found["rows"], sound["rows"], sound["conflict"])
    )
    malformed = count - kept
    rows.require_sound(malformed, count, options.skip_malformed)
    if conflicts and options.merge_rates is None:
        raise _conflict(rows, rate, merged.where("conflict"), conflicts)
    read = RatesRead(
        path=str(rows.source.path),
        columns=rows.source.columns,
        rows=count,
        malformed=malformed,
        duplicates_merged=kept - len(sound),
        conflicts_merged=conflicts,
    )
    return Rates(sound, options.timing.period, read)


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


def _by_topic(rows: RawRows, rate: Column, options: Options) -> DataFrame:
    # Floating-point sums depend on their order, and so on the partitioning, unless it is fixed.
    listed = sql.sort_array(sql.collect_list("rate"))
    total = sql.aggregate(listed, sql.lit(0.0), lambda so_far, rate: so_far + rate)
    merges = {Merge.SUM: total, Merge.MEAN: total / sql.count("*")}
    return (
        rows.values(topic=sql.col("topic"), rate=rate)
        .groupBy("topic")
        .agg(
            merges.get(options.merge_rates or Merge.MAX, sql.max("rate")).alias("rate"),
            sql.count("*").alias("rows"),
            (sql.min("rate") < sql.max("rate")).alias("conflict"),
        )
    )


def _row_counts() -> list[Column]:
    """Of all rows, and of the malformed ones, which are grouped under the topic null."""
    malformed = sql.when(sql.col("topic").isNull(), sql.col("rows"))
    return [sql.coalesce(sql.sum(rows), sql.lit(0)) for rows in (sql.col("rows"), malformed)]


def _conflict(rows: RawRows, rate: Column, conflicting: DataFrame, count: int) -> InputError:
    sound = rows.frame.where(sql.col("fault").isNull()).withColumn("value", rate)
    one = rows.first(sound.join(conflicting, "topic", "semi"))
    same_topic = sql.col("topic") == one["topic"]
    other = rows.first(sound.where(same_topic & (sql.col("value") != one["value"])))
    return InputError(
        f"{rows.place(other)}: topic {one['topic']!r} has rate {other['rate']} here, and "
        f"{one['rate']} at {rows.place(one)}. --merge-rates max, mean or sum accepts such topics "
        f"({count:,} in all)"
    )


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
