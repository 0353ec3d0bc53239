"""Raw files to an instance folder."""

import math

import numpy as np
import pyarrow as pa
from pyspark.sql import Observation, SparkSession
from pyspark.sql import functions as sql

from ..core.arrow import from_numpy
from ..core.errors import InputError
from ..core.numbers import plain
from ..instances.output import require_replaceable, staged_folder
from ..instances.paths import AnyPath, literal_path, size_of, spark_path
from ..instances.settings import SETTINGS, write_settings
from ..instances.tables import write_table
from ..instances.text.files import parts
from .events import rates_from_events
from .held_rates import HeldRates, open_rates
from .latencies import Latencies, read_latencies
from .options import Options
from .pairs import sort_pairs
from .rates import Rates, rates_from_table
from .raw.columns import Role
from .raw.rows import RawRows
from .raw.scratch import scratch_in
from .raw.source import Source, open_source
from .report import Input, Report, SubscriptionsRead
from .session import session_for, spark_session
from .topics import Topics

_BYTES_PER_TASK = 16 << 20
_PLAIN_PARQUET = {"parquet.enable.dictionary": False, "parquet.column.statistics.enabled": False}


def ingest(options: Options) -> Report:
    """Write the instance, on the active Spark session or on a new one, and say what was read.

    Where all paths are local, whatever can be checked without Spark is checked before it starts.
    """
    with session_for([options.out, *options.inputs], options.master):
        require_replaceable(options.out, "instance", options.inputs, [SETTINGS])
        sources, held = _open_sources(options)
        latencies = options.latencies and read_latencies(options.latencies, options)
        files = [part.path for source in sources.values() for part in source.parts]
        files += parts(options.rates) if options.rates else []
        with (
            spark_session(options.master) as spark,
            staged_folder(options.out, "instance", files, [SETTINGS]) as folder,
            scratch_in(folder) as scratch,
        ):
            rows = {name: RawRows.read(spark, source, scratch) for name, source in sources.items()}
            return _write_instance(spark, rows, held, latencies, folder, options)


def _write_instance(
    spark: SparkSession,
    rows: dict[str, RawRows],
    held: HeldRates | None,
    latencies: Latencies | None,
    folder: AnyPath,
    options: Options,
) -> Report:
    report = _write_tables(spark, rows, held, folder, options)
    if latencies:
        _require_nodes(spark, rows["subscriptions"], latencies, options)
        write_table(folder, "links", latencies.links, "parquet")
        report.read["latencies"] = latencies.read
    problem = options.problem or ("wtco" if latencies else None)
    settings = {"problem": problem, "period": report.period}
    settings["rates_are"] = "counts" if options.events and not report.period else None
    write_settings(folder, {key: value for key, value in settings.items() if value is not None})
    return report


def open_events(options: Options) -> Source:
    assert options.events is not None
    timed = options.timing.needs_times or bool(options.time_format)
    roles = [
        Role("topic", "--event-topic-column", options.event_topic_column),
        Role("time", "--time-column", options.time_column, optional=not timed),
    ]
    return open_source(options.events, roles, options.header)


def _open_sources(options: Options) -> tuple[dict[str, Source], HeldRates | None]:
    """What Spark is to read, and the rates if the driver has read them."""
    header = options.header
    roles = [
        Role("subscriber", "--subscriber-column", options.subscriber_column, 0),
        Role("topic", "--topic-column", options.topic_column, 1),
    ]
    sources = {
        "subscriptions": open_source(options.subscriptions, roles, header, options.undirected)
    }
    if options.rates:
        if isinstance(rates := open_rates(options), HeldRates):
            return sources, rates
        sources["rates"] = rates
    if options.events:
        sources["events"] = open_events(options)
    return sources, None


