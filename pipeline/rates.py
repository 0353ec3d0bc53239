"""The rate of each topic, from a rate table, with the input's faults checked."""

from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from ..core.arrow import compute, to_numpy
from ..core.errors import InputError
from ..instances.text.totals import TOTAL, find_total
from .options import Merge, Options
from .raw.cells import parse_rates
from .raw.rows import RawRows
from .report import Input, RatesRead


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
