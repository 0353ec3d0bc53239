"""twitter on the local engine: whole commands, with their peak memory.

TWITTER_SCALE sets the size, by default the paper's, which takes 15 GB of memory and 5 of disk.
The instance is kept between runs in $BENCHMARK_CACHE, if that is set.
"""

import json
import os
import tempfile
from pathlib import Path

from harness import compile_kernels, print_table, run_command, run_parts, work_seconds

import pubsubopt

SCALE = float(os.environ.get("TWITTER_SCALE", 1))


def local() -> None:
    def row(folder: Path, *flags: object) -> list[str]:
        output, wall, memory = run_command("solve", folder, "--json", *flags)
        result = json.loads(output)
        seconds = result["seconds"]
        times = (seconds["load"], work_seconds(seconds), wall - seconds["compile"])
        return [
            f"`{' '.join(map(str, flags))}`",
            *(f"{spent:.0f} s" for spent in times),
            f"{memory:.1f} GB",
            f"{result['objective']:,.0f}",
            f"{result['gap']:.3%}",
        ]

    runs = [("--method", "gsp-cbp"), ("--gap", 0.01, "--timeout", 1500)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("BENCHMARK_CACHE", scratch)) / f"twitter-{SCALE:g}"
        if not folder.exists():
            run_command("generate", "twitter", "--scale", SCALE, "--out", folder)
        header = ["Flags", "Load", "Solve, bound and check", "Command", "Memory", "Cost", "Gap"]
        print_table(f"twitter at scale {SCALE:g}", header, (row(folder, *run) for run in runs))


if __name__ == "__main__":
    compile_kernels("mcss")
    pubsubopt.generate("twitter", scale=1e-5)
    run_parts(local)
