"""WTCO: `./run benchmark wtco [TABLE ...]`, where a table is a key of `TABLES`."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from harness import DATA, compile_kernels, print_table, run_command, run_parts
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist

import pubsubopt
from pubsubopt.pipeline.latencies import read_latencies
from pubsubopt.pipeline.options import Options

Rows = Iterator[list[object]]

overlay = partial(pubsubopt.generate, "overlay")
SMALL = {"topics": 40, "min_topics": 12, "max_topics": 12}


def on_latencies(file: str, nodes: int, **knobs: Any) -> Any:
    """The overlay workload's subscriptions, on the links that ``ingest --latencies`` makes."""
    path = DATA / file
    flags = {"latencies": path, "zero_latency": "unmeasured"}
    read = read_latencies(path, Options(subscriptions=path, out=Path(), **flags))
    drawn = overlay(nodes=nodes, **knobs).workload
    subscribers = read.nodes.take(drawn.subscriber_of_pairs())
    subscriptions = pa.table({"subscriber": subscribers, "topic": drawn.topic})
    return pubsubopt.from_tables("wtco", subscriptions=subscriptions, links=read.links)


def scipy_trees(instance: Any) -> float:
    """The seconds for a spanning tree of each topic, from its upper triangle of distances."""
    workload, began = instance.workload, time.perf_counter()
    subscriber = workload.subscriber_of_pairs()
    for topic in range(workload.topics):
        places = instance.network.points[subscriber[workload.topic == topic]]
        size = len(places)
        start = np.r_[0, np.cumsum(np.arange(size)[::-1])].astype(np.int32)
        later = np.concatenate([np.arange(at + 1, size, dtype=np.int32) for at in range(size)])
        minimum_spanning_tree(
            csr_array((pdist(places), later, start), (size, size)), overwrite=True
        )
    return time.perf_counter() - began


def as_command(instance: Any, *flags: object) -> tuple[dict[str, Any], float]:
    """The result, and the peak memory in GB."""
    with tempfile.TemporaryDirectory() as scratch:
        pubsubopt.save(instance, Path(scratch) / "instance")
        output, _, memory = run_command("solve", Path(scratch) / "instance", "--json", *flags)
    return json.loads(output), memory


def greedy() -> Rows:
    for nodes in (1000, 10_000):
        instance = overlay(nodes=nodes)
        result, memory = as_command(instance, "--method", "grmaw")
        own, trees = result["seconds"]["solve"], scipy_trees(instance)
        yield [
            f"{nodes:,}",
            f"{own:.2f} s",
            f"{memory:.2f} GB",
            f"{trees:.1f} s",
            f"{trees / own:.1f}",
        ]


def reverse() -> Rows:
    for nodes, popularity in ((100, "uniform"), (1000, "uniform"), (1000, "zipf")):
        instance = overlay(nodes=nodes, popularity=popularity)
        runs = [[pubsubopt.solve(instance, m) for _ in range(3)] for m in ("pdmaw", "pdrdmaw")]
        plain, pruned = (statistics.median(r.seconds["solve"] for r in rs) for rs in runs)
        saved = 1 - runs[1][0].objective / runs[0][0].objective
        times = f"{plain:.3f} s", f"{pruned:.3f} s", f"{pruned / plain:.2f}"
        yield [f"{nodes:,}, {popularity}", *times, f"{saved:.1%}"]


def large() -> Rows:
    for nodes, flags in (
        (100_000, ["--method", "dcmaw"]),
        (100_000, ["--method", "auto", "--timeout", 30]),
    ):
        result, memory = as_command(overlay(nodes=nodes), *flags)
        yield [
            f"{nodes:,}",
            f"`{' '.join(map(str, flags[1:]))}`",
            f"{result['seconds']['solve']:.1f} s",
            f"{memory:.2f} GB",
            f"{result['objective']:,.0f}",
            f"{result['gap']:.1%}",
        ]


def searches(cases: Sequence[tuple[int, int, int]]) -> Rows:
    for nodes, timeout, seed in cases:
        instance = overlay(nodes=nodes, seed=seed)
        first, best = pubsubopt.solve(instance, "grmaw"), pubsubopt.solve(instance, timeout=timeout)
        yield [
            f"{nodes:,}",
            f"{timeout} s",
            seed,
            f"{first.objective:.2f}",
            f"{best.objective:.2f}",
            f"{1 - best.objective / first.objective:.1%}",
            f"{best.gap:.1%}",
            f"{1 - first.metrics['paper_bound'] / best.objective:.1%}",
        ]


