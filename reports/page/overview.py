"""The section that heads a page on several instances."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..wording import bound_figure, counted, figure, gap_percent, label
from .blocks import Section, Table

Row = Mapping[str, Any]

_WORST_FIRST = ("violated", "infeasible", "unknown", "feasible", "optimal")


def overview_section(tables: Sequence[Row]) -> Section:
    """From gap tables, as ``gap --json`` prints them."""
    return Section(
        counted(len(tables), "instance"),
        "How close do the methods come to the optimum?",
        joint_status(tables),
        f"Of the {counted(len(tables), 'instance')}, {proofs(tables)}.",
        blocks=[outcomes_table("The instances", tables, ("instance", "problem"))],
    )


def outcomes_table(title: str, tables: Sequence[Row], keys: Sequence[str]) -> Table:
    """A row for each gap table, which the `keys` tell apart."""
    rows = [
        [
            *(str(table[key]) for key in (*keys, "status")),
            figure(table["best"]),
            bound_figure(table, table["bound"]),
            gap_percent(table["gap"]),
        ]
        for table in tables
    ]
    header = [*map(label, keys), "Outcome", "Best plan", "Bound", "Gap"]
    return Table(title, header, rows, text_columns=len(keys) + 1)


def joint_status(rows: Sequence[Row]) -> str:
    """That of the plans, if there are any. The verdict counts the rows without one."""
    statuses = {row["status"] for row in rows}
    statuses = statuses & {"violated", "feasible", "optimal"} or statuses
    return next((status for status in _WORST_FIRST if status in statuses), "unknown")


def proofs(rows: Sequence[Row]) -> str:
    """How many rows are solved to optimality, within what gap the others are, and the rest."""
    proven = sum(row["status"] == "optimal" for row in rows)
    plans = [row for row in rows if "concessions" not in row.get("metrics", ())]
    gaps = [row["gap"] for row in plans if row["status"] == "feasible" and row["gap"] is not None]
    counts = [
        (proven, "is", "are", "proven optimal"),
        (len(gaps), "has", "have", f"a gap of at most {gap_percent(max(gaps, default=0))}"),
        (len(rows) - proven - len(gaps), "gave", "gave", "no plan within the limits"),
    ]
    parts = [
        f"{'all' if 1 < count == len(rows) else count} {several if count > 1 else one} {rest}"
        for count, one, several, rest in counts
        if count
    ]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
