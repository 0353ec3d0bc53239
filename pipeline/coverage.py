"""The time that a log covers: from its first event to the end of its last, without stray times."""

from dataclasses import dataclass, replace

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from ..core.arrays import Ints
from .options import Statistic, Timing
from .times import DAY, MINUTE

_YEAR = 365 * DAY
_MOST_STAMPS = 100_000


@dataclass(frozen=True)
class Extent:
    """The `first` and `last` time that counts, and how long a time lasts, all in microseconds.

    `earlier` and `later` say whether the log has rows before and after those that count.
    """

    first: int
    last: int
    resolution: int
    earlier: bool
    later: bool

    def covered(self, timing: Timing) -> tuple[int, int]:
        """The start and the end. A cut stands in for the event at that end.

        A bucket counts whole or not at all, so a cut through the log moves to the bucket's end.
        """
        start, end = self.first, self.last + self.resolution
        since, until = timing.since, timing.until
        if since is not None and not (self.earlier and since > start - self.resolution):
            start = since
        if until is not None and not (self.later and until < end):
            end = until
        return start, end

    def windows(self, timing: Timing) -> int:
        """How many windows the log touches, the empty ones between included."""
        (origin, width), (start, end) = grid(timing), self.covered(timing)
        return (end - 1 - origin) // width - (start - origin) // width + 1


def grid(timing: Timing) -> tuple[int, int]:
    """Where a window starts, and its width. Without a cut, windows follow the UTC clock."""
    assert timing.window is not None
    return timing.since or 0, round(timing.window * 1e6)


def bucket_width(log: DataFrame, rows: int, counted: bool) -> int:
    """How long the last of the times lasts, if they are the labels of buckets, and else 0.

    They are where each row has a count, or where a time comes twice or more on average.
    """
    times = log.select("time").distinct().limit(_MOST_STAMPS)
    stamps = np.sort(times.toArrow()["time"].to_numpy())
    if not 1 < len(stamps) < _MOST_STAMPS or not (counted or rows >= 2 * len(stamps)):
        return 0
    gaps = np.diff(stamps)
    steps, repeats = np.unique(gaps, return_counts=True)
    step = int(steps[repeats.argmax()])
    if step <= 7 * steps[0] and not np.any(steps % steps[0]):
        step = int(steps[0])  # some buckets are empty
    if not counted:
        return step if step <= DAY else 0
    if steps[0] < step or step % MINUTE:
        step = _step_of_topics(log, gaps) or step
    return _last_months(stamps, step) or step if step <= 366 * DAY else 0


def _last_months(stamps: Ints, step: int) -> int:
    """Where buckets are months or quarters, the length of the last one, and else 0."""
    days = (stamps + 3 * DAY // 2).astype("M8[us]").astype("M8[D]")  # past zones and month ends
    months = days.astype("M8[M]")
    if step < 27 * DAY or np.ptp((days - months).astype(np.int64)):
        return 0
    ends = months[-1] + np.array([0, round(step / (30.4 * DAY))])
    return int(np.ptp(ends.astype("M8[us]").astype(np.int64)))


def _step_of_topics(log: DataFrame, gaps: Ints) -> int:
    """The steady step of the topics' own rows, where those of a bucket are stamped a little apart.

    That is so if the `gaps` between all times are mostly silences of half that step or more.
    """
    some = log.select("topic", "time").distinct().orderBy("topic", "time").limit(_MOST_STAMPS)
    topic, time = (column.to_numpy() for column in some.toArrow().columns)
    if not len(steps := np.diff(time)[topic[1:] == topic[:-1]]):
        return 0
    step = float(np.median(steps))
    steady = np.mean(np.abs(steps - step) <= step / 10) >= 0.75
    if not steady or gaps[gaps >= step / 2].sum() < 0.8 * gaps.sum():
        return 0
    minutes = round(step / MINUTE) * MINUTE
    return minutes if abs(minutes - step) <= step / 50 else round(step)


def without_strays(times: DataFrame, extent: Extent, mean: float, timing: Timing) -> Extent:
    """The extent of the bulk of a log, if a few times far from it stretch the whole.

    Long silences cut the log into runs, and the bulk is the run with the most rows. Strays draw
    the middle of the extent away from the `mean` time, so most logs need no second look.
    """
    span = extent.last - extent.first + extent.resolution
    if span < _YEAR and abs(mean - (extent.first + extent.last) / 2) < span / 20:
        return extent
    bins = times.groupBy(sql.floor(sql.col("time") / (span / 100)))
    found = sorted(bins.agg(sql.min("time"), sql.max("time"), sql.count("*")).collect())
    runs: list[list[int]] = []
    for _, first, last, rows in found:
        if runs and first - runs[-1][1] - extent.resolution < span / 10:
            runs[-1][1:] = last, runs[-1][2] + rows
        else:
            runs.append([first, last, rows])
    # However many rows have a time such as 0 or -1, they are not the bulk of a later log.
    first, last, rows = max(runs, key=lambda run: (run[1] > _YEAR, run[2]))
    if timing.since is not None:
        first = extent.first
    if timing.until is not None:
        last = extent.last
    stretch, share = span / (last - first + extent.resolution), 1 - rows / sum(r[2] for r in runs)
    absurd = span > _YEAR and stretch >= 100
    few = (share <= 0.05 and stretch >= 2) or (share <= 0.005 and stretch >= 1.25)
    if absurd or (few and timing.statistic != Statistic.PEAK):
        return replace(extent, first=first, last=last)
    return extent
