"""The papers' heuristics at 12M pairs, beside one NumPy pass; and the time to a first answer."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import compile_kernels, numpy_pass, print_table, run_command, run_parts

import pubsubopt
from pubsubopt.problems.registry import PROBLEMS

REPEATS = 3


def at_full_size(scratch: Path) -> Iterator[list[str]]:
    for problem in ("mcss", "maxdatarcvd"):
        compile_kernels(problem)
        instance, folder = pubsubopt.generate("spotify", problem), scratch / problem
        pubsubopt.save(instance, folder, "parquet")
        for name in PROBLEMS[problem].baselines:
            one_pass = numpy_pass(instance.workload)
            results = [pubsubopt.solve(instance, name) for _ in range(REPEATS)]
            solve = statistics.median(result.seconds["solve"] for result in results)
            _, whole, memory = run_command(
                "solve", folder, "--method", name, "--out", scratch / "p"
            )
            times = [f"{seconds:.2f} s ({seconds / one_pass:.1f})" for seconds in (solve, whole)]
            yield [
                f"`{name}`",
                f"{one_pass:.3f} s",
                *times,
                f"{memory:.2f} GB",
                f"{results[0].gap:.2%}",
            ]


def first_answers() -> Iterator[list[str]]:
    for arguments in (["--help"], ["solve", "--method", "gsp-cbp"], ["solve", "--method", "gs"]):
        seconds = statistics.median(run_command(*arguments)[1] for _ in range(7))
        yield [f"`{' '.join(arguments)}`", f"{seconds:.2f} s"]


def full_size() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Method", "NumPy pass", "Solve (passes)", "Command (passes)", "Memory", "Gap"]
        print_table("spotify, 12M pairs", header, at_full_size(Path(scratch)))


def small() -> None:
    print_table("Small instances", ["Command", "Wall time"], first_answers())


if __name__ == "__main__":
    run_parts(full_size, small)
