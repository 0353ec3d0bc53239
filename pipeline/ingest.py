"""Raw files to an instance folder."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Observation, SparkSession
from pyspark.sql import functions as sql

from ..core.arrays import Floats, Ints
from ..core.arrow import compute, from_numpy, to_numpy
from ..core.errors import InputError
from ..core.numbers import plain
from ..instances.output import require_replaceable, staged_folder
from ..instances.paths import AnyPath, literal_path, scratch_in, spark_path
from ..instances.tables import write_table
from ..instances.text.files import parts
from ..instances.text.source import Role, open_source
from ..problems.ids import number_ids
from .events import rates_from_events
from .latencies import Latencies, read_latencies
from .log_columns import open_events
from .options import Options
from .pairs import sort_pairs
from .rates import Rates, read_rates, total_rate
from .raw.rows import RawRows
from .report import Input, Report, SubscriptionsRead
from .session import session_for, spark_session
from .settings import KEPT, Earlier

_BYTES_PER_TASK = 16 << 20
_PLAIN_PARQUET = {"parquet.enable.dictionary": False, "parquet.column.statistics.enabled": False}


def ingest(options: Options) -> Report:
    """Write the instance, on the active Spark session or on a new one, and say what was read.

    Where all paths are local, whatever can be checked without Spark is checked before it starts.
    """
    with session_for([options.out, *options.inputs], options.master):
        edited = require_replaceable(options.out, "instance", options.inputs, KEPT)
        earlier = Earlier.at(options.out, edited)
        roles = [
            Role("subscriber", "--subscriber-column", options.subscriber_column, 0),
            Role("topic", "--topic-column", options.topic_column, 1),
        ]
        source = open_source(options.subscriptions, roles, options.dialect, options.undirected)
        rates = read_rates(options) if options.rates else None
        log = open_events(options) if options.events else None
        latencies = options.latencies and read_latencies(options.latencies, options)
        files = [file for path in options.inputs for file in parts(path)]
        with (
            spark_session(options.master) as spark,
            staged_folder(options.out, "instance", files, KEPT) as folder,
            scratch_in(folder) as scratch,
        ):
            if log:
                rates = rates_from_events(spark, log, scratch, options)
            rates = rates and earlier.settle(rates, options.timing.period)
            rows = RawRows.read(spark, source, scratch)
            report = _write_tables(spark, rows, rates, folder, options)
            if latencies:
                _require_nodes(rows, latencies, options)
                write_table(folder, "links", latencies.links, "parquet")
                report.read["latencies"] = latencies.read
            problem = options.problem or ("wtco" if latencies else None)
            kept = earlier.write(folder, problem, report.period, not options.timing.period)
            return replace(report, kept=kept)


def _write_tables(
    spark: SparkSession, rows: RawRows, rates: Rates | None, folder: AnyPath, options: Options
) -> Report:
    path = folder / "subscriptions.parquet"
    subscriptions, subscribers = _write_pairs(rows, path, options)
    read: dict[str, Input] = {"subscriptions": subscriptions}
    if rates:
        read["events" if options.events else "rates"] = rates.read
    written = spark.read.schema("topic string").parquet(literal_path(path))
    ids, pairs, rate = _topics(written, rates and rates.topics.data)
    merged = subscriptions.malformed + subscriptions.duplicates_merged
    if pairs.sum() != subscriptions.rows + subscriptions.reverses_added - merged:
        raise InputError(f"{options.out}: the executors do not share this folder. Give a URI")
    unrated, default = np.isnan(rate), options.default_rate or 0.0
    rate = np.where(unrated, default, rate)
    total = total_rate(options.inputs[-1], rate)
    # A log need not mention a quiet topic, but one that mentions none has the wrong column or ids.
    quiet = options.events and pairs[~unrated].any()
    if rates and options.default_rate is None and unrated.any() and not quiet:
        raise _without_rate(rows, ids.take(from_numpy(np.flatnonzero(unrated))), options)
    if options.has_rates:
        table = pa.Table.from_arrays([ids, from_numpy(rate)], ["topic", "rate"])
        write_table(folder, "topics", rates.extend(table) if rates else table, "parquet")
    period = rates.period if rates else options.timing.period
    return Report(
        out=str(options.out),
        pairs=int(pairs.sum()),
        subscribers=subscribers,
        topics=len(rate),
        total_rate=total,
        period=period and plain(period),
        topics_without_subscribers=int(np.count_nonzero(pairs == 0)),
        topics_without_rate=int(unrated.sum()),
        subscriptions_without_rate=int(pairs[unrated].sum()),
        default_rate=default,
        read=read,
    )


def _topics(pairs: DataFrame, rates: pa.Table | None) -> tuple[pa.Array, Ints, Floats]:
    """Each topic that is subscribed to or has a rate, in order, with its pairs and rate, or NaN.

    Topics are few beside the pairs, so the driver joins and sorts them.
    """
    counts = pairs.groupBy("topic").count().toArrow()
    tables = [counts] if rates is None else [counts, rates]
    named = [chunk for table in tables for chunk in table["topic"].cast(pa.large_string()).chunks]
    ids, number = number_ids(pa.chunked_array(named))
    count, rate = np.zeros(len(ids), np.int64), np.full(len(ids), np.nan)
    count[number[: len(counts)]] = to_numpy(counts["count"])
    if rates is not None:
        rate[number[len(counts) :]] = to_numpy(rates["rate"])
    order = to_numpy(compute.sort_indices(ids))
    return ids.take(from_numpy(order)), count[order], rate[order]


def _write_pairs(rows: RawRows, path: AnyPath, options: Options) -> tuple[SubscriptionsRead, int]:
    """Write the distinct pairs, and count the rows and the subscribers on their way there."""
    values = rows.values(subscriber=sql.col("subscriber"), topic=sql.col("topic"))
    undirected = options.undirected or rows.source.layout.symmetric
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
    read = SubscriptionsRead(**rows.source.summary, **counts)
    return read, subscribers


def _bounds(rows: RawRows, undirected: bool) -> list[str]:
    """Subscribers that cut the rows into tasks of about equal size.

    Spark's own ranges would parse every row twice. This filter comes before the parsing.
    """
    tasks = -(-sum(part.path.stat().st_size for part in rows.source.parts) // _BYTES_PER_TASK)
    if tasks == 1:
        return []
    some = rows.frame.where(sql.col("origin.order") % (_BYTES_PER_TASK // 2048 + 1) == 0)
    ends = ["subscriber", "topic"] if undirected else ["subscriber"]
    ids = sorted(id for row in some.select(*ends).collect() for id in row if id)
    return sorted({ids[len(ids) * task // tasks] for task in range(1, tasks) if ids})


def _mentions(rows: RawRows, role: str, ids: pa.Array, join: str, options: Options) -> DataFrame:
    """Each ``id`` in this role, with its ``origin``, that is among the `ids` or, by `join`, not."""
    ends = ["subscriber", "topic"] if options.undirected or rows.source.layout.symmetric else [role]
    sound = rows.frame.where(sql.col("fault").isNull())
    listed = rows.frame.sparkSession.createDataFrame(pa.Table.from_arrays([ids], ["id"]))
    return sound.select(sql.explode(sql.array(*ends)).alias("id"), "origin").join(
        listed, "id", join
    )


def _without_rate(rows: RawRows, topics: pa.Array, options: Options) -> InputError:
    row = rows.first(_mentions(rows, "topic", topics, "semi", options))
    cause = (
        f"has no event in {options.events}, nor has any other subscribed topic. Check "
        "--event-topic-column"
        if options.events
        else f"has no rate in {options.rates}"
    )
    return InputError(
        f"{rows.place(row)}: topic {row['id']!r} {cause}. --default-rate R gives a rate to such "
        f"topics ({len(topics):,} in all)"
    )


def _require_nodes(rows: RawRows, latencies: Latencies, options: Options) -> None:
    """Raise at the first subscriber that the latencies do not name."""
    names = latencies.nodes
    strangers = _mentions(rows, "subscriber", names, "anti", options)
    if not strangers.isEmpty():
        row = rows.first(strangers)
        raise InputError(
            f"{rows.place(row)}: subscriber {row['id']!r} is not in {options.latencies}, "
            f"whose nodes go from {names[0].as_py()!r} to {names[-1].as_py()!r}"
        )
