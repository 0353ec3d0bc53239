"""MaxDataRcvd: the grid and the tables of Lambert and Sakellariou, then large and real workloads.

Arguments name the parts to run (default: all). `baseline` and `real` take `PART:N` for one row.
"""

import math
import statistics
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from harness import compile_kernels, print_table
from public import ingested

import pubsubopt

RATES = ("homogeneous", "low", "high")
MACHINES = range(5, 55, 5)
LIMIT = 60

BASELINE_CELLS = [  # publishers, capacity, rates, machines
    (100, 200, "homogeneous", 5),
    (100, 500, "homogeneous", 10),
    (100, 500, "high", 5),
    (100, 200, "low", 10),
    (100, 500, "low", 30),
    (100, 200, "high", 20),
    (1000, 200, "homogeneous", 15),
    (1000, 500, "homogeneous", 20),
    (1000, 200, "low", 5),
    (1000, 500, "high", 10),
]
PUBLISHED = {  # Tables III and IV: the share received in percent, by publishers and machines
    (100, 5): (44.11, 42.99, 43.78),
    (100, 10): (85.58, 83.69, 84.95),
    (100, 15): (100, 100, 100),
    (1000, 5): (34.30, 33.29, 34.04),
    (1000, 10): (60.56, 59.07, 60.50),
    (1000, 15): (85.56, 83.49, 85.50),
    (1000, 20): (100, 100, 100),
}
REAL_FLEETS = [  # workload, machines, whether their capacities differ
    ("college", 10, False),
    ("college", 100, True),
    ("lastfm", 50, False),
    ("twitch-PTBR", 20, True),
    ("twitch-ENGB", 100, True),
    ("twitch-DE", 100, False),
]


def lambert(publishers: int, capacity: int, rates: str, machines: int, **more: int) -> Any:
    return pubsubopt.generate(
        "lambert", publishers=publishers, capacity=capacity, rates=rates, machines=machines, **more
    )


def seconds(result: Any) -> float:
    return sum(result.seconds[stage] for stage in ("solve", "bound", "check"))


def grid() -> Iterator[list[object]]:
    """Each cell has the instances proven of five, and the longest time."""
    times, models = [], []
    for row in product((100, 1000), (200, 500), RATES):
        cells = []
        for machines in MACHINES:
            instances = [lambert(*row, machines, seed=seed) for seed in range(5)]
            results = [pubsubopt.solve(instance, "ilp", timeout=LIMIT) for instance in instances]
            times += map(seconds, results)
            models += [result.metrics["formulation"] for result in results]
            proven = sum(result.status == "optimal" for result in results)
            cells.append(f"{proven}, {max(times[-5:]):.2f} s")
        yield [*row, *cells]
    print(f"\nMedian {statistics.median(times):.4f} s, longest {max(times):.1f} s.", end=" ")
    print("Formulations:", {name: models.count(name) for name in sorted(set(models))})


def baseline(cells: list[Any]) -> Iterator[list[object]]:
    for cell in cells:
        instance = lambert(*cell)
        ours = pubsubopt.solve(instance, "ilp", timeout=LIMIT)
        paper = pubsubopt.solve(instance, "ilp", timeout=LIMIT, formulation="paper", backend="pulp")
        outcomes = [
            f"{seconds(result):.3f} s" if result.status == "optimal" else f"open, {result.gap:.2%}"
            for result in (ours, paper)
        ]
        ratio = f"{'' if paper.status == 'optimal' else '> '}{seconds(paper) / seconds(ours):,.0f}"
        yield [*cell, ours.metrics["formulation"], *outcomes, ratio]


def shares() -> Iterator[list[object]]:
    for (publishers, machines), published in PUBLISHED.items():
        instances = [lambert(publishers, 500, RATES[0], machines, seed=seed) for seed in range(50)]
        results = {
            method: [pubsubopt.solve(instance, method) for instance in instances]
            for method in ("ilp", "gs", "mkpbs")
        }
        means = [
            100 * statistics.mean(result.metrics["share_received"] for result in of_method)
            for of_method in results.values()
        ]
        cells = [f"{ours:.2f} ({paper:.2f})" for ours, paper in zip(means, published, strict=True)]
        yield [publishers, machines, *cells, sum(r.status == "optimal" for r in results["ilp"])]


def large() -> Iterator[list[object]]:
    """The paper's instances of ten times the size, on 50 to 500 machines."""
    for row in product((1000, 10_000), (2000, 5000), RATES):
        instances = (lambert(*row, 10 * m, subscribers=1000, per_subscriber=50) for m in MACHINES)
        results = [pubsubopt.solve(instance, timeout=5, gap=0.001) for instance in instances]
        within = sum(result.gap <= 0.001 for result in results)
        widest, longest = max(result.gap for result in results), max(map(seconds, results))
        yield [*row, f"{within} of {len(results)}", f"{widest:.3%}", f"{longest:.2f} s"]


def spotify() -> Iterator[list[object]]:
    instance = pubsubopt.generate("spotify", "maxdatarcvd", unequal=True)
    for method, gap in (("gs", 0), ("mkpbs", 0), ("auto", 0.001), ("auto", 0)):
        result = pubsubopt.solve(instance, method, timeout=30, gap=gap)
        name = f"{method} --gap {gap}" if gap else method
        yield [f"`{name}`", f"{result.gap:.3%}", f"{seconds(result):.1f} s"]


def real(fleets: list[Any]) -> Iterator[list[object]]:
    """The capacities add up to half the full cost; unequal ones are 0.5 to 1.5 times the mean."""
    for name, machines, unequal in fleets:
        instance = pubsubopt.load(
            ingested(name), problem="maxdatarcvd", machines=machines, capacity=1
        )
        share = np.linspace(0.5, 1.5, machines) if unequal else np.ones(machines)
        mean = math.ceil(instance.workload.full_cost / 2 / machines)
        instance = replace(instance, capacity=np.rint(share * mean))
        results = [pubsubopt.solve(instance, m, timeout=LIMIT) for m in ("gs", "mkpbs", "ilp")]
        gaps = [f"{1 - result.objective / results[-1].bound:.4%}" for result in results]
        fleet = f"{machines} {'unequal' if unequal else 'equal'}"
        yield [name, fleet, *gaps, results[-1].bound_source]


CELL = ["Publishers", "Capacity", "Rates"]
PARTS = {
    "grid": (grid, None, [*CELL, *map(str, MACHINES)]),
    "baseline": (
        baseline,
        BASELINE_CELLS,
        [*CELL, "Machines", "Model", "`ilp`", "Paper's", "Ratio"],
    ),
    "shares": (shares, None, ["Publishers", "Machines", "`ilp`", "`gs`", "`mkpbs`", "Proven"]),
    "large": (large, None, [*CELL, "Within 0.1%", "Widest gap", "Longest"]),
    "spotify": (spotify, None, ["Method", "Gap", "Time"]),
    "real": (real, REAL_FLEETS, ["Workload", "Machines", "`gs`", "`mkpbs`", "`ilp`", "Bound from"]),
}

if __name__ == "__main__":
    compile_kernels("maxdatarcvd")
    pubsubopt.solve(lambert(100, 200, "low", 5), "ilp")  # reaches the kernels of arc flow
    for argument in sys.argv[1:] or PARTS:
        name, _, row = argument.partition(":")
        measure, cases, header = PARTS[name]
        rows = measure() if cases is None else measure([cases[int(row)]] if row else cases)
        print_table(name, header, rows)
