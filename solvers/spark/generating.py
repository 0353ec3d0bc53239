"""`generate` on Spark: each task draws and writes its own blocks of twitter's subscribers."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from ...core.arrow import ids_of, numbered
from ...core.errors import InputError
from ...instances.folders import LARGEST_CSV, write_instance
from ...instances.generators import twitter
from ...instances.generators.social import instance_on
from ...instances.output import require_replaceable, staged_folder
from ...instances.paths import AnyPath, spark_path
from ...instances.settings import write_settings
from ...instances.tables import write_table
from ...instances.text.files import parts
from ...problems.base import Instance
from ...problems.workload import Workload, pair_keys
from ..generating import generate_with

_BLOCKS_PER_TASK = 16


def generate_on_spark(
    spark: SparkSession,
    out: AnyPath,
    family: str,
    problem: str | None = None,
    *,
    seed: int = 0,
    format: str | None = None,
    tasks: int | None = None,
    **given: Any,
) -> str:
    """Write the instance that `generate` gives, row for row, and say its problem and size.

    The other families come from one stream of random numbers, so the driver draws them.
    """
    require_replaceable(out, "instance")
    if family != "twitter":
        instance = generate_with(None, family, problem, seed, given)
        write_instance(instance, out, format)
        return f"{instance.problem}, {instance.describe()}"
    drawing = _Drawing(spark, tasks)
    instance = generate_with(drawing.without_pairs, family, problem, seed, given)
    parquet = format == "parquet" or (format is None and drawing.pairs > LARGEST_CSV)
    with staged_folder(out, "instance") as folder:
        for name, table in instance.tables().items():
            if name != "subscriptions":
                write_table(folder, name, table, "parquet" if parquet else "csv")
        if not drawing.write_pairs(folder, "parquet" if parquet else "csv"):
            raise InputError(f"{out}: the executors do not share this folder. Give a URI")
        write_settings(folder, {"problem": instance.problem, **instance.settings()})
    graph = drawing.graph
    sizes = f"{graph.topics:,} topics, {graph.subscribers:,} subscribers, {drawing.pairs:,} pairs"
    return f"{instance.problem}, {sizes}"


class _Drawing:
    """Draws the graph twice: for the totals that the parameters rest on, and to write it."""

    graph: twitter.Graph
    pairs: int

    def __init__(self, spark: SparkSession, tasks: int | None) -> None:
        self._spark, self._tasks = spark, tasks

    def without_pairs(
        self,
        rng: np.random.Generator,
        problem: str,
        parameters: dict[str, Any],
        scale: float,
        unequal: bool,
    ) -> Instance[Any]:
        """A generator of the instance less its subscriptions."""
        self.graph = graph = twitter.draw(rng, scale)
        totals = self._blocks().mapInArrow(partial(_totals, graph), "pairs long, cost long")
        self.pairs, full_cost = totals.agg(sql.sum("pairs"), sql.sum("cost")).head(1)[0]
        nobody, none = numbered("s", 0), np.empty(0, np.int32)
        topics = Workload.from_pairs(
            numbered("t", graph.topics), replace(graph).rate, nobody, none, none
        )
        return instance_on(rng, topics, float(full_cost), problem, parameters, unequal)

    def write_pairs(self, folder: AnyPath, format: str) -> bool:
        """Whether the driver sees what was written."""
        rows = self._blocks().mapInArrow(
            partial(_pairs, self.graph), "subscriber string, topic string"
        )
        path = folder / f"subscriptions.{format}"
        rows.write.save(spark_path(path), format, header=True)
        return bool(parts(path))

    def _blocks(self) -> DataFrame:
        """Consecutive ranges, so that the files in name order hold the rows in order."""
        blocks = self.graph.blocks
        return self._spark.range(0, blocks, 1, self._tasks or -(-blocks // _BLOCKS_PER_TASK))


def _totals(graph: twitter.Graph, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for block in _numbers(batches):
        topic = graph.block(block)[1]
        yield pa.record_batch({"pairs": [len(topic)], "cost": [int(graph.rate[topic].sum())]})


def _pairs(graph: twitter.Graph, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for block in _numbers(batches):
        follows, topic = graph.block(block)
        own = np.repeat(np.arange(len(follows)), follows)
        in_order = np.sort(pair_keys(own, topic)).astype(np.int32)  # the low half of a key
        columns = [ids_of("s", block * twitter.BLOCK + own), ids_of("t", in_order)]
        yield pa.record_batch([ids.cast(pa.string()) for ids in columns], ["subscriber", "topic"])


def _numbers(batches: Iterable[pa.RecordBatch]) -> Iterator[int]:
    return (block for batch in batches for block in batch["id"].to_pylist())
