"""``gap --samples N --subscribers K``: each method's mean gap over samples of an instance."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ..reports.wording import figure, gap_percent
from .jobs import Jobs
from .printing import note, print_remarks, print_table, say

if TYPE_CHECKING:
    from ..problems.base import Instance


def gap_on_samples(
    instance: "Instance[Any]", size: int, seeds: Sequence[int], methods: str | None, jobs: Jobs
) -> dict[str, Any]:
    from ..reports.estimates import summary
    from ..reports.gap import gap_of, was_interrupted
    from ..solvers.generating import samples

    drawn, tables = samples(instance, size, seeds), []
    solves = [partial(gap_of, own, methods, **jobs.arguments) for own in drawn]
    for seed, own, table in zip(seeds, drawn, jobs.answers(solves), strict=True):
        tables.append({"seed": seed, **table})
        note(f"sample of seed {seed}, {own.describe()}: {table['status']} {figure(table['best'])}")
        if was_interrupted(table):
            break
    return summary(tables, size, instance.notes)


def print_estimates(summary: dict[str, Any]) -> None:
    count = len(summary["samples"])
    say(
        f"{summary['instance']} ({summary['problem']}): samples of {summary['subscribers']:,} "
        f"subscribers, {summary['proven']:,} of {count:,} with a proven optimum"
    )
    reference = "optimum" if summary["proven"] == count else "best"
    interval = f"{summary['confidence']:.0%} interval"
    print_table(
        ["method", f"mean gap to {reference}", interval, "worst", "samples", "seconds"],
        [
            [
                row["method"],
                gap_percent(row["mean_gap"]),
                " to ".join(map(gap_percent, row["interval"] or [None])),
                gap_percent(row["worst_gap"]),
                figure(row["samples"]),
                f"{row['seconds']:.2f}",
            ]
            for row in summary["methods"]
        ],
    )
    print_remarks(summary["notes"])
