"""Raw files to an instance folder."""

import math

from pyspark.sql import DataFrame, Observation, Row, SparkSession
from pyspark.sql import functions as sql

from ..core.errors import InputError
from ..core.numbers import plain
from ..instances.output import require_replaceable, staged_folder
from ..instances.paths import AnyPath, literal_path, size_of, spark_path
from ..instances.settings import write_settings
from ..instances.tables import write_table
from .latencies import Latencies, read_latencies
from .options import Options
from .pairs import sort_pairs
from .rates import Rates, rates_from_events, rates_from_table
from .raw.columns import Role
from .raw.rows import RawRows
from .raw.scratch import scratch_in
from .raw.source import Source, open_source
from .report import Input, Report, SubscriptionsRead
from .session import session_for, spark_session

_BYTES_PER_TASK = 16 << 20
_PLAIN_PARQUET = {"parquet.enable.dictionary": False, "parquet.column.statistics.enabled": False}


def ingest(options: Options) -> Report:
    """Write the instance, on the active Spark session or on a new one, and say what was read.

    Where all paths are local, whatever can be checked without Spark is checked before it starts.
    """
    with session_for([options.out, *options.inputs], options.master):
        require_replaceable(options.out, "instance", options.inputs)
        sources = _open_sources(options)
        latencies = options.latencies and read_latencies(options.latencies, options)
        files = [part.path for source in sources.values() for part in source.parts]
        with (
            spark_session(options.master) as spark,
            staged_folder(options.out, "instance", files) as folder,
            scratch_in(folder) as scratch,
        ):
            rows = {name: RawRows.read(spark, source, scratch) for name, source in sources.items()}
            return _write_instance(spark, rows, latencies, folder, options)


def _write_instance(
    spark: SparkSession,
    rows: dict[str, RawRows],
    latencies: Latencies | None,
    folder: AnyPath,
    options: Options,
) -> Report:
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
    spark: SparkSession, rows: dict[str, RawRows], folder: AnyPath, options: Options
) -> Report:
    read: dict[str, Input] = {}
    rates = None
    for name, find_rates in (("rates", rates_from_table), ("events", rates_from_events)):
        if name in rows:
            rates = find_rates(rows[name], options)
            read[name] = rates.read
    path = folder / "subscriptions.parquet"
    subscriptions, subscribers = _write_pairs(rows["subscriptions"], path, options)
    read = {"subscriptions": subscriptions, **read}
    pairs = spark.read.schema("topic string").parquet(literal_path(path))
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
        table.write.parquet(spark_path(folder / "topics.parquet"))
    period = rates.period if rates else options.timing.period
    return Report(
        out=str(options.out),
        subscribers=subscribers,
        period=period and plain(period),
        default_rate=default,
        read=read,
        **totals.asDict(),
    )


def _write_pairs(rows: RawRows, path: AnyPath, options: Options) -> tuple[SubscriptionsRead, int]:
    """Write the distinct pairs, and count the rows and the subscribers on their way there."""
    values = rows.values(subscriber=sql.col("subscriber"), topic=sql.col("topic"))
    undirected = options.undirected or rows.source.symmetric
    marked = sort_pairs(values, undirected=undirected, tasks=_tasks_for(rows))
    topic, before, listed = sql.col("topic"), sql.col("before"), sql.col("listed")
    sound, new, seen = topic.isNotNull(), ~topic.eqNullSafe(before), Observation()
    marked.observe(
        seen,
        sql.count_if(listed).alias("rows"),
        sql.count_if(listed & ~sound).alias("malformed"),
        sql.count_if(listed & sound & ~new).alias("duplicates_merged"),
        sql.count_if(~listed & new).alias("reverses_added"),
        sql.count_if(sound & before.isNull()).alias("subscribers"),
    ).where(new).select("subscriber", "topic").write.options(**_PLAIN_PARQUET).parquet(
        spark_path(path)
    )
    counts = dict(seen.get)
    if not counts.get("rows"):
        raise InputError(f"{rows.source.path}: has no subscriptions")
    rows.require_sound(counts["malformed"], counts["rows"], options.skip_malformed)
    subscribers = counts.pop("subscribers")
    read = SubscriptionsRead(path=str(rows.source.path), columns=rows.source.columns, **counts)
    return read, subscribers


def _tasks_for(rows: RawRows) -> int | None:
    """More tasks than the session's own number, where those would each sort too much."""
    tasks = sum(size_of(part.path) for part in rows.source.parts) // _BYTES_PER_TASK
    usual = int(rows.frame.sparkSession.conf.get("spark.sql.shuffle.partitions") or 0)
    return tasks if tasks > usual else None


def _join_rates(pairs: DataFrame, rates: Rates | None) -> DataFrame:
    """Every ``topic`` with its number of ``pairs`` and its ``rate``, either of them maybe null."""
    rows = pairs.select(
        "topic", sql.lit(1).alias("pairs"), sql.lit(None).cast("double").alias("rate")
    )
    if rates is not None:
        rows = rows.unionByName(rates.frame, allowMissingColumns=True)
    return rows.groupBy("topic").agg(sql.sum("pairs").alias("pairs"), sql.max("rate").alias("rate"))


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
