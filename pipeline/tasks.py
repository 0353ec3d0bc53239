"""Independent jobs, each as one Spark task."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.functions import broadcast

from ..core.errors import InputError
from ..core.machine import cores

Answer = TypeVar("Answer")


def task_slots(spark: SparkSession) -> int:
    """How many tasks run at once. Spark Connect does not tell, and is taken to be as wide as us."""
    return spark.sparkContext.defaultParallelism if hasattr(spark, "sparkContext") else cores()


def run_as_tasks(spark: SparkSession, jobs: Sequence[Callable[[], Answer]]) -> Iterator[Answer]:
    """The jobs' answers, in their order. A job's `InputError` is raised in its answer's place."""
    pickled = pa.array(map(pickle.dumps, jobs), pa.binary())
    listed = spark.createDataFrame(pa.table({"id": range(len(jobs)), "job": pickled}))
    apart = spark.range(0, len(jobs), 1, len(jobs)).join(broadcast(listed), "id")
    answers = apart.mapInArrow(_run, "id long, answer binary").toArrow().sort_by("id")
    for answer in map(pickle.loads, answers["answer"].to_pylist()):
        if isinstance(answer, InputError):
            raise answer
        yield answer


def _run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        answers = [pickle.dumps(_answer(pickle.loads(job))) for job in batch["job"].to_pylist()]
        yield pa.record_batch({"id": batch["id"], "answer": pa.array(answers, pa.binary())})


def _answer(job: Callable[[], object]) -> object:
    try:
        return job()
    except InputError as error:
        return error
