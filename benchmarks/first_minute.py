"""Whole commands on small instances, with an empty kernel cache and with a full one."""

import json
import os
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from harness import print_table, run_command, run_parts

import pubsubopt
from pubsubopt.problems.registry import PROBLEMS

LOGS = Path(pubsubopt.__file__).parent / "instances" / "logs"
DEMO = ["--problem", "mcss", "--tau", 120, "--capacity", 700, "--vm-cost", 36]
DEMO += ["--traffic-cost", 0.01]


def cold(*arguments: object) -> tuple[Any, float, int]:
    """The result, the seconds, and the number of kernels that were compiled."""
    with TemporaryDirectory() as cache:
        with patch.dict(os.environ, NUMBA_CACHE_DIR=cache, PUBSUBOPT_COMPILE=""):
            output, seconds, _ = run_command(*arguments, "--json")
        return json.loads(output), seconds, len([*Path(cache).rglob("*.nbi")])


def row(name: str, *arguments: object) -> list[object]:
    result, seconds, compiled = cold(*arguments)
    run_command(*arguments)  # fills the cache
    warm = run_command(*arguments)[1]
    outcome = (result[0]["methods"][-1] if arguments[0] == "gap" else result)["status"]
    return [name, f"{seconds:.1f} s", f"{warm:.1f} s", compiled, outcome]


def rows() -> Iterator[list[object]]:
    for method, name in product(("ilp", "auto"), PROBLEMS):
        yield row(f"`{name}` by `{method}`", "solve", "--problem", name, "--method", method)
    with TemporaryDirectory() as folder:
        logs = ["--subscriptions", LOGS / "follows.csv", "--events", LOGS / "events.jsonl"]
        run_command("ingest", *logs, "--out", demo := Path(folder, "demo"))
        yield row("`gap` on the demo", "gap", demo, *DEMO)


def examples() -> None:
    header = ["Command", "Cold", "Warm", "Kernels compiled when cold", "Status"]
    print_table("The first answer", header, rows())


if __name__ == "__main__":
    run_parts(examples)
