"""Instances on which the packing decides: hard bin packing, and topics that fill a machine."""

from collections.abc import Iterator
from itertools import product

from harness import print_table, run_parts, work_seconds
from public import hard_bin_packing

import pubsubopt

SEEDS = range(3)
TAUS = ("all", 10_000, 30_000, 50_000, 100_000)
TRAFFIC_COSTS = (0, 1e-5)
"""At the second, a full machine's traffic costs as much as the machine."""


def _bpplib() -> Iterator[list[object]]:
    found = proven = tried = 0
    for name, instance, optimum in hard_bin_packing():
        result = pubsubopt.solve(instance, "ilp", timeout=60)
        tried += 1
        found += result.objective == optimum
        proven += result.objective == optimum and result.status == "optimal"
        machines = [f"{value:.0f}" for value in (optimum, result.objective, result.bound)]
        yield [name, *machines, result.bound_source, f"{work_seconds(result.seconds):.1f} s"]
    print(f"\nThe optimum on {found} of {tried}, and a proof on {proven}.")


def _over_seeds(family: str, problem: str, **given: object) -> list[str]:
    instances = (pubsubopt.generate(family, problem, seed=seed, **given) for seed in SEEDS)
    results = [pubsubopt.solve(instance, timeout=10, gap=0.001) for instance in instances]
    return [
        f"{results[0].metrics['machines']:,}",
        f"{sum(result.gap <= 0.001 for result in results)} of {len(results)}",
        f"{max(result.gap for result in results):.3%}",
        f"{max(work_seconds(result.seconds) for result in results):.1f} s",
    ]


_OUTCOME = ["Machines", "Within 0.1%", "Widest gap", "Longest"]


def bpplib() -> None:
    header = ["Instance", "Optimum", "`ilp`", "Bound", "Bound from", "Time"]
    print_table("BPPLIB as mcss, ilp", header, _bpplib())


def heavy() -> None:
    rows = (
        [tau, cost, *_over_seeds("heavy-topics", "mcss", tau=tau, traffic_cost=cost)]
        for tau, cost in product(TAUS, TRAFFIC_COSTS)
    )
    print_table("heavy-topics as mcss, auto", ["`tau`", "`traffic_cost`", *_OUTCOME], rows)


def others() -> None:
    cases = [
        ("bin-packing", "mcss", {"topics": 200}),
        ("bin-packing", "mcss", {"topics": 1000}),
        ("heavy-topics", "maxdatarcvd", {"machines": 100}),
        ("heavy-topics", "maxdatarcvd", {"machines": 1500}),
    ]
    rows = (
        [f"`{family}`", f"`{problem}`", *_over_seeds(family, problem, **given)]
        for family, problem, given in cases
    )
    print_table("Other heavy shapes, auto", ["Family", "Problem", *_OUTCOME], rows)


if __name__ == "__main__":
    pubsubopt.solve(
        pubsubopt.generate("heavy-topics", topics=30, subscribers=50, tau=30_000), gap=0.1
    )
    run_parts(bpplib, heavy, others)
