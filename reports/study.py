"""A study: gap tables over a grid of settings and seeds, and their summary for each cell."""

import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..problems.parameters import one_of
from ..problems.registry import FAMILIES
from ..solvers.generating import generate
from ..solvers.loading import load
from ..solvers.problem import find_problem
from .estimates import interval, span
from .gap import gap_of
from .sweep import MAIN_METRICS, Parser
from .wording import duration, figure, gap_percent, metric_text, percent

Row = dict[str, Any]

_MOST_SEEDS = 100_000


@dataclass(frozen=True)
class Case:
    """One gap table. The `source` is a family, whose instance the `seed` draws, or a folder.

    For a folder the seed is the methods'. What the `point` sets is in `given` and `settings` too.
    """

    source: str | Path
    point: Mapping[str, Any]
    seed: int
    given: Mapping[str, Any]
    methods: Sequence[Any]
    settings: Mapping[str, Any]

    def __call__(self) -> Row:
        settings = dict(self.settings)
        if isinstance(self.source, Path):
            instance, settings["seed"] = load(self.source, **self.given), self.seed
        else:
            instance = generate(self.source, seed=self.seed, **self.given)
        table = gap_of(instance, self.methods, **settings)
        return {"vary": dict(self.point), "seed": self.seed, **table}


def parse_seeds(text: str) -> list[int]:
    """Such as ``0..9``, with both ends, or ``1,5,8``."""
    seeds: list[int] = []
    for part in text.replace(" ", "").split(","):
        ends = re.fullmatch(r"(\d{1,18})(?:(?:\.\.|-)(\d{1,18}))?", part)
        own = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else range(0)
        if not 0 < len(own) <= _MOST_SEEDS:
            raise InputError(f"--seeds {text}: must be up to {_MOST_SEEDS:,}, as in 0..9 or 1,5,8")
        seeds += own
    return list(dict.fromkeys(seeds))


def knob_parsers(family: str) -> dict[str, Parser]:
    def truth(text: str) -> bool:
        return one_of("yes", "no", "true", "false")(text) in ("yes", "true")

    return {name: truth if it.kind is bool else it.kind for name, it in FAMILIES[family].items()}


def option_parsers(problem: str) -> dict[str, Parser]:
    options = (method.options.items() for method in find_problem(problem).methods)
    return {name: option.parse for own in options for name, option in own}


def cells(tables: Sequence[Row]) -> list[Row]:
    """A row for each instance or family, point and method, over the seeds."""
    runs: dict[tuple[Any, ...], list[tuple[Row, Row]]] = {}
    for table in tables:
        for row in table["methods"]:
            cell = table["instance"], *table["vary"].values(), row["method"]
            runs.setdefault(cell, []).append((table, row))
    return [_summary(*zip(*own, strict=True)) for own in runs.values()]


def _summary(tables: Sequence[Row], rows: Sequence[Row]) -> Row:
    """Over the plans that keep every limit. Without proofs, the interval reaches the bounds."""
    kept = [row for row in rows if row["gap_to_best"] is not None]
    to_best, to_bound = ([row[key] for row in kept] for key in ("gap_to_best", "gap_to_bound"))
    planned = [row for row in rows if row["objective"] is not None]
    metrics = {name: [row["metrics"].get(name) for row in planned] for name in MAIN_METRICS}
    return {
        **{key: tables[0][key] for key in ("instance", "problem", "vary")},
        "method": rows[0]["method"],
        "runs": len(rows),
        "valid": len(kept),
        "objective": _mean([row["objective"] for row in planned]),
        "mean_gap": _mean(to_best),
        "interval": [interval(to_best)[0], interval(to_bound)[1]] if len(kept) > 1 else None,
        "worst_gap": max(to_best, default=None),
        "share_proven": _mean([table["status"] == "optimal" for table in tables]),
        "seconds": _mean([row["seconds"] for row in rows]),
        "metrics": {name: _mean(own) for name, own in metrics.items() if own and None not in own},
    }


def _mean(values: Sequence[Any]) -> float | None:
    return statistics.fmean(values) if values else None


def cells_table(rows: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    """The header and the cells, for one instance or family. Brackets mark invalid plans only."""
    shown = [name for name in MAIN_METRICS if any(name in row["metrics"] for row in rows)]
    header = [*rows[0]["vary"], "method", "objective", *(MAIN_METRICS[name] for name in shown)]
    header += ["mean gap", "95% interval", "worst", "valid", "optimum known", "time"]
    return header, [
        [
            *map(figure, [*row["vary"].values(), row["method"]]),
            ("{}" if row["valid"] or row["objective"] is None else "({})").format(
                figure(row["objective"])
            ),
            *(metric_text(name, row["metrics"].get(name)) for name in shown),
            gap_percent(row["mean_gap"]),
            span(row["interval"]),
            gap_percent(row["worst_gap"]),
            f"{row['valid']:,} of {row['runs']:,}",
            percent(row["share_proven"]),
            duration(row["seconds"]),
        ]
        for row in rows
    ]
