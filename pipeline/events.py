"""From an event log to rates."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql

from ..core.errors import InputError
from .options import Statistic, Timing

_SECOND = 1_000_000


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
