"""`on_spark`: from a folder, or from tables, to an instance for the Spark engine."""

import numbers
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

from ...core.errors import InputError, unknown_name
from ...core.table import Column, Table
from ...instances.footprint import require_memory
from ...pipeline.session import plain_errors
from ...problems.b3m.instance import B3m
from ...problems.subscribers import SUBSCRIBERS, read_subscribers
from ...problems.workload import SUBSCRIPTIONS, Workload, needed
from ..loading import dialect_of, from_folder
from ..machine_types import EachType
from ..problem import find_problem
from .folders import Folder, Location
from .instance import EachTypeOnSpark, OnSpark, Sharded, ShardedPlacing
from .ordered import shard_in_order
from .rows import Rows, collected
from .shards import Shards
from .workload import Census, Shard, shard_count, shard_workload, take_census

_ON_SPARK = {
    **dict.fromkeys(("mcss", "maxdatarcvd", "b3m", "fb3m"), ("subscriptions",)),
    "cluster": ("subscriptions", "publications"),
}
"""The tables that the driver does not read."""
_MOST_PARTITIONS = 1_000_000


class _Given:
    """Tables that the caller holds, in the place of a folder."""

    name = "the tables"

    def __init__(self, spark: SparkSession, tables: Mapping[str, Any]) -> None:
        self.spark, self._tables = spark, tables

    def settings(self) -> dict[str, Any]:
        return {}

    def table(self, name: str, columns: Sequence[Column]) -> Table | None:
        given = self._tables.get(name)
        return None if given is None else collected(name, given, columns)

    def rows(self, name: str, columns: Sequence[Column]) -> Rows | None:
        given = self._tables.get(name)
        return None if given is None else Rows.of(self.spark, name, given, columns)


def on_spark(
    spark: SparkSession,
    source: Location | Mapping[str, Any],
    problem: str | None = None,
    *,
    partitions: int | None = None,
    **parameters: Any,
) -> OnSpark[Any]:
    """An instance that `solve` solves on this Spark session, whose settings are left alone.

    Parameters
    ----------
    source
        An instance folder, as a path or as any URI that Spark can read. Or the tables by name:
        Spark DataFrames, or anything that `from_tables` takes.
    problem, parameters
        These win over the folder's ``instance.toml``.
    partitions
        The default is one for every three million subscriptions.
    """
    return on_spark_with_defaults(spark, source, problem, parameters, {}, partitions)


def on_spark_with_defaults(
    spark: SparkSession,
    source: Location | Mapping[str, Any],
    problem: str | None,
    parameters: Mapping[str, Any],
    defaults: Mapping[str, Any],
    partitions: int | None,
) -> Any:
    """As `on_spark`, with `defaults` for the parameters that neither caller nor file sets."""
    _require_arguments(spark, source, partitions)
    with plain_errors():
        tables = (
            _Given(spark, source)
            if isinstance(source, Mapping)
            else Folder(spark, source, dialect_of(parameters))
        )
        settings = tables.settings()
        named = problem or settings.get("problem")
        large = _ON_SPARK.get(named, ()) if isinstance(named, str) else ()
        if named is not None and not large and isinstance(tables, Folder):
            require_memory(tables.path, find_problem(named).footprint)

        @cache
        def table(name: str, columns: Sequence[Column]) -> Table | None:
            if name in large:
                return Table(pa.table({c.name: pa.nulls(0, pa.string()) for c in columns}), name)
            return tables.table(name, columns)

        loaded: Any = from_folder(tables.name, settings, table, problem, parameters, defaults)
        on_driver = loaded.first if isinstance(loaded, EachType) else loaded
        if isinstance(source, Mapping) and (unknown := source.keys() - on_driver.schema.keys()):
            raise InputError(unknown_name("table", min(unknown), on_driver.schema))
        instance = (
            _spread(tables, table, on_driver, partitions) if large else OnSpark(spark, on_driver)
        )
        return EachTypeOnSpark(loaded, instance) if isinstance(loaded, EachType) else instance


