"""The Spark engine on `spotify`, in local mode with a 4 GB heap."""

import json
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from harness import print_table, run_parts, work_seconds

import pubsubopt

HEAP = "4g"
_RUN = "--run"
_GROUPINGS = (("subscriber", "topic"), ("subscriber",))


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


def measure(*runs: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The runs follow one another in a new process, so those that need less memory go first."""
    with spotify(0.02) as small:
        first = runs[0] | {"folder": str(small), "gap": 0.02}
        with subprocess.Popen(
            [sys.executable, __file__, _RUN, json.dumps([first, *runs])],
            env=os.environ | {"SPARK_DRIVER_MEMORY": HEAP},
            stdout=subprocess.PIPE,
        ) as process:
            yield from map(json.loads, islice(process.stdout, 1, None))  # less the warm-up
    if process.returncode:
        sys.exit("the run on Spark failed")


def run(
    spark: Any, folder: str, method: str, gap: float = 0, bare: bool = False, **given: Any
) -> Any:
    baselines = [_bare(spark, folder, *keys) for keys in _GROUPINGS] if bare else []
    shuffled, began = _shuffled_bytes(spark), time.perf_counter()
    instance = pubsubopt.on_spark(spark, folder, **given)
    loaded = time.perf_counter() - began
    result = pubsubopt.solve(instance, method, gap=gap)
    with tempfile.TemporaryDirectory(dir=Path(folder).parent) as scratch:
        result.save(Path(scratch) / "plan", "parquet")
        seconds = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result.to_dict() | {
        "seconds": result.seconds | {"load": loaded, "all": seconds},
        "bare": baselines,
        "size": instance.describe(),
        "shuffled": f"{(_shuffled_bytes(spark) - shuffled) / 1e9:.2f} GB",
        "memory": f"{peak * (1 if sys.platform == 'darwin' else 1024) / 1e9:.2f} GB",
        "worker": f"{max(_workers_peaks(), default=math.nan) / 1e9:.2f} GB",
    }


def _workers_peaks() -> Iterator[int]:
    """The peak bytes of each of Spark's Python workers that is still there. Linux only."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            ours = os.getsid(int(process.name)) == os.getsid(0)
            if ours and b"pyspark.daemon" in (process / "cmdline").read_bytes():
                yield 1024 * int((process / "status").read_text().split("VmHWM:")[1].split()[0])


def _bare(spark: Any, folder: str, *keys: str) -> float:
    began = time.perf_counter()
    rows = spark.read.parquet(f"{folder}/subscriptions.parquet")
    rows.groupBy(*keys).count().write.format("noop").mode("overwrite").save()
    return time.perf_counter() - began


def _shuffled_bytes(spark: Any) -> int:
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    return context.statusStore().executorSummary("driver").totalShuffleWrite()


def growth() -> None:
    def row(done: dict[str, Any]) -> list[str]:
        spent, stages = done["seconds"], ("load", "solve", "check", "bound", "write")
        bare = [f"{seconds:.1f} s ({spent['all'] / seconds:.2f})" for seconds in done["bare"]]
        times = f"{spent['all']:.1f} s", " + ".join(f"{spent[stage]:.0f}" for stage in stages)
        sizes = (done[name] for name in ("shuffled", "memory", "worker"))
        return [done["size"], *times, *(bare or "--"), *sizes]

    stages = "Load + solve + check + bound + write"
    header = [
        "Instance",
        "Time",
        stages,
        "Bare by pair",
        "Bare by subscriber",
        "Shuffled",
        "Driver",
        "Worker",
    ]
    with spotify(1) as small, spotify(10) as large:
        runs = [{"folder": str(f), "method": "gsp-cbp", "bare": f == small} for f in (small, large)]
        print_table("gsp-cbp on Spark", header, map(row, measure(*runs)))


def same_topics() -> None:
    with spotify(1, copies=3) as folder:
        runs = measure({"folder": str(folder), "method": "gsp-cbp"})
        rows = ([done["size"], done["shuffled"], done["memory"]] for done in runs)
        print_table("gsp-cbp with each subscriber thrice", ["Instance", "Shuffled", "Driver"], rows)


def auto() -> None:
    def row(done: dict[str, Any]) -> list[str]:
        spent = f"{work_seconds(done['seconds']):.0f} s"
        return [f"`{done['problem']}`", spent, f"{done['gap']:.2%}", done["shuffled"]]

    budgeted = [{"problem": name, "tau": 27, "budget": "10%"} for name in ("b3m", "fb3m")]
    with spotify(1) as folder:
        runs = [{"folder": str(folder), "method": "auto", **given} for given in ({}, *budgeted)]
        print_table(
            "auto on Spark", ["Problem", "Time", "Gap", "Shuffled"], map(row, measure(*runs))
        )


if __name__ == "__main__":
    if sys.argv[1:2] == [_RUN]:
        from pubsubopt.pipeline.session import spark_session

        with spark_session("local[*]") as session:
            for arguments in json.loads(sys.argv[2]):
                print(json.dumps(run(session, **arguments)), flush=True)
    else:
        run_parts(growth, same_topics, auto)
