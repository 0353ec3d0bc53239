"""Public data sets as instances. docs/benchmarks.md credits them."""

import os
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from harness import DATA, run_command

import pubsubopt

CORRECTED_BINS = {"u120_08": 50, "u120_19": 49, "u250_07": 103, "u250_12": 105}
"""Where BPPLIB's proven optimum is below the best known value in OR-Library's file."""


def _twitch(language: str) -> list[object]:
    files = DATA / "twitch"
    return [
        *("--subscriptions", files / f"{language}_edges.csv", "--undirected"),
        *("--rates", files / f"{language}_target.csv"),
        *("--rate-topic-column", "new_id", "--rate-column", "views"),
    ]


def _log(file: Path, subscriber: int, topic: int) -> list[object]:
    """The file serves twice: a topic's rate is its number of rows."""
    return [
        *("--subscriptions", file, "--subscriber-column", subscriber, "--topic-column", topic),
        *("--events", file, "--event-topic-column", topic),
    ]


WORKLOADS = {
    "college": _log(DATA / "collegemsg" / "CollegeMsg.txt", 2, 1),
    "lastfm": _log(DATA / "lastfm-2k" / "user_artists.dat", 1, 2),
    **{f"twitch-{language}": _twitch(language) for language in ("PTBR", "ENGB", "DE")},
}

_scratch = tempfile.TemporaryDirectory()


@cache
def ingested(name: str) -> Path:
    """The workload's folder. It is kept between runs in $BENCHMARK_CACHE, if that is set."""
    folder = Path(os.environ.get("BENCHMARK_CACHE", _scratch.name)) / name
    if not folder.exists():
        run_command("ingest", *WORKLOADS[name], "--out", folder)
    return folder


def bin_packing(file: str) -> Iterator[tuple[str, Any, int]]:
    """Each instance's name, its MCSS form and its optimum: a topic and a subscriber an item."""
    words = iter((DATA / "orlib-binpack" / file).read_text().split())
    for _ in range(int(next(words))):
        name, capacity, items, known = (next(words) for _ in range(4))
        instance = _as_mcss([float(next(words)) for _ in range(int(items))], float(capacity))
        yield name, instance, CORRECTED_BINS.get(name, int(known))


def hard_bin_packing() -> Iterator[tuple[str, Any, int]]:
    """The same for the instances from BPPLIB."""
    for line in (DATA / "bpplib" / "optima.csv").read_text().split()[1:]:
        file, optimum = line.split(",")
        _, capacity, *sizes = map(float, (DATA / "bpplib" / file).read_text().split())
        yield file.removesuffix(".txt"), _as_mcss(sizes, capacity), int(optimum)


def _as_mcss(sizes: list[float], capacity: float) -> Any:
    ids = list(range(len(sizes)))
    return pubsubopt.from_tables(
        "mcss",
        topics={"topic": ids, "rate": sizes},
        subscriptions={"subscriber": ids, "topic": ids},
        capacity=2 * capacity,
    )
