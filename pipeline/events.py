"""From an event log to rates."""

from datetime import UTC, datetime, timedelta

import numpy as np
from pyspark.sql import Column, DataFrame, Row, SparkSession, Window
from pyspark.sql import functions as sql

from ..core.errors import InputError
from ..core.table import Table
from ..instances.paths import AnyPath
from ..instances.text.source import Source
from .coverage import Extent, bucket_width, grid, without_strays
from .log_columns import read_amounts, require_readable
from .options import Options, Statistic, Timing
from .rates import Rates
from .raw.rows import RawRows
from .report import EventsRead
from .times import DAY, MINUTE, SECOND, Times, about, parse_times

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS_1900_TO_2200 = range(-2_208_988_800 * SECOND, 7_258_118_400 * SECOND)
_YEARS_1990_TO_2100 = range(631_152_000 * SECOND, 4_102_444_800 * SECOND)


def rates_from_events(
    spark: SparkSession, source: Source, scratch: AnyPath, options: Options
) -> Rates:
    """A topic's rate is its number of events, or a statistic of their numbers in windows."""
    timing, path = options.timing, str(source.path)
    rows = RawRows.read(spark, source, scratch, optional=("size", "bytes"))
    rows, amounts = read_amounts(rows, options.decimal)
    times = Times(rows, sql.lit(None).cast("long"))
    if "time" in rows.source.columns:
        times = parse_times(rows, options.time_format)
    while True:
        log = times.rows.values(topic=sql.col("topic"), time=times.time, **amounts)
        counts = _count_events(log, timing).localCheckpoint()
        totals = _totals(counts)
        if totals["malformed"]:
            require_readable(times.rows)
        times.rows.require_sound(totals["malformed"], totals["rows"], options.skip_malformed)
        if not totals["inside"]:
            cut = " from --since to --until" if totals["rows"] else ""
            raise InputError(f"{path}: has no events{cut}")
        if totals["first"] is None:
            extent = None
            break
        stamps = log.where(_inside(timing)).select("time").dropna()
        extent = _extent(log.dropna(subset="time"), totals, times, timing)
        bulk = without_strays(stamps, extent, totals["times"] / totals["inside"], timing)
        if bulk == extent:
            _require_plausible(extent, times)
            break
        times = _faulting_strays(times, bulk, timing)
    frame, period = _event_rates(counts.dropna(subset="topic"), timing, extent)
    read = EventsRead(
        **rows.source.summary,
        rows=totals["rows"],
        malformed=totals["malformed"],
        outside_cut=totals["rows"] - totals["malformed"] - totals["inside"],
        first=extent and _iso(extent.first),
        last=extent and _iso(extent.last),
        windows=extent.windows(timing) if extent and timing.window else None,
        resolution=extent and extent.resolution / SECOND,
    )
    if rows.source.columns.keys().isdisjoint({"size", "bytes"}):
        frame = frame.drop("size")
    return Rates.of(Table(frame.toArrow(), path, lambda _: path), period, read)


def _inside(timing: Timing) -> Column:
    inside = sql.lit(True)
    if timing.since is not None:
        inside &= sql.col("time") >= timing.since
    if timing.until is not None:
        inside &= sql.col("time") < timing.until
    return inside


def _count_events(log: DataFrame, timing: Timing) -> DataFrame:
    """Reduce a log to a row for each topic and window. Malformed rows have the topic null.

    All but ``rows``, ``earliest`` and ``latest`` are about the rows ``inside`` the cut. ``unit``
    divides all their times.
    """
    inside, window = _inside(timing), sql.lit(0)
    time = sql.when(inside, sql.col("time"))
    if timing.window is not None:
        origin, width = grid(timing)
        window = time - sql.pmod(time - origin, sql.lit(width))
    units = [sql.when(time % unit == 0, unit) for unit in (MINUTE, SECOND, 1000, 1)]
    return log.groupBy("topic", window.alias("window")).agg(
        sql.count("*").alias("rows"),
        sql.count_if(inside & sql.col("topic").isNotNull()).alias("inside"),
        sql.sum(sql.when(inside, sql.col("events")).otherwise(0.0)).alias("events"),
        sql.sum(sql.when(inside, sql.col("bytes"))).alias("bytes"),
        sql.sum(sql.when(inside & sql.isnotnull("bytes"), sql.col("events"))).alias("sized"),
        sql.min(time).alias("first"),
        sql.max(time).alias("last"),
        sql.min("time").alias("earliest"),
        sql.max("time").alias("latest"),
        sql.sum(time.cast("double")).alias("times"),
        sql.min(sql.coalesce(*units)).alias("unit"),
    )


def _totals(counts: DataFrame) -> Row:
    counts = counts.withColumn("malformed", sql.when(sql.isnull("topic"), sql.col("rows")))
    sums = ("rows", "malformed", "inside", "times")
    return counts.agg(
        *(sql.coalesce(sql.sum(name), sql.lit(0)).alias(name) for name in sums),
        *(sql.min(name).alias(name) for name in ("first", "earliest", "unit")),
        *(sql.max(name).alias(name) for name in ("last", "latest")),
    ).head(1)[0]


