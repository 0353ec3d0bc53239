"""`coreset` where prices leave a gap, beside the local engine."""

from collections.abc import Iterator
from typing import Any

from harness import compile_kernels, print_table, run_parts, work_seconds

import pubsubopt
from pubsubopt.pipeline.session import spark_session

_FAMILY = {"mcss": "cover", "b3m": "quorum"}
_CORES = ["Before the cores", "`coreset`", "Cores", "Improving", "Time"]


def _coreset(instance: Any, cores: int, timeout: float) -> tuple[Any, list[object]]:
    with spark_session(f"local[{cores}]"):
        small = pubsubopt.generate(_FAMILY[instance.problem], topics=60, subscribers=60)
        pubsubopt.solve(small, "coreset", timeout=30, options={"size": 10, "rounds": 2})
        result = pubsubopt.solve(instance, "coreset", timeout=timeout)
    found = result.metrics
    figures = [found["before_cores"], result.objective, found["cores"], found["cores_improving"]]
    return result, [*(f"{n:,.0f}" for n in figures), f"{work_seconds(result.seconds):.0f} s"]


def cover() -> None:
    def rows() -> Iterator[list[object]]:
        for cores in (1, 2):
            result, cells = _coreset(instance, cores, 300)
            saved = 1 - result.objective / result.metrics["before_cores"]
            behind = result.objective / local - 1
            yield [cores, *cells, f"{saved:.1%}", f"{local:,.0f}", f"{behind:+.2%}"]

    compile_kernels("mcss")
    instance = pubsubopt.generate("cover", topics=100_000, subscribers=100_000)
    local = pubsubopt.solve(instance, timeout=60).objective
    header = ["CPU cores", *_CORES, "The cores save", "Local `auto`", "Against it"]
    print_table("cover, 100,000 × 100,000", header, rows())


def quorum() -> None:
    def row(tau: int, follows: int) -> list[object]:
        instance = pubsubopt.generate("quorum", per_subscriber=follows, tau=tau)
        plain, local = pubsubopt.solve(instance, "greedy"), pubsubopt.solve(instance, timeout=10)
        cells = _coreset(instance, 2, 60)[1]
        return [f"{tau} of {follows}", plain.objective, *cells, local.objective]

    compile_kernels("b3m")
    header = ["Each needs", "`greedy`", *_CORES, "Local `auto`"]
    print_table("quorum", header, (row(*case) for case in ((3, 3), (4, 8))))


if __name__ == "__main__":
    run_parts(cover, quorum)
