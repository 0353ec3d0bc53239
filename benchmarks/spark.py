"""The Spark engine on `spotify`, in local mode with a 4 GB heap. A run has a process of its own."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import print_table, run_parts

import pubsubopt

HEAP = "4g"
_ONE_RUN = "--one-run"


@contextmanager
def spotify(scale: float, copies: int = 1) -> Iterator[Path]:
    """With `copies`, each subscriber comes that many times, and the topics stay."""
    cache = os.environ.get("BENCHMARK_CACHE")
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        folder = Path(cache or scratch) / f"spark-spotify-{scale:g}-{copies}"
        if not folder.exists():
            flags = ["--scale", str(scale), "--format", "parquet", "--out", folder]
            command = [sys.executable, "-P", "-m", "pubsubopt", "generate", "spotify", *flags]
            subprocess.run(command, check=True, capture_output=True)
            _repeat_subscribers(folder / "subscriptions.parquet", copies)
        yield folder


def _repeat_subscribers(path: Path, copies: int) -> None:
    from pyarrow import compute, parquet

    if copies > 1:
        rows = parquet.read_table(path)
        with parquet.ParquetWriter(path, rows.schema) as writer:
            for copy in range(copies):
                ids = compute.binary_replace_slice(rows["subscriber"], 0, 1, chr(ord("a") + copy))
                writer.write_table(rows.set_column(0, "subscriber", ids))


def measure(folder: Path, method: str, **parameters: Any) -> dict[str, Any]:
    with spotify(0.02) as small:
        job = json.dumps([str(small), str(folder), method, parameters])
        done = subprocess.run(
            [sys.executable, __file__, _ONE_RUN, job],
            env=os.environ | {"SPARK_DRIVER_MEMORY": HEAP},
            stdout=subprocess.PIPE,
            check=True,
        )
    return json.loads(done.stdout)


def one_run(small: str, folder: str, method: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Both sides first run on a small instance, which starts the workers and warms the JVM."""
    from pubsubopt.pipeline.session import spark_session

    with spark_session("local[*]") as spark:
        for source, limits in ((small, {"gap": 0.01}), (folder, {})):
            bare = _bare(spark, source) if method == "gsp-cbp" else None
            shuffled, began = _shuffled_bytes(spark), time.perf_counter()
            instance = pubsubopt.on_spark(spark, source, **parameters)
            loaded = time.perf_counter() - began
            result = pubsubopt.solve(instance, method, **limits)
            with tempfile.TemporaryDirectory(dir=Path(folder).parent) as scratch:
                result.save(Path(scratch) / "plan", "parquet")
                seconds = time.perf_counter() - began
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return result.to_dict() | {
            "seconds": result.seconds | {"load": loaded, "all": seconds, "bare": bare},
            "size": instance.describe(),
            "shuffled": _shuffled_bytes(spark) - shuffled,
            "memory": peak * (1 if sys.platform == "darwin" else 1024),
        }


def _bare(spark: Any, folder: str) -> float:
    began = time.perf_counter()
    rows = spark.read.parquet(f"{folder}/subscriptions.parquet")
    rows.groupBy("subscriber", "topic").count().write.format("noop").mode("overwrite").save()
    return time.perf_counter() - began


def _shuffled_bytes(spark: Any) -> int:
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    return context.statusStore().executorSummary("driver").totalShuffleWrite()


def _gsp_cbp(*sizes: tuple[float, int]) -> None:
    def rows() -> Iterator[list[str]]:
        for size in sizes:
            with spotify(*size) as folder:
                run = measure(folder, "gsp-cbp")
            spent = run["seconds"]
            stages = (
                f"{spent[stage]:.0f}" for stage in ("load", "solve", "check", "bound", "write")
            )
            yield [
                run["size"],
                f"{spent['bare']:.1f} s",
                f"{spent['all']:.1f} s ({spent['all'] / spent['bare']:.2f})",
                " + ".join(stages),
                f"{run['shuffled'] / 1e9:.2f} GB",
                f"{run['memory'] / 1e9:.2f} GB",
            ]

    stages = "Load + solve + check + bound + write"
    header = ["Instance", "Bare", "`gsp-cbp` (times bare)", stages, "Shuffled", "Driver"]
    print_table("gsp-cbp on Spark", header, rows())


def growth() -> None:
    _gsp_cbp((1, 1), (10, 1))


def same_topics() -> None:
    _gsp_cbp((1, 3))


def auto() -> None:
    def rows() -> Iterator[list[str]]:
        budgeted = {"tau": 27, "budget": "10%"}
        for problem, parameters in (("mcss", {}), ("b3m", budgeted), ("fb3m", budgeted)):
            with spotify(1) as folder:
                run = measure(folder, "auto", problem=problem, **parameters)
            spent = sum(run["seconds"][stage] for stage in ("solve", "bound", "check"))
            gap, memory = f"{run['gap']:.2%}", f"{run['memory'] / 1e9:.2f} GB"
            yield [f"`{problem}`", f"{spent:.0f} s", gap, f"{run['shuffled'] / 1e9:.2f} GB", memory]

    print_table("auto on Spark", ["Problem", "Time", "Gap", "Shuffled", "Driver"], rows())


if __name__ == "__main__":
    if sys.argv[1:2] == [_ONE_RUN]:
        print(json.dumps(one_run(*json.loads(sys.argv[2]))))
    else:
        run_parts(growth, same_topics, auto)
