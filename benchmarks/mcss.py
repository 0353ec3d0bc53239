"""MCSS: proofs on public benchmarks, and certified gaps at full size."""

import json
import math
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import compile_kernels, print_table, run_command, run_parts, work_seconds
from public import WORKLOADS, bin_packing, ingested

import pubsubopt

TAUS = (10, 100, 1000)
VIEW_TAUS = (1_000, 10_000, 100_000)


def bins() -> None:
    def row(file: str) -> list[object]:
        runs = [
            (pubsubopt.solve(instance, "ilp", timeout=60), optimum)
            for _, instance, optimum in bin_packing(file)
        ]
        proven = sum(run.status == "optimal" and run.objective == best for run, best in runs)
        times = [work_seconds(run.seconds) for run, _ in runs]
        spread = [f"{seconds:.2f} s" for seconds in (statistics.median(times), max(times))]
        return [file, f"{proven} of {len(runs)}", *spread]

    header = ["File", "Published optimum proven", "Median", "Slowest"]
    print_table("Bin packing", header, (row(f"binpack{number}.txt") for number in (1, 2, 5)))


def college() -> None:
    def row(tau: int) -> list[object]:
        prices = {"capacity": 20_000, "vm_cost": 36, "traffic_cost": 0.001}
        instance = pubsubopt.load(ingested("college"), problem="mcss", tau=tau, **prices)
        paper = pubsubopt.solve(instance, "gsp-cbp")
        best = pubsubopt.solve(instance, "ilp", timeout=60)
        costs = [f"{cost:,.3f}" for cost in (paper.objective, best.objective, best.bound)]
        load = f"{best.metrics['bandwidth']:,}"
        return [tau, *costs, f"{best.gap:.4%}", load, f"{work_seconds(best.seconds):.1f} s"]

    header = ["`tau`", "`gsp-cbp`", "`ilp`", "Bound", "Gap", "Total load", "Time"]
    print_table("CollegeMsg, ilp", header, map(row, TAUS))


def spotify() -> None:
    def rows(folder: Path) -> Iterator[list[object]]:
        for scale, taus in ((0.1, [100]), (0.3, [100]), (1, TAUS)):
            pubsubopt.save(pubsubopt.generate("spotify", scale=scale), folder, "parquet")
            for tau in taus:
                paper = pubsubopt.solve(pubsubopt.load(folder, tau=tau), "gsp-cbp")
                flags = ("--tau", tau, "--timeout", 30, "--gap", 0.001, "--json")
                output, _, memory = run_command("solve", folder, *flags)
                yield [scale, tau, *_beside(paper, json.loads(output)), f"{memory:.2f} GB"]

    with tempfile.TemporaryDirectory() as scratch:
        header = ["Scale", "`tau`", *_BESIDE, "Memory"]
        print_table("spotify, auto", header, rows(Path(scratch) / "spotify"))


def public() -> None:
    def row(name: str, tau: int) -> list[object]:
        workload = pubsubopt.load(ingested(name), problem="mcss", capacity=1).workload
        capacity = max(math.ceil(workload.full_cost / 1000), 2 * workload.rate.max())
        prices = {"capacity": capacity, "vm_cost": 36, "traffic_cost": 4 / capacity}
        instance = pubsubopt.load(ingested(name), problem="mcss", tau=tau, **prices)
        best = pubsubopt.solve(instance, timeout=30, gap=0.001)
        return [name, f"{tau:,}", *_beside(pubsubopt.solve(instance, "gsp-cbp"), best.to_dict())]

    cases = [(name, tau) for name in WORKLOADS for tau in (VIEW_TAUS if "twitch" in name else TAUS)]
    print_table("Public workloads, auto", ["Workload", "`tau`", *_BESIDE], (row(*c) for c in cases))


_BESIDE = ["`gsp-cbp` to the paper's bound", "`auto` saves", "Certified gap", "Time"]


def _beside(paper: pubsubopt.Result, best: dict[str, Any]) -> list[str]:
    return [
        f"{1 - paper.metrics['paper_bound'] / paper.objective:.1%}",
        f"{1 - best['objective'] / paper.objective:.2%}",
        f"{best['gap']:.3%}",
        f"{work_seconds(best['seconds']):.1f} s",
    ]


if __name__ == "__main__":
    compile_kernels("mcss")
    run_parts(bins, college, spotify, public)