def _spread(
    tables: Folder | _Given,
    table: Callable[[str, Sequence[Column]], Table | None],
    on_driver: Any,
    partitions: int | None,
) -> OnSpark[Any]:
    topics = needed(lambda name: table(name, on_driver.schema[name]), "topics")
    if on_driver.problem == "cluster":
        return _cluster(tables, on_driver, topics.source, partitions)
    began = time.monotonic()
    listed = table("subscribers", SUBSCRIBERS) if "subscribers" in on_driver.schema else None
    shards, census = _shard(tables, on_driver.workload, topics.source, listed, partitions)
    if listed is not None:
        census.topics.traits.require_matches(listed)
    census.topics.require_exact_sums(topics)
    on_driver = _with_audience(on_driver, census.topics, topics)
    kind = Sharded if isinstance(on_driver, B3m) else ShardedPlacing
    return kind(tables.spark, on_driver, shards, census.subscribers, time.monotonic() - began)


def _require_arguments(spark: object, source: object, partitions: object) -> None:
    if not hasattr(spark, "createDataFrame"):
        raise InputError(f"on_spark takes a Spark session first, not {spark!r}")
    if not isinstance(source, str | os.PathLike | Mapping):
        raise InputError(f"on_spark takes a folder, or a dict of tables, not {source!r}")
    counted = isinstance(partitions, numbers.Integral) and 1 <= int(partitions) <= _MOST_PARTITIONS
    if partitions is not None and not counted:
        raise InputError(f"partitions is {partitions!r}: must be from 1 to {_MOST_PARTITIONS:,}")


def _shard(
    tables: Folder | _Given, topics: Workload, source: str, listed: Table | None, count: int | None
) -> tuple[Shards[Shard], Census]:
    files = tables.parquet_files() if isinstance(tables, Folder) and listed is None else []
    if in_order := shard_in_order(tables.spark, files, topics, count):
        return in_order
    pairs = _subscriptions(tables, SUBSCRIPTIONS)
    topic = sql.when(sql.col("fault").isNull(), sql.col("topic")).alias("topic")
    frames = {"subscriptions": pairs.frame.select("subscriber", topic)}
    if listed is not None:
        frames["subscribers"] = tables.spark.createDataFrame(read_subscribers(listed))
    shards = shard_workload(frames, topics, int(count or shard_count(pairs.frame.count())), pairs)
    census = take_census(shards, topics)
    if census.bad_rows:
        raise _first_fault(pairs, topics.topic_ids, source)
    return shards, census


def _cluster(tables: Folder | _Given, bare: Any, source: str, count: int | None) -> OnSpark[Any]:
    from .cluster import with_messaging

    rows = {"subscriptions": _subscriptions(tables, bare.schema["subscriptions"])}
    if publications := tables.rows("publications", bare.schema["publications"]):
        rows["publications"] = publications
    return OnSpark(tables.spark, with_messaging(tables.spark, bare, rows, source, count))


def _subscriptions(tables: Folder | _Given, columns: Sequence[Column]) -> Rows:
    if (rows := tables.rows("subscriptions", columns)) is None:
        raise InputError(
            f"{tables.name}: the instance has no subscriptions table "
            "(subscriptions.csv or subscriptions.parquet)"
        )
    if rows.frame.isEmpty():
        raise InputError(f"{tables.name}: has no subscriptions. Use the local engine")
    return rows


def _first_fault(pairs: Rows, topic_ids: pa.Array, source: str) -> InputError:
    known = pairs.frame.sparkSession.createDataFrame(pa.table({"known": topic_ids}))
    joined = pairs.frame.join(known, sql.col("topic") == sql.col("known"), "left")
    bad = joined.where(sql.col("fault").isNotNull() | sql.col("known").isNull())
    row = bad.orderBy("origin").head(1)[0]
    cause = row["fault"] or f"topic {row['topic']!r} is not in {source}"
    return InputError(f"{pairs.places([row['origin']])[0]}: {cause}")


def _with_audience(on_driver: Any, workload: Workload, topics: Table) -> Any:
    if not isinstance(on_driver, B3m):
        return replace(on_driver, workload=workload)
    own_costs = "cost" in topics.data.column_names
    return on_driver.from_workload(
        workload, on_driver.parameters, on_driver.cost if own_costs else None
    )
