"""Subscriptions: from raw rows to distinct pairs."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql


def count_pairs(rows: DataFrame, *, undirected: bool = False) -> DataFrame:
    """Each distinct ``subscriber`` and ``topic``, in that order, with its number of ``rows``.

    With `undirected` each pair's reverse is there too, with 0 rows unless it was listed itself.
    """

    def pair(subscriber: str, topic: str, count: int) -> Column:
        ends = sql.col(subscriber).alias("subscriber"), sql.col(topic).alias("topic")
        return sql.struct(*ends, sql.lit(count).alias("rows"))

    listed, reverse = pair("subscriber", "topic", 1), pair("topic", "subscriber", 0)
    if undirected:
        rows = rows.select(sql.inline(sql.array(listed, reverse)))
    else:
        rows = rows.withColumn("rows", sql.lit(1))
    counted = rows.groupBy("subscriber", "topic").agg(sql.sum("rows").alias("rows"))
    return counted.orderBy("subscriber", "topic")
