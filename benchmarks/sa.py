"""Subscriber assignment: the methods at full size, and the paper's comparison."""

import json
import tempfile
from collections.abc import Iterator
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import numpy as np
from harness import compile_kernels, print_table, run_command, run_parts, work_seconds

import pubsubopt
from pubsubopt.problems.registry import PROBLEMS

TREE = {"brokers": 200, "out_degree": 15}
LOOSE = {**TREE, "max_delay": 1, "lbf": 1.3, "max_lbf": 1.5}
TIGHT = {**TREE, "max_delay": 0.2, "lbf": 7, "max_lbf": 8}
WORKLOADS = {name: (name, {}) for name in ("groups", "rss", "hot-spots")}
WORKLOADS |= {"groups, loose tree": ("groups", LOOSE), "groups, tight tree": ("groups", TIGHT)}


def feasible(family: str, **knobs: Any) -> Iterator[tuple[int, Any]]:
    """The seeds whose instances can keep `lbf`, with those instances."""
    for seed in count():
        instance = pubsubopt.generate(family, seed=seed, **knobs)
        if instance.balanced.factor == instance.parameters["lbf"]:
            yield seed, instance


def whole_command(instance: Any, *flags: object) -> tuple[dict[str, Any], str, str]:
    """The result, its time and its memory."""
    with tempfile.TemporaryDirectory() as scratch:
        pubsubopt.save(instance, Path(scratch) / "instance", "parquet")
        output, _, memory = run_command("solve", Path(scratch) / "instance", *flags, "--json")
    result = json.loads(output)
    return result, f"{work_seconds(result['seconds']):.1f} s", f"{memory:.2f} GB"


def _slp(name: str, **knobs: Any) -> Iterator[list[object]]:
    for seed, instance in islice(feasible("hot-spots", subscribers=1_000_000, **knobs), 2):
        result, *costs = whole_command(instance, "--method", "slp")
        greedy = pubsubopt.solve(instance, "gr-star").to_dict()
        yield [name, seed, *costs, _marked(result), _marked(greedy)]


def slp_large() -> None:
    header = ["Brokers", "Seed", "Time", "Memory", "`slp` (factor)", "`gr-star` (factor)"]
    rows = chain(_slp("100"), _slp("A tree of 200", **LOOSE))
    print_table("hot-spots, a million subscribers", header, rows)


def slp() -> None:
    """Against Gr*, and against the same steps without an LP."""
    ratios = []

    def row(name: str, seed: int, instance: Any) -> list[object]:
        greedy, mended = (pubsubopt.solve(instance, method) for method in ("gr-star", "slp"))
        control = pubsubopt.solve(instance, "slp", options={"steps": "no-lp"})
        ratios.append([run.objective / greedy.objective for run in (mended, control)])
        plans = [_marked(run.to_dict()) for run in (greedy, mended, control)]
        times = [f"{work_seconds(run.seconds):.0f} s" for run in (mended, control)]
        return [name, seed, *plans, *times]

    header = ["Workload", "Seed", "`gr-star`", "`slp`", "No LP", "Time of `slp`", "Time, no LP"]
    rows = (
        row(name, *case)
        for name, (family, knobs) in WORKLOADS.items()
        for case in islice(feasible(family, **knobs), 3)
    )
    print_table("Bandwidth (factor) at 100,000 subscribers", header, rows)
    saved, without = 1 - np.mean(ratios, axis=0)
    print(f"\nOn average `slp` is {saved:.1%} below Gr*, and {without:.1%} without its LP.")


def _auto(jitter: bool) -> None:
    def row(seed: int, instance: Any) -> list[object]:
        greedy = pubsubopt.solve(instance, "gr-star")
        best, *costs = whole_command(instance, "--timeout", 30)
        plans = [_marked(result) for result in (greedy.to_dict(), best)]
        saved = f"{1 - best['objective'] / greedy.objective:.1%}"
        return [
            "jittered" if jitter else "repeated",
            seed,
            *plans,
            saved,
            f"{best['bound']:.1f}",
            *costs,
        ]

    header = [
        "Interests",
        "Seed",
        "`gr-star`",
        "`auto`",
        "Saves",
        "Bound",
        "Time",
        "Memory",
    ]
    rows = (row(*case) for case in islice(feasible("hot-spots", jitter=jitter), 3))
    print_table("hot-spots, 100,000 × 100: bandwidth (factor)", header, rows)


def auto() -> None:
    _auto(False)


def auto_jittered() -> None:
    _auto(True)


def ilp() -> None:
    def rows(name: str, **knobs: Any) -> list[object]:
        sizes = {"subscribers": 20, "brokers": 4, "alpha": 2}
        cases = list(islice(feasible("hot-spots", **sizes | knobs), 3))
        runs = [pubsubopt.solve(instance, "ilp", timeout=60) for _, instance in cases]
        seeds, proven = ", ".join(str(seed) for seed, _ in cases), [run.status for run in runs]
        times = ", ".join(f"{work_seconds(run.seconds):.1f} s" for run in runs)
        return [name, seeds, f"{proven.count('optimal')} of 3", times]

    cases = {
        "20 × 4": {},
        "20 × 4, any latency": {"max_delay": 9},
        "12 × 4, two levels": {"subscribers": 12, "out_degree": 2, "max_delay": 1},
    }
    header = ["Instance", "Seeds", "Proven", "Times"]
    print_table("ilp, α = 2", header, (rows(name, **knobs) for name, knobs in cases.items()))


def comparison() -> None:
    instances = [next(feasible(family, **knobs))[1] for family, knobs in WORKLOADS.values()]

    def cell(instance: Any, method: str) -> str:
        result = pubsubopt.solve(instance, method, timeout=15 if method == "auto" else None)
        found = result.metrics
        text = f"{result.objective:.4g} / {found['rms_delay']:.2f} / {found['load_deviation']:.0f}"
        return text + _mark(result.to_dict())

    methods = ["auto", *(name for name in PROBLEMS["sa"].baselines if name != "slp")]
    rows = ([f"`{name}`", *(cell(instance, name) for instance in instances)] for name in methods)
    print_table("Bandwidth / RMS delay / deviation of loads", ["Method", *WORKLOADS], rows)


def _marked(result: dict[str, Any]) -> str:
    return (
        f"{result['objective']:.3g} ({result['metrics']['load_balance_factor']:.2f}){_mark(result)}"
    )


def _mark(result: dict[str, Any]) -> str:
    return " ✗" if result["status"] == "violated" else " †" * ("concessions" in result["metrics"])


if __name__ == "__main__":
    compile_kernels("sa")
    run_parts(slp, slp_large, auto, auto_jittered, ilp, comparison)
