"""Raw files to an instance folder."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

from pyspark.sql import DataFrame, Observation, Row, SparkSession
from pyspark.sql import functions as sql

from ..core.errors import InputError
from ..core.numbers import plain
from ..instances.output import require_replaceable, staged_folder
from ..instances.settings import write_settings
from ..instances.tables import write_table
from .latencies import Latencies, read_latencies
from .options import Options
from .pairs import count_pairs
from .rates import Rates, rates_from_events, rates_from_table
from .raw.columns import Role
from .raw.rows import RawRows
from .raw.scratch import Scratch, literal_path
from .raw.source import Source, open_source
from .report import Input, Report, SubscriptionsRead
from .session import spark_session


def ingest(options: Options) -> Report:
    """Write the instance, on the active Spark session or on a new one, and say what was read.

    Whatever can be checked without Spark is checked before it starts.
    """
    require_replaceable(options.out, "instance", options.inputs)
    sources = _open_sources(options)
    latencies = options.latencies and read_latencies(options.latencies, options)
    with (
        spark_session(options.master) as spark,
        staged_folder(options.out, "instance", options.inputs) as folder,
        TemporaryDirectory(prefix="scratch", dir=folder) as scratch_folder,
    ):
        scratch = Scratch(Path(scratch_folder))
        rows = {name: RawRows.read(spark, source, scratch) for name, source in sources.items()}
        report = _write_tables(spark, rows, folder, options)
        if latencies:
            _require_nodes(spark, rows["subscriptions"], latencies, options)
            write_table(folder, "links", latencies.links, "parquet")
            report.read["latencies"] = latencies.read
        problem = options.problem or ("wtco" if latencies else None)
        settings = {"problem": problem, "period": report.period}
        settings["rates_are"] = "counts" if options.events and not report.period else None
        write_settings(folder, {key: value for key, value in settings.items() if value is not None})
    return report


def _open_sources(options: Options) -> dict[str, Source]:
    header, timed = options.header, options.timing.needs_times or bool(options.time_format)
    roles = [
        Role("subscriber", "--subscriber-column", options.subscriber_column, 0),
        Role("topic", "--topic-column", options.topic_column, 1),
    ]
    sources = {
        "subscriptions": open_source(options.subscriptions, roles, header, options.undirected)
    }
    if options.rates:
        roles = [
            Role("topic", "--rate-topic-column", options.rate_topic_column, 0),
            Role("rate", "--rate-column", options.rate_column, 1),
        ]
        sources["rates"] = open_source(options.rates, roles, header)
    if options.events:
        roles = [
            Role("topic", "--event-topic-column", options.event_topic_column),
            Role("time", "--time-column", options.time_column, optional=not timed),
        ]
        sources["events"] = open_source(options.events, roles, header)
    return sources


def _write_tables(
    spark: SparkSession, rows: dict[str, RawRows], folder: Path, options: Options
) -> Report:
    read: dict[str, Input] = {}
    rates = None
    for name, find_rates in (("rates", rates_from_table), ("events", rates_from_events)):
        if name in rows:
            rates = find_rates(rows[name], options)
            read[name] = rates.read
    path = folder / "subscriptions.parquet"
    read = {"subscriptions": _write_pairs(rows["subscriptions"], path, options), **read}
    pairs = spark.read.parquet(literal_path(path))
    topics = _join_rates(pairs, rates).localCheckpoint()
    default = options.default_rate or 0.0
    rate, unrated = sql.coalesce("rate", sql.lit(default)), sql.col("rate").isNull()
    totals = topics.agg(
        sql.sum("pairs").alias("pairs"),
        sql.count("*").alias("topics"),
        sql.sum(rate).alias("total_rate"),
        sql.count_if(sql.col("pairs").isNull()).alias("topics_without_subscribers"),
        sql.count_if(unrated).alias("topics_without_rate"),
        sql.sum(sql.when(unrated, sql.col("pairs")).otherwise(0)).alias(
            "subscriptions_without_rate"
        ),
    ).head(1)[0]
    if not math.isfinite(totals["total_rate"]):
        raise InputError(f"{options.inputs[-1]}: the sum of the rates overflows. Rescale them")
    if options.has_rates and options.default_rate is None and totals["topics_without_rate"]:
        _require_rates(rows["subscriptions"], topics.where(unrated), totals, options)
    if options.has_rates:
        table = topics.select("topic", rate.alias("rate")).orderBy("topic")
        table.write.parquet(f"file:{folder / 'topics.parquet'}")
    period = rates.period if rates else options.timing.period
    return Report(
        out=str(options.out),
        subscribers=pairs.select("subscriber").distinct().count(),
        period=period and plain(period),
        default_rate=default,
        read=read,
        **totals.asDict(),
    )


def _write_pairs(rows: RawRows, path: Path, options: Options) -> SubscriptionsRead:
    """Write the distinct pairs, and count the rows on their way there."""
    values = rows.values(subscriber=sql.col("subscriber"), topic=sql.col("topic"))
    counted = count_pairs(values, undirected=options.undirected or rows.source.symmetric)
    sound, copies, seen = sql.col("topic").isNotNull(), sql.col("rows"), Observation()
    counted.observe(
        seen,
        sql.sum(copies).alias("rows"),
        sql.sum(sql.when(~sound, copies).otherwise(0)).alias("malformed"),
        sql.sum(sql.when(sound & (copies > 0), copies - 1).otherwise(0)).alias("duplicates_merged"),
        sql.count_if(sound & (copies == 0)).alias("reverses_added"),
    ).where(sound).drop("rows").write.parquet(f"file:{path}")
    counts = seen.get
    if not counts.get("rows"):
        raise InputError(f"{rows.source.path}: has no subscriptions")
    rows.require_sound(counts["malformed"], counts["rows"], options.skip_malformed)
    return SubscriptionsRead(path=str(rows.source.path), columns=rows.source.columns, **counts)


def _join_rates(pairs: DataFrame, rates: Rates | None) -> DataFrame:
    """Every ``topic`` with its number of ``pairs`` and its ``rate``, either of them maybe null."""
    subscribed = pairs.groupBy("topic").agg(sql.count("*").alias("pairs"))
    if rates is None:
        return subscribed.withColumn("rate", sql.lit(None).cast("double"))
    return subscribed.join(rates.frame, "topic", "full")


def _require_rates(rows: RawRows, unrated: DataFrame, totals: Row, options: Options) -> None:
    """Raise at the first subscription to a topic that has no rate.

    A log need not mention a quiet topic, but one that mentions none has the wrong column or ids.
    """
    if options.events and totals["subscriptions_without_rate"] < totals["pairs"]:
        return
    ends = ["topic", "subscriber"] if options.undirected or rows.source.symmetric else ["topic"]
    sound = rows.frame.where(sql.col("fault").isNull())
    mentions = sound.select(sql.explode(sql.array(*ends)).alias("topic"), "origin")
    row = rows.first(mentions.join(unrated, "topic", "semi"))
    cause = (
        f"has no event in {options.events}, nor has any other subscribed topic. Check "
        "--event-topic-column"
        if options.events
        else f"has no rate in {options.rates}"
    )
    raise InputError(
        f"{rows.place(row)}: topic {row['topic']!r} {cause}. --default-rate R gives a rate to such "
        f"topics ({totals['topics_without_rate']:,} in all)"
    )


def _require_nodes(
    spark: SparkSession, rows: RawRows, latencies: Latencies, options: Options
) -> None:
    """Raise at the first subscriber that the latencies do not name."""
    ends = (
        ["subscriber", "topic"] if options.undirected or rows.source.symmetric else ["subscriber"]
    )
    sound = rows.frame.where(sql.col("fault").isNull())
    mentions = sound.select(sql.explode(sql.array(*ends)).alias("node"), "origin")
    strangers = mentions.join(spark.createDataFrame(latencies.nodes), "node", "anti")
    if not strangers.isEmpty():
        row, names = rows.first(strangers), latencies.nodes["node"]
        raise InputError(
            f"{rows.place(row)}: subscriber {row['node']!r} is not in {options.latencies}, "
            f"whose nodes go from {names[0].as_py()!r} to {names[-1].as_py()!r}"
        )
