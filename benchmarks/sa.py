"""Subscriber assignment: the methods at full size, and the paper's comparison and studies."""

import json
import tempfile
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from harness import compile_kernels, print_table, run_command, run_parts, work_seconds

import pubsubopt
from pubsubopt.problems.registry import PROBLEMS

TREE = {"brokers": 200, "out_degree": 15}
LOOSE = {**TREE, "max_delay": 1, "lbf": 1.3, "max_lbf": 1.5}
TIGHT = {**TREE, "max_delay": 0.2, "lbf": 7, "max_lbf": 8}
SMALL = {"subscribers": 10_000, "brokers": 30, "breadth": "high"}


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


def _slp(name: str, **knobs: Any) -> None:
    def row(seed: int, instance: Any) -> list[object]:
        greedy = pubsubopt.solve(instance, "gr-star")
        result, *costs = whole_command(instance, "--method", "slp")
        found = result["metrics"]
        return [
            *(name, seed, *costs, found["rounds"], found["coreset_size"]),
            "yes" if found["filters_cover_all"] else "no",
            f"{found['lp_estimate']:.1f}",
            _marked(result),
            _marked(greedy.to_dict()),
            f"{greedy.seconds['solve']:.2f} s",
        ]

    header = ["Size", "Seed", "`slp`", "Memory", "LPs", "Coreset", "All covered", "LP's value"]
    header += ["`slp` (factor)", "`gr-star` (factor)", "`gr-star`"]
    rows = (row(*case) for case in islice(feasible("hot-spots", **knobs), 3))
    print_table("hot-spots", header, rows)


def slp_small() -> None:
    _slp("100,000 × 20", brokers=20)


def slp_large() -> None:
    _slp("1,000,000 × 100", subscribers=1_000_000)


def slp_tree() -> None:
    _slp("1,000,000 on a tree of 200", subscribers=1_000_000, **LOOSE)


def _auto(jitter: bool) -> None:
    def row(seed: int, instance: Any) -> list[object]:
        greedy, slp = (pubsubopt.solve(instance, name) for name in ("gr-star", "slp"))
        best, *costs = whole_command(instance, "--timeout", 30)
        plans = [_marked(result) for result in (greedy.to_dict(), slp.to_dict(), best)]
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
        "`slp`",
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
    cases = {name: (name, {}) for name in ("groups", "rss", "hot-spots")}
    cases |= {"groups, loose tree": ("groups", LOOSE), "groups, tight tree": ("groups", TIGHT)}
    instances = [next(feasible(family, **knobs))[1] for family, knobs in cases.values()]

    def cell(instance: Any, method: str) -> str:
        result = pubsubopt.solve(instance, method, timeout={"auto": 15, "slp": 60}.get(method))
        found = result.metrics
        text = f"{result.objective:.4g} / {found['rms_delay']:.2f} / {found['load_deviation']:.0f}"
        cut_short = method == "slp" and result.stopped == "timeout"
        return text + _mark(result.to_dict()) + " ‡" * cut_short

    methods = ["auto", *PROBLEMS["sa"].baselines]
    rows = ([f"`{name}`", *(cell(instance, name) for instance in instances)] for name in methods)
    print_table("Bandwidth / RMS delay / deviation of loads", ["Method", *cases], rows)


def studies() -> None:
    def row(name: str, value: Any, option: bool = False) -> list[object]:
        knobs = {} if option else {name: value}
        instance = pubsubopt.generate("groups", seed=seed, **SMALL, **knobs, max_lbf=20)
        runs = [pubsubopt.solve(instance, "slp", options={name: value} if option else {})]
        runs += [pubsubopt.solve(instance, method) for method in ("gr-star", "gr")]
        factors = [
            f"{pubsubopt.solve(instance, method).metrics['load_balance_factor']:.2f}"
            for method in ("balance", "closest-no-balance")
        ]
        choices = np.mean(instance.reach.allowed[instance.reach.group])
        return [
            f"`{name}` {value}",
            f"{choices:.0%}",
            *(_marked(run.to_dict()) for run in runs),
            *factors,
        ]

    seed = next(feasible("groups", **SMALL))[0]
    cases = [
        *(("alpha", value) for value in (1, 2, 3, 5)),
        *(("max_delay", value) for value in (0.1, 0.2, 0.5, 1)),
        *(("placement", value) for value in ("even", "skewed", "central")),
        *(("load_sample", value, True) for value in (1, 3, 30, 100)),
        *(("super_interests", value, True) for value in (1, 2, 10)),
    ]
    header = [
        "Setting",
        "Candidates",
        "`slp`",
        "`gr-star`",
        "`gr`",
        "`balance`",
        "`closest-no-balance`",
    ]
    print_table(f"groups, 10,000 × 30, seed {seed}", header, (row(*case) for case in cases))


def _marked(result: dict[str, Any]) -> str:
    return (
        f"{result['objective']:.3g} ({result['metrics']['load_balance_factor']:.2f}){_mark(result)}"
    )


def _mark(result: dict[str, Any]) -> str:
    return " ✗" if result["status"] == "violated" else " †" * ("concessions" in result["metrics"])


if __name__ == "__main__":
    compile_kernels("sa")
    run_parts(slp_small, slp_large, slp_tree, auto, auto_jittered, ilp, comparison, studies)
