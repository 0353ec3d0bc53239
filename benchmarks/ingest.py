"""`ingest` with a 4 GB heap, beside a bare Spark read and group-by of the same rows.

Each job has a process and a session of its own. The CSV files take 3 GB, and are kept between runs
in $BENCHMARK_CACHE, if that is set.
"""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

from harness import print_table, run_command, run_parts
from pyspark.sql import SparkSession

from pubsubopt.pipeline.ingest import ingest
from pubsubopt.pipeline.options import Options
from pubsubopt.pipeline.session import spark_session

PAIRS = 12_000_000
Job = Callable[[SparkSession, Path], None]


class Usage(NamedTuple):
    whole: float
    job: float
    shuffled: int
    collected: int
    python_memory: int


def bare(spark: SparkSession, raw: Path) -> None:
    schema = "subscriber string, topic string"
    rows = spark.read.csv(str(raw / "subscriptions.csv"), schema, header=True)
    rows.groupBy("topic").count().write.format("noop").mode("overwrite").save()


def ours(_: SparkSession, raw: Path) -> None:
    with tempfile.TemporaryDirectory(dir=raw.parent) as scratch:
        inputs = {"subscriptions": raw / "subscriptions.csv", "rates": raw / "topics.csv"}
        ingest(Options(**inputs, out=Path(scratch) / "instance"))


def measure(job: Job, raw: Path) -> Usage:
    began = time.perf_counter()
    with spark_session("local[2]") as spark:
        started = time.perf_counter()
        job(spark, raw)
        ended, stages = time.perf_counter(), list(_stages(spark))
        return Usage(
            ended - began,
            ended - started,
            sum(stage.shuffleWriteBytes() for stage in stages),
            sum(stage.resultSize() for stage in stages),
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            * (1 if sys.platform == "darwin" else 1024),
        )


def _stages(spark: Any) -> Iterator[Any]:
    context = spark.sparkContext
    context._jsc.sc().listenerBus().waitUntilEmpty()
    quantiles = context._gateway.new_array(spark._jvm.double, 0)
    stages = context._jsc.sc().statusStore().stageList(None, False, False, quantiles, None)
    return (stages.apply(at) for at in range(stages.size()))


def growth() -> None:
    def rows(cache: Path) -> Iterator[list[str]]:
        first = None
        for name, job, scale in (("Bare", bare, 1), ("`ingest`", ours, 1), ("`ingest`", ours, 10)):
            raw, pairs = cache / f"spotify-csv-{scale}", scale * PAIRS
            if not raw.exists():
                run_command(
                    "generate", "spotify", "--scale", scale, "--format", "csv", "--out", raw
                )
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                used = fresh.submit(measure, job, raw).result()
            first = first or used
            yield [
                f"{name}, {pairs // 10**6}M pairs",
                f"{used.whole:.1f} s ({used.whole / first.whole:.2f})",
                f"{used.job:.1f} s ({used.job / first.job:.2f})",
                f"{used.shuffled / pairs:.1f} B",
                f"{used.collected / 1e6:.1f} MB",
                f"{used.python_memory / 1e6:.0f} MB",
            ]

    times = ["Time (bare jobs)", "Less Spark's start"]
    header = ["Job", *times, "Shuffled for a pair", "Sent to the driver", "Python's peak memory"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table("ingest", header, rows(Path(os.environ.get("BENCHMARK_CACHE", scratch))))


if __name__ == "__main__":
    os.environ["SPARK_DRIVER_MEMORY"] = "4g"
    run_parts(growth)
