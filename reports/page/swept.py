"""The section on the sweep of one instance."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...solvers.result import work_seconds
from ..charts.canvas import spread
from ..charts.curves import Point, curves_chart, progress_panels
from ..problems import words_for
from ..sweep import Row, shown_metrics
from ..wording import (
    bound_figure,
    capital,
    counted,
    duration,
    figure,
    gap_percent,
    metric_text,
    outcome,
)
from .blocks import Block, Facts, Section, Table
from .facts import note_blocks, setting_facts
from .overview import joint_status, proofs

_MOST_HISTORIES = 6


def swept_section(rows: Sequence[Row], charts: bool = True) -> Section:
    """From the rows of ``sweep --json``. The first thing varied runs along the chart."""
    subject, axis = Path(rows[0]["instance"]).resolve().name, next(iter(rows[0]["vary"]))
    solved = [row for row in rows if "problem" in row]
    objective = words_for(solved[0]["problem"]).objective if solved else "objective"
    planned = [row for row in solved if _valid(row)]
    blocks: list[Block] = []
    if charts and planned:
        blocks.append(curves_chart(_curves(rows, axis), axis, objective))
    blocks.append(_table(rows, objective))
    if charts and planned:
        some = [planned[at] for at in spread(len(planned), _MOST_HISTORIES)]
        blocks.append(
            progress_panels({_at(row["vary"]): row["history"] for row in some}, objective)
        )
    blocks += note_blocks(list(dict.fromkeys(note for row in rows for note in row["notes"])))
    if solved:
        blocks.append(Facts("The same at every point", _fixed(solved)))
    question = f"How does the {objective} depend on {' and '.join(rows[0]['vary'])}?"
    verdict = f"{_range(planned, objective)} the {counted(len(rows), 'point')}, {proofs(rows)}."
    return Section(subject, question, joint_status(rows), verdict, blocks=blocks)


def _valid(row: Row) -> bool:
    return row["status"] in ("optimal", "feasible") and "concessions" not in row["metrics"]


def _at(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {figure(value)}" for name, value in point.items())


def _curves(rows: Sequence[Row], axis: str) -> dict[str, list[Point]]:
    curves: dict[str, list[Point]] = {}
    for row in rows:
        name = _at({key: value for key, value in row["vary"].items() if key != axis})
        objective, bound = (row["objective"], row["bound"]) if _valid(row) else (None, None)
        curves.setdefault(name, []).append((row["vary"][axis], objective, bound))
    return curves


def _range(planned: Sequence[Row], objective: str) -> str:
    """The start of the verdict, up to the count of the points."""
    if not planned:
        return "Of"
    low, high = (end(planned, key=lambda row: row["objective"]) for end in (min, max))
    if low["objective"] == high["objective"]:
        return f"The {objective} is {figure(low['objective'])} in every plan; of"
    ends = [f"{figure(row['objective'])} at {_at(row['vary'])}" for row in (low, high)]
    return f"The {objective} ranges from {ends[0]} to {ends[1]}; of"


def _table(rows: Sequence[Row], objective: str) -> Table:
    varied, shown = list(rows[0]["vary"]), shown_metrics(rows)
    titles = [objective, "bound", "gap", *shown.values(), "time"]
    cells = [
        [
            *map(figure, row["vary"].values()),
            outcome(row),
            figure(row["objective"]),
            bound_figure(row, row["bound"]),
            gap_percent(row["gap"] if _valid(row) else None),
            *(metric_text(name, row["metrics"].get(name)) for name in shown),
            duration(work_seconds(row["seconds"])),
        ]
        for row in rows
    ]
    header = [*varied, "Outcome", *map(capital, titles)]
    caption = "A bound is a figure that no plan can beat."
    return Table("How good is each plan?", header, cells, caption, len(varied) + 1)


def _fixed(rows: Sequence[Row]) -> list[tuple[str, str]]:
    first, *others = (
        {"problem": row["problem"], **row["parameters"], "method": row["method"], **row["options"]}
        for row in rows
    )
    same = {k: v for k, v in first.items() if all(other.get(k) == v for other in others)}
    return setting_facts({k: v for k, v in same.items() if k not in rows[0]["vary"]})
