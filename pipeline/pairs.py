"""Subscriptions: from raw rows to distinct pairs."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql


def sort_pairs(
    rows: DataFrame, *, undirected: bool = False, bounds: Sequence[str] = ()
) -> DataFrame:
    """The rows by ``subscriber`` and ``topic``, each with the topic ``before`` it, in one shuffle.

    That is null in a subscriber's first row, and the row's own topic where it repeats a pair. With
    `undirected` each pair's reverse is there too, not ``listed``, after any listed copy of it. Each
    of the ascending `bounds` is the first subscriber of a further task.
    """

    def pair(subscriber: str, topic: str, listed: bool) -> Column:
        ends = sql.col(subscriber).alias("subscriber"), sql.col(topic).alias("topic")
        return sql.struct(*ends, sql.lit(listed).alias("listed"))

    order = [sql.col("topic")]
    if undirected:
        both = sql.array(pair("subscriber", "topic", True), pair("topic", "subscriber", False))
        rows, order = rows.select(sql.inline(both)), [*order, sql.desc("listed")]
    ranges = _with_range(rows, bounds).repartitionById(len(bounds) + 1, "range")
    before = sql.lag("topic").over(Window.partitionBy("subscriber", "range").orderBy(*order))
    marked = ranges.withColumn("before", before)
    return marked if undirected else marked.withColumn("listed", sql.lit(True))


def _with_range(rows: DataFrame, bounds: Sequence[str]) -> DataFrame:
    """The number of bounds up to each row's subscriber, by bisection."""
    listed, below = sql.lit(list(bounds)), sql.col("range")
    rows = rows.withColumn("range", sql.lit(0))
    for bit in reversed(range(len(bounds).bit_length())):
        passed = sql.get(listed, below + (2**bit - 1)) <= sql.col("subscriber")
        rows = rows.withColumn("range", below + sql.when(passed, 2**bit).otherwise(0))
    return rows
