"""The time that a log covers: from its first event to the end of its last, without stray times."""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from .options import Statistic, Timing
from .times import DAY

_YEAR = 365 * DAY
_MOST_STAMPS = 100_000


@dataclass(frozen=True)
class Extent:
    """The `first` and `last` time that counts, and how long a time lasts, all in microseconds."""

    first: int
    last: int
    resolution: int

    def covered(self, timing: Timing) -> tuple[int, int]:
        """The start and the end. A cut stands in for the event at that end."""
        start = self.first if timing.since is None else timing.since
        return start, self.last + self.resolution if timing.until is None else timing.until

    def windows(self, timing: Timing) -> int:
        """How many windows the log touches, the empty ones between included."""
        (origin, width), (start, end) = grid(timing), self.covered(timing)
        return (end - 1 - origin) // width - (start - origin) // width + 1


def grid(timing: Timing) -> tuple[int, int]:
    """Where a window starts, and its width. Without a cut, windows follow the UTC clock."""
    assert timing.window is not None
    return timing.since or 0, round(timing.window * 1e6)


def bucket_width(times: DataFrame, rows: int, counted: bool) -> int:
    """The commonest step between the times, if they are the labels of buckets, and else 0.

    They are where each row has a count, or where a time comes twice or more on average.
    """
    stamps = np.sort(times.distinct().limit(_MOST_STAMPS).toArrow()["time"].to_numpy())
    if not 1 < len(stamps) < _MOST_STAMPS or not (counted or rows >= 2 * len(stamps)):
        return 0
    steps, repeats = np.unique(np.diff(stamps), return_counts=True)
    step = int(steps[repeats.argmax()])
    return step if step <= (31 * DAY if counted else DAY) else 0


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
        return Extent(first, last, extent.resolution)
    return extent
