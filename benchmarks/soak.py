"""Ten thousand tiny instances, each by a random method and backend, against brute force."""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest
from harness import print_table, run_parts

from pubsubopt.problems.registry import PROBLEMS

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.children import SpareChildren
from support.soak import trial

TRIALS = 10_000
OUTCOMES = ("optimal", "feasible", "infeasible", "unknown", "violated", "refused", "fault")


def _share_backends() -> None:
    """A backend's process takes longer to start than a trial. It ends when its parent does."""
    SpareChildren().lend(pytest.MonkeyPatch())


def outcomes() -> None:
    counts = Counter[tuple[str, str]]()
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=_share_backends) as pool:
        for found in pool.map(trial, range(TRIALS), chunksize=20):
            counts[found.problem, found.status] += 1
            if found.fault:
                print(found.fault, file=sys.stderr, flush=True)
    rows = ([f"`{name}`", *(counts[name, outcome] for outcome in OUTCOMES)] for name in PROBLEMS)
    print_table("Soak", ["Problem", *map(str.capitalize, OUTCOMES)], rows)
    if any(counts[name, "fault"] for name in PROBLEMS):
        sys.exit("some trials failed")


if __name__ == "__main__":
    run_parts(outcomes)