def _write_tables(
    spark: SparkSession,
    rows: dict[str, RawRows],
    held: HeldRates | None,
    folder: AnyPath,
    options: Options,
) -> Report:
    read: dict[str, Input] = {"rates": held.read} if held else {}
    rates = held and Rates(held.topics.data, held.period, held.read)
    for name, find_rates in (("rates", rates_from_table), ("events", rates_from_events)):
        if name in rows:
            rates = find_rates(rows[name], options)
            read[name] = rates.read
    path = folder / "subscriptions.parquet"
    subscriptions, subscribers = _write_pairs(rows["subscriptions"], path, options)
    read = {"subscriptions": subscriptions, **read}
    pairs = spark.read.schema("topic string").parquet(literal_path(path))
    topics, default = Topics.of(pairs, rates and rates.table), options.default_rate or 0.0
    merged = subscriptions.malformed + subscriptions.duplicates_merged
    if topics.pairs.sum() != subscriptions.rows + subscriptions.reverses_added - merged:
        raise InputError(f"{options.out}: the executors do not share this folder. Give a URI")
    unrated = np.isnan(topics.rate)
    rate = np.where(unrated, default, topics.rate)
    with np.errstate(over="ignore"):
        total_rate = float(rate.sum())
    if not math.isfinite(total_rate):
        raise InputError(f"{options.inputs[-1]}: the sum of the rates overflows. Rescale them")
    if options.has_rates and options.default_rate is None and unrated.any():
        _require_rates(rows["subscriptions"], topics, options)
    if options.has_rates:
        table = pa.Table.from_arrays([topics.ids, from_numpy(rate)], ["topic", "rate"])
        write_table(folder, "topics", held.extend(table) if held else table, "parquet")
    period = rates.period if rates else options.timing.period
    return Report(
        out=str(options.out),
        pairs=int(topics.pairs.sum()),
        subscribers=subscribers,
        topics=len(rate),
        total_rate=total_rate,
        period=period and plain(period),
        topics_without_subscribers=int(np.count_nonzero(topics.pairs == 0)),
        topics_without_rate=int(unrated.sum()),
        subscriptions_without_rate=int(topics.pairs[unrated].sum()),
        default_rate=default,
        read=read,
    )


def _write_pairs(rows: RawRows, path: AnyPath, options: Options) -> tuple[SubscriptionsRead, int]:
    """Write the distinct pairs, and count the rows and the subscribers on their way there."""
    values = rows.values(subscriber=sql.col("subscriber"), topic=sql.col("topic"))
    undirected = options.undirected or rows.source.symmetric
    marked = sort_pairs(values, undirected=undirected, bounds=_bounds(rows, undirected))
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


def _bounds(rows: RawRows, undirected: bool) -> list[str]:
    """Subscribers that cut the rows into tasks of about equal size.

    Spark's own ranges would parse every row twice. This filter comes before the parsing.
    """
    tasks = -(-sum(size_of(part.path) for part in rows.source.parts) // _BYTES_PER_TASK)
    if tasks == 1:
        return []
    some = rows.frame.where(sql.col("origin.order") % (_BYTES_PER_TASK // 2048 + 1) == 0)
    ends = ["subscriber", "topic"] if undirected else ["subscriber"]
    ids = sorted(id for row in some.select(*ends).collect() for id in row if id)
    return sorted({ids[len(ids) * task // tasks] for task in range(1, tasks) if ids})


def _require_rates(rows: RawRows, topics: Topics, options: Options) -> None:
    """Raise at the first subscription to a topic that has no rate.

    A log need not mention a quiet topic, but one that mentions none has the wrong column or ids.
    """
    if options.events and topics.pairs[~np.isnan(topics.rate)].any():
        return
    unrated = topics.unrated()
    ends = ["topic", "subscriber"] if options.undirected or rows.source.symmetric else ["topic"]
    sound = rows.frame.where(sql.col("fault").isNull())
    mentions = sound.select(sql.explode(sql.array(*ends)).alias("topic"), "origin")
    row = rows.first(
        mentions.join(rows.frame.sparkSession.createDataFrame(unrated), "topic", "semi")
    )
    cause = (
        f"has no event in {options.events}, nor has any other subscribed topic. Check "
        "--event-topic-column"
        if options.events
        else f"has no rate in {options.rates}"
    )
    raise InputError(
        f"{rows.place(row)}: topic {row['topic']!r} {cause}. --default-rate R gives a rate to such "
        f"topics ({len(unrated):,} in all)"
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
