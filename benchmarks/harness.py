"""What the benchmarks share: warm kernels, the NumPy baseline, whole commands, and tables."""

import mmap
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import pubsubopt
from pubsubopt.problems.registry import PROBLEMS
from pubsubopt.solvers.result import work_seconds as work_seconds

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
"""Public data sets, kept beside the checkout. docs/benchmarks.md says where they come from."""

MOST_MEMORY = 21e9

os.environ.setdefault("PUBSUBOPT_COMPILE", "always")  # or the small examples would warm no kernel


def compile_kernels(problem: str) -> None:
    for method in ("auto", "ilp", *PROBLEMS[problem].baselines):
        pubsubopt.solve(pubsubopt.example(problem), method)
    pubsubopt.solve(pubsubopt.example(problem), timeout=2)  # with more, it skips the local search


def numpy_pass(workload: Any) -> float:
    """The seconds of one NumPy pass over the pairs: the fastest of seven."""
    times = []
    for _ in range(7):
        began = time.perf_counter()
        np.add.reduceat(workload.rate[workload.topic], workload.start[:-1])
        times.append(time.perf_counter() - began)
    return min(times)


def run_command(*arguments: object) -> tuple[str, float, float]:
    """A command's output, its wall time and its peak memory in GB.

    A small process stands in between, because a child's peak starts at its parent's size.
    """
    command = [sys.executable, __file__, *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    seconds, memory = map(float, lines[-1].split())
    return "\n".join(lines[:-1]), seconds, memory


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time as it is measured."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def run_parts(*parts: Callable[[], None]) -> None:
    """Run the parts that the command line names, or all of them."""
    known = {part.__name__.replace("_", "-"): part for part in parts}
    if not set(sys.argv[1:]) <= set(known):
        sys.exit(f"the parts of this benchmark are: {', '.join(known)}")
    for name in sys.argv[1:] or known:
        known[name]()


def _end_when_too_large(pid: int) -> None:
    """Without swap, a machine that runs out of memory hangs. This works on Linux only."""
    with suppress(OSError):
        while int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * mmap.PAGESIZE < MOST_MEMORY:
            time.sleep(0.1)
        os.kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    began = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-P", "-m", "pubsubopt", *sys.argv[1:]])
    threading.Thread(target=_end_when_too_large, args=[child.pid], daemon=True).start()
    _, status, usage = os.wait4(child.pid, 0)
    unit = 1 if sys.platform == "darwin" else 1024
    print(time.perf_counter() - began, usage.ru_maxrss * unit / 1e9)
    sys.exit(os.waitstatus_to_exitcode(status))
