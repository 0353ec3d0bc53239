"""MaxDataRcvd: the grid and the tables of Lambert and Sakellariou, then large and real workloads.

Arguments name the parts to run; the default is all.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from harness import compile_kernels, print_table, run_parts, work_seconds
from public import ingested

import pubsubopt

RATES = ("homogeneous", "low", "high")
MACHINES = range(5, 55, 5)
LIMIT = 60
CELL = ["Publishers", "Capacity", "Rates"]
BESIDE = [*CELL, "Machines", "Formulation", "`ilp`", "Paper's model", "Ratio"]

BASELINE_CELLS = [  # publishers, capacity, rates, machines
    (100, 200, "homogeneous", 5),
    (100, 500, "homogeneous", 10),
    (100, 500, "high", 5),
    (100, 200, "low", 10),
    (100, 500, "high", 30),
    (1000, 200, "homogeneous", 15),
    (1000, 500, "homogeneous", 20),
    (1000, 200, "low", 15),
    (1000, 500, "high", 10),
]
REAL_FLEETS = [  # workload, machines, whether their capacities differ
    ("college", 10, False),
    ("college", 100, True),
    ("twitch-ENGB", 100, True),
    ("twitch-DE", 100, False),
]


def lambert(publishers: int, capacity: int, rates: str, machines: int, **more: int) -> Any:
    return pubsubopt.generate(
        "lambert", publishers=publishers, capacity=capacity, rates=rates, machines=machines, **more
    )


def seconds(result: Any) -> float:
    return work_seconds(result.seconds)


def _grid() -> Iterator[list[object]]:
    for publishers, capacity in product((100, 1000), (200, 500)):
        results = [
            pubsubopt.solve(lambert(publishers, capacity, *rest, seed=seed), "ilp", timeout=LIMIT)
            for *rest, seed in product(RATES, MACHINES, range(5))
        ]
        proven = f"{sum(result.status == 'optimal' for result in results)} of {len(results)}"
        yield [publishers, capacity, proven, f"{max(map(seconds, results)):.2f} s"]


def _baseline(publishers: int) -> Iterator[list[object]]:
    for cell in [cell for cell in BASELINE_CELLS if cell[0] == publishers]:
        instance = lambert(*cell)
        ours = pubsubopt.solve(instance, "ilp", timeout=LIMIT)
        paper = pubsubopt.solve(instance, "ilp", timeout=LIMIT, formulation="paper", backend="pulp")
        outcomes = [
            f"{seconds(result):.3f} s" if result.status == "optimal" else f"open, {result.gap:.2%}"
            for result in (ours, paper)
        ]
        ratio = f"{'' if paper.status == 'optimal' else '> '}{seconds(paper) / seconds(ours):,.0f}"
        yield [*cell, ours.metrics["formulation"], *outcomes, ratio]


def _large() -> Iterator[list[object]]:
    """The paper's instances of ten times the size, on 50 to 500 machines."""
    for row in product((1000, 10_000), (2000, 5000), RATES):
        instances = (lambert(*row, 10 * m, subscribers=1000, per_subscriber=50) for m in MACHINES)
        results = [pubsubopt.solve(instance, timeout=5, gap=0.001) for instance in instances]
        within = sum(result.gap <= 0.001 for result in results)
        widest, longest = max(result.gap for result in results), max(map(seconds, results))
        yield [*row, f"{within} of {len(results)}", f"{widest:.3%}", f"{longest:.2f} s"]


def _spotify() -> Iterator[list[object]]:
    instance = pubsubopt.generate("spotify", "maxdatarcvd", unequal=True)
    for method, gap in (("gs", 0), ("mkpbs", 0), ("auto", 0.001), ("auto", 0)):
        result = pubsubopt.solve(instance, method, timeout=30, gap=gap)
        name = f"{method} --gap {gap}" if gap else method
        yield [f"`{name}`", f"{result.gap:.3%}", f"{seconds(result):.1f} s"]


def _public() -> Iterator[list[object]]:
    """The capacities add up to half the full cost; unequal ones are 0.5 to 1.5 times the mean."""
    for name, machines, unequal in REAL_FLEETS:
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


def grid() -> None:
    print_table("Tables I and II", ["Publishers", "Capacity", "Proven", "Longest"], _grid())


def table_1() -> None:
    print_table("Table I beside the paper's model", BESIDE, _baseline(100))


def table_2() -> None:
    print_table("Table II beside the paper's model", BESIDE, _baseline(1000))


def large() -> None:
    print_table("50,000 pairs", [*CELL, "Within 0.1%", "Widest gap", "Longest"], _large())


def spotify() -> None:
    print_table("spotify, 1,000 unequal machines", ["Method", "Gap", "Time"], _spotify())


def public() -> None:
    header = ["Workload", "Machines", "`gs`", "`mkpbs`", "`ilp`", "Bound from"]
    print_table("Public workloads", header, _public())


if __name__ == "__main__":
    compile_kernels("maxdatarcvd")
    pubsubopt.solve(lambert(100, 200, "low", 5), "ilp")  # loads the kernels of arc flow
    run_parts(grid, table_1, table_2, large, spotify, public)