def proofs(name: str, make: Any, timeout: int) -> Rows:
    results = [
        pubsubopt.solve(make(seed=seed, **SMALL), "ilp", timeout=timeout) for seed in range(5)
    ]
    seconds = [sum(r.seconds.values()) - r.seconds["compile"] for r in results]
    each = [
        f"{spent:.1f}" if result.status == "optimal" else f"gap {result.gap:.2%}"
        for spent, result in zip(seconds, results, strict=True)
    ]
    yield [name, f"{timeout} s", ", ".join(each), f"{statistics.median(seconds):.1f} s"]


def planetlab() -> Any:
    return on_latencies("netlatency/PlanetLabData_1", 490)


def measures(cases: Sequence[tuple[str, Any, Sequence[str]]]) -> Rows:
    for name, instance, methods in cases:
        measured = pubsubopt.from_tables("wtco", **instance.tables(), diameters="yes")
        for method in methods:
            result = pubsubopt.solve(measured, method, timeout=20 if method == "auto" else None)
            figures = (f"{result.metrics[key]:.2f}" for key in MEASURES)
            yield [
                name,
                f"`{method}`",
                *figures,
                f"{result.gap:.1%}",
                f"{result.seconds['solve']:.2f} s",
            ]


def against_gm() -> Rows:
    cases = [(f"{nodes:,} nodes", overlay(nodes=nodes), ["grmaw", "gm"]) for nodes in (100, 1000)]
    return measures([*cases, ("PlanetLab", planetlab(), ["grmaw", "gm", "dcmaw", "auto"])])


def divided() -> Rows:
    clustered = [(f"{n:,} nodes", overlay(nodes=n, weights="clustered")) for n in (1000, 3000)]
    return measures([(name, instance, ["grmaw", "dcmaw"]) for name, instance in clustered])


MEASURES = (
    "average_weighted_degree",
    "average_degree",
    "average_weighted_diameter",
    "average_diameter",
)
_MEASURED = [
    "Instance",
    "Method",
    "Weighted degree",
    "Degree",
    "Weighted diameter",
    "Diameter",
    "Gap",
    "Solve",
]
_SEARCHED = [
    "Nodes",
    "Timeout",
    "Seed",
    "`grmaw`",
    "`auto`",
    "Lighter",
    "Gap",
    "Gap to PdMAW's dual",
]
_PROVEN = ["Instance", "Timeout", "Seconds, seeds 0 to 4", "Median"]
_aws = partial(on_latencies, "aws-regions/aws.csv", 21)

TABLES = {
    "greedy": (["Nodes", "`grmaw`", "Memory", "SciPy's trees", "Ratio"], greedy),
    "reverse": (["Nodes", "`pdmaw`", "`pdrdmaw`", "Ratio", "Lighter"], reverse),
    "large": (["Nodes", "Method", "Solve", "Memory", "Weight", "Gap"], large),
    "auto-100": (_SEARCHED, partial(searches, [(100, 10, seed) for seed in range(5)])),
    "auto-1000": (_SEARCHED, partial(searches, [(1000, 30, seed) for seed in range(3)])),
    "gaps": (_SEARCHED, partial(searches, [(100, 60, 0), (1000, 60, 0)])),
    "ilp-30": (_PROVEN, partial(proofs, "30 × 40", partial(overlay, nodes=30), 15)),
    "ilp-40": (_PROVEN, partial(proofs, "40 × 40", partial(overlay, nodes=40), 120)),
    "ilp-aws": (_PROVEN, partial(proofs, "21 AWS regions × 40", _aws, 60)),
    "gm": (_MEASURED, against_gm),
    "dcmaw": (_MEASURED, divided),
}


def part(name: str) -> Callable[[], None]:
    def run() -> None:
        header, rows = TABLES[name]
        print_table(name, header, rows())

    run.__name__ = name
    return run


if __name__ == "__main__":
    compile_kernels("wtco")
    run_parts(*map(part, TABLES))
