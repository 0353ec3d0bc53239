"""The section on ``gap --samples``."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..estimates import estimates_table
from ..wording import capital, counted, gap_percent
from .blocks import Section, Table
from .facts import note_blocks
from .overview import outcomes_table, proofs


def sampled_section(summary: Mapping[str, Any]) -> Section:
    samples, (header, rows) = summary["samples"], estimates_table(summary)
    drawn = f"{counted(len(samples), 'sample')} of {counted(summary['subscribers'], 'subscriber')}"
    ends = [row["interval"][1] for row in summary["methods"] if row["interval"]]
    gaps = (
        f"; on the whole instance, no interval ends above {gap_percent(max(ends))}" if ends else ""
    )
    blocks = [
        Table("Each method's gap on the whole instance", list(map(capital, header)), rows),
        *note_blocks(summary["notes"]),
        outcomes_table("The samples", samples, ("seed",)),
    ]
    return Section(
        Path(summary["instance"]).resolve().name,
        "How close do the methods come to the optimum?",
        "estimate" if ends else "unknown",
        f"Of the {drawn}, {proofs(samples)}{gaps}.",
        blocks=blocks,
    )
