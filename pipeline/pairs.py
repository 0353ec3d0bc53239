"""Subscriptions: from raw rows to distinct pairs."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql


def sort_pairs(rows: DataFrame, *, undirected: bool = False, tasks: int | None = None) -> DataFrame:
    """The rows by ``subscriber`` and ``topic``, each with the topic ``before`` it, in one shuffle.

    That is null in a subscriber's first row, and the row's own topic where it repeats a pair. With
    `undirected` each pair's reverse is there too, not ``listed``, after any listed copy of it.
    """

    def pair(subscriber: str, topic: str, listed: bool) -> Column:
        ends = sql.col(subscriber).alias("subscriber"), sql.col(topic).alias("topic")
        return sql.struct(*ends, sql.lit(listed).alias("listed"))

    order = [sql.col("topic")]
    if undirected:
        both = sql.array(pair("subscriber", "topic", True), pair("topic", "subscriber", False))
        rows, order = rows.select(sql.inline(both)), [*order, sql.desc("listed")]
    ranges = (
        rows.repartitionByRange(tasks, "subscriber")
        if tasks
        else rows.repartitionByRange("subscriber")
    )
    before = sql.lag("topic").over(Window.partitionBy("subscriber").orderBy(*order))
    marked = ranges.withColumn("before", before)
    return marked if undirected else marked.withColumn("listed", sql.lit(True))
