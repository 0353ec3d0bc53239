"""`coreset` beside the bound of `auto`, and samples beside the workload that they come from."""

import statistics
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import compile_kernels, print_table, run_parts, work_seconds

import pubsubopt
from pubsubopt.core.arrow import compute
from pubsubopt.pipeline.session import spark_session
from pubsubopt.reports.estimates import interval
from pubsubopt.solvers.result import relative_gap

PROBLEMS = ("mcss", "maxdatarcvd", "b3m", "fb3m")
SAMPLES, SUBSCRIBERS = 8, 2000


def spotify() -> None:
    def rows(spark: Any, folder: str) -> Iterator[list[object]]:
        for problem in PROBLEMS:
            compile_kernels(problem)
            small = {"size": 10, "rounds": 1} | ({} if problem == "maxdatarcvd" else {"sweeps": 1})
            pubsubopt.solve(pubsubopt.example(problem), "coreset", options=small)
            instance = pubsubopt.generate("spotify", problem)
            bound = pubsubopt.solve(instance, timeout=10, gap=1e-4).bound
            pubsubopt.save(instance, folder, "parquet")
            result = pubsubopt.solve(pubsubopt.on_spark(spark, folder), "coreset")
            gaps = [f"{gap:.4%}" for gap in (relative_gap(result.objective, bound), result.gap)]
            cores = [result.metrics[name] for name in ("cores", "cores_improving", "coreset_size")]
            yield [f"`{problem}`", *gaps, *cores, f"{work_seconds(result.seconds):.0f} s"]

    header = ["Problem", "To the bound of `auto`", "To its own", "Cores", "Improving", "Largest"]
    with spark_session() as spark, tempfile.TemporaryDirectory() as scratch:
        print_table("spotify, coreset", [*header, "Time"], rows(spark, f"{scratch}/spotify"))


def samples() -> None:
    def row(problem: str, method: str, tau: int) -> list[object]:
        whole = pubsubopt.generate("spotify", problem, scale=0.1, tau=tau)
        drawn = [pubsubopt.sample(whole, SUBSCRIBERS, seed=seed) for seed in range(SAMPLES)]
        uniform = [_unfolded(whole, own) for own in drawn]
        cells = [f"{_sharing(whole):.1f}", f"{_gap(whole, method, 10):.2%}"]
        for group in (drawn, uniform):
            gaps = [_gap(own, method, 1) for own in group]
            cells.append(f"{statistics.fmean(map(_sharing, group)):.1f}")
            cells.append(
                "{:.2%} ({:.2%} to {:.2%})".format(statistics.fmean(gaps), *interval(gaps))
            )
        return [f"`{problem}`, `{method}`", f"{tau:,}", *cells]

    methods = {"mcss": "gsp-cbp", "b3m": "greedy", "fb3m": "greedy"}
    groups = ("Whole", "Samples", "Unfolded")
    header = ["Method", "`tau`", *(f"{g}: {fact}" for g in groups for fact in ("sharing", "gap"))]
    cases = ((*case, tau) for case in methods.items() for tau in (100, 1000))
    print_table("spotify at a tenth, and its samples", header, (row(*case) for case in cases))


def _unfolded(whole: Any, drawn: Any) -> Any:
    """The same subscribers with their own topics, and the whole instance's parameters."""
    tables, ids = whole.tables(), drawn.workload.subscriber_ids
    pairs = tables["subscriptions"]
    tables["subscriptions"] = pairs.filter(compute.is_in(pairs["subscriber"], ids))
    return pubsubopt.from_tables(whole.problem, **tables, **whole.settings())


def _sharing(instance: Any) -> float:
    return instance.workload.pairs / np.count_nonzero(instance.workload.audience)


def _gap(instance: Any, method: str, timeout: float) -> float:
    best = pubsubopt.solve(instance, timeout=timeout, gap=1e-4).objective
    return relative_gap(pubsubopt.solve(instance, method).objective, best)


if __name__ == "__main__":
    run_parts(spotify, samples)
