"""How often the interval of `gap --samples` holds the gap on the whole instance."""

import math
import statistics
from collections.abc import Iterator
from itertools import product
from typing import Any

from harness import compile_kernels, print_table, run_parts
from public import ingested

import pubsubopt
from pubsubopt.cli.gap_samples import gap_on_samples
from pubsubopt.cli.jobs import Jobs
from pubsubopt.solvers.result import relative_gap

METHODS = {"mcss": "gsp-cbp", "b3m": "greedy", "fb3m": "greedy", "maxdatarcvd": "gs"}
WORKLOADS = ("spotify", "twitter", "college", "lastfm", "twitch-PTBR")
SAMPLES, SUBSCRIBERS, TIMEOUT, REFERENCE_TIMEOUT = 6, 300, 1, 10


def _instances(problem: str) -> Iterator[tuple[int, Any]]:
    """Each with the seed of its samples. `tau` is a tenth of the mean rate, and all of it."""
    for seed, (name, share) in enumerate(product(WORKLOADS, (0.1, 1))):
        if scale := {"spotify": 0.02, "twitter": 0.0005}.get(name):
            source: Any = pubsubopt.generate(name, "b3m", scale=scale, seed=seed)
        else:
            source = pubsubopt.load(ingested(name), "b3m", budget=0)
        workload = source.workload
        tau, heaviest = math.ceil(share * workload.rate.mean()), 2 * workload.rate.max()
        capacity = max(math.ceil(workload.full_cost / 1000), heaviest)
        given = {
            "mcss": {"tau": tau, "capacity": capacity, "vm_cost": 36, "traffic_cost": 4 / capacity},
            "maxdatarcvd": {"machines": 20, "capacity": math.ceil(share * workload.full_cost / 40)},
        }.get(problem, {"tau": tau, "budget": "10%"})
        yield 100 * seed, pubsubopt.from_tables(problem, **source.tables(), **given)


def _run(seed: int, instance: Any) -> tuple[bool, bool, float, bool]:
    """Whether it holds the gap to a longer search's plan, and to its bound too; width; basis."""
    method, seeds = METHODS[instance.problem], range(seed, seed + SAMPLES)
    jobs = Jobs({"timeout": TIMEOUT, "options": {}}, False, ())
    row = gap_on_samples(instance, SUBSCRIBERS, seeds, [method], jobs)["methods"][0]
    own = pubsubopt.solve(instance, method).objective
    best = pubsubopt.solve(instance, timeout=REFERENCE_TIMEOUT, gap=1e-4, seed=1)
    least, most = relative_gap(own, best.objective), relative_gap(own, best.bound)
    low, high = row["interval"][0] - 1e-9, row["interval"][1] + 1e-9
    width = (high - low) / max(least, 0.002)
    return low <= least <= high, low <= least and most <= high, width, row["basis"] == "samples"


def coverage() -> None:
    def summary(name: str, runs: list[tuple[bool, bool, float, bool]]) -> list[object]:
        holds, surely, widths, sampled = zip(*runs, strict=True)
        width = f"{statistics.median(widths):.2f}"
        return [name, len(runs), sum(holds), sum(surely), width, sum(sampled)]

    def rows() -> Iterator[list[object]]:
        everything = []
        for problem, method in METHODS.items():
            compile_kernels(problem)
            runs = [_run(*case) for case in _instances(problem)]
            everything += runs
            yield summary(f"`{problem}`, `{method}`", runs)
        yield summary("All", everything)

    header = ["Method", "Runs", "Holds the gap", "And the gap to the bound", "Median width"]
    print_table("gap --samples", [*header, "From samples"], rows())


if __name__ == "__main__":
    run_parts(coverage)