def _extent(log: DataFrame, totals: Row, times: Times, timing: Timing) -> Extent:
    """A time lasts as long as its last digit says, or as the bucket that it labels."""
    resolution = max(times.resolution, min(totals["unit"], SECOND))
    first, last = totals["first"], totals["last"]
    counted = "count" in times.rows.source.columns
    if counted or (totals["unit"] == MINUTE and resolution < DAY):
        # A cut can leave one bucket, whose width only the others show.
        some = log if first == last else log.where(_inside(timing))
        resolution = max(resolution, bucket_width(some, totals["inside"], counted))
    return Extent(first, last, resolution, totals["earliest"] < first, totals["latest"] > last)


def _require_plausible(extent: Extent, times: Times) -> None:
    """Numbers such as 1500, 20240501 or 45413.4 are no epoch times, and do not show their unit."""
    years = _YEARS_1990_TO_2100 if times.guessed else _YEARS_1900_TO_2200
    if odd := [end for end in (extent.first, extent.last) if end not in years]:
        cause = (
            "is no likely time for a log. If it counts from the log's start, pass its unit as "
            "--time-format s, ms, us or ns. If it is a date, pass a pattern such as yyyyMMdd, or "
            "save a spreadsheet's days as dates"
        )
        row = times.rows.first(times.rows.frame.where(times.time == odd[0]))
        raise InputError(f"{times.rows.place(row)}: time {row['time']!r} {cause}")


def _faulting_strays(times: Times, bulk: Extent, timing: Timing) -> Times:
    first, last = (np.datetime64(end // SECOND, "s") for end in (bulk.first, bulk.last))
    cause = (
        f"is far from the rest of the log, which runs from {first} to {last}, and would thin out "
        "every rate. If the log does cover that time, give its ends with --since and --until"
    )
    stray = ~times.time.between(bulk.first, bulk.last)
    if timing.since is not None:
        stray &= times.time >= timing.since
    if timing.until is not None:
        stray &= times.time < timing.until
    return times._replace(rows=times.rows.faulting(stray, about("time", cause)))


def _event_rates(
    counts: DataFrame, timing: Timing, extent: Extent | None
) -> tuple[DataFrame, float | None]:
    """Each ``topic`` with its ``rate`` and ``size``, and the seconds that the rates refer to.

    That is the log's span, or the window, or the period asked for, to which they are rescaled.
    A log without times, or with one instant only, is taken to cover the period asked for.
    """
    rate, period = sql.sum("events"), timing.period
    if extent and (extent.first < extent.last or extent.resolution >= DAY or timing.needs_times):
        start, end = extent.covered(timing)
        period = (end - start) / SECOND
        if timing.window is not None:
            rate, period = rate * timing.window / period, timing.window
        if timing.statistic != Statistic.MEAN:
            counts, rate = _busiest(counts, rate, timing, extent)
        if timing.period is not None:
            rate, period = rate * timing.period / period, timing.period
    size = sql.try_divide(sql.sum("bytes"), sql.sum("sized"))
    return counts.groupBy("topic").agg(rate.alias("rate"), size.alias("size")), period


def _busiest(
    counts: DataFrame, mean: Column, timing: Timing, extent: Extent
) -> tuple[DataFrame, Column]:
    """The aggregate for a topic's peak or 95th percentile. A window without a row counts as 0.

    A window that the log covers by half or more is scaled up to a whole one. A sliver is not, as
    one event in its one second would make a peak; but no peak is below the mean.
    """
    (start, end), width = extent.covered(timing), grid(timing)[1]
    if width % extent.resolution and width < 20 * extent.resolution:
        raise InputError(
            f"the log's times come in steps of {extent.resolution / SECOND:g} s, so windows of "
            f"{timing.window:g} s would be filled unevenly. Pass a --window that is a multiple"
        )
    if 10 * (end - start) < width:
        raise InputError(
            f"the log covers {(end - start) / SECOND:g} s, too little to show the "
            f"{timing.statistic} of windows of {timing.window:g} s. Pass a shorter --window"
        )
    window, events = sql.col("window"), sql.col("events")
    covered = sql.least(window + width, sql.lit(end)) - sql.greatest(window, sql.lit(start))
    whole = sql.when(covered.between(width / 2, width - 1), events * width / covered)
    counts = counts.withColumn("whole", sql.coalesce(whole, events))
    busiest = extent.windows(timing) // 20
    if timing.statistic == Statistic.PEAK or not busiest:
        return counts, sql.greatest(sql.max("whole"), mean)
    # The nearest rank: the largest count that is left without the busiest 5% of the windows.
    rank = sql.row_number().over(Window.partitionBy("topic").orderBy(sql.desc("whole")))
    left = sql.when(sql.col("rank") > busiest, sql.col("whole")).otherwise(0.0)
    return counts.withColumn("rank", rank), sql.max(left)


def _iso(microseconds: int) -> str:
    return (_EPOCH + timedelta(microseconds=microseconds)).isoformat().replace("+00:00", "Z")
