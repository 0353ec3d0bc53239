"""The section on ``gap --samples``: estimates, which bound nothing on the whole instance."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..wording import counted, duration, figure, gap_percent, percent
from .blocks import Section, Table
from .facts import note_blocks
from .overview import outcomes_table, proofs


def sampled_section(summary: Mapping[str, Any]) -> Section:
    samples, methods = summary["samples"], summary["methods"]
    reference = "the optimum" if summary["proven"] == len(samples) else "the best plan"
    interval = f"{percent(summary['confidence'])} interval"
    header = ["Method", f"Mean gap to {reference}", interval, "Worst", "Samples", "Solving"]
    rows = [
        [
            row["method"],
            gap_percent(row["mean_gap"]),
            " to ".join(map(percent, row["interval"] or [None])),
            gap_percent(row["worst_gap"]),
            figure(row["samples"]),
            duration(row["seconds"]),
        ]
        for row in methods
    ]
    drawn = f"{counted(len(samples), 'sample')} of {counted(summary['subscribers'], 'subscriber')}"
    means = sorted(row["mean_gap"] for row in methods if row["mean_gap"] is not None)
    gaps = (
        f"; no method's mean gap to {reference} is above {gap_percent(means[-1])}" if means else ""
    )
    blocks = [
        Table("The methods", header, rows),
        *note_blocks(summary["notes"]),
        outcomes_table("The samples", samples, ("seed",)),
    ]
    return Section(
        Path(summary["instance"]).resolve().name,
        "How close do the methods come to the optimum?",
        "estimate" if means else "unknown",
        f"Of the {drawn}, {proofs(samples)}{gaps}.",
        blocks=blocks,
    )
