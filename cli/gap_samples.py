"""``gap --samples N --subscribers K``: each method's gap on an instance too large for a proof."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ..core.errors import InputError
from ..reports.estimates import NARROW, estimates_table, summary
from ..reports.wording import figure, gap_percent
from .jobs import Jobs
from .printing import note, print_remarks, print_table, say

if TYPE_CHECKING:
    from ..problems.base import Instance

_MOST_SAMPLES = 10_000


def sample_seeds(samples: int, subscribers: int | None, arguments: dict[str, Any]) -> range:
    from ..pipeline.sample.draw import require_drawable

    if subscribers is None:
        raise InputError("--samples and --subscribers go together")
    if not 1 <= samples <= _MOST_SAMPLES:
        raise InputError(f"--samples {samples}: must be from 1 to {_MOST_SAMPLES:,}")
    for flag in {"start", "plans"} & arguments.keys():
        name = flag.removesuffix("s")
        raise InputError(
            f"--{name} is a plan of the whole instance, so it cannot go with --samples"
        )
    seeds = range(arguments.get("seed", 0), arguments.get("seed", 0) + samples)
    require_drawable(subscribers, seeds)
    return seeds


def gap_on_samples(
    instance: "Instance[Any]", size: int, seeds: Sequence[int], methods: list[Any], jobs: Jobs
) -> dict[str, Any]:
    from ..reports.gap import gap_of, was_interrupted
    from ..solvers.generating import samples

    drawn, tables = samples(instance, size, seeds), []
    solves = [partial(gap_of, own, methods, **jobs.arguments) for own in drawn]
    for seed, own, table in zip(seeds, drawn, jobs.answers(solves), strict=True):
        tables.append({"seed": seed, **table})
        note(f"sample of seed {seed}, {own.describe()}: {table['status']} {figure(table['best'])}")
        if was_interrupted(table):
            return summary(tables, None, size)
    return summary(tables, _on_the_whole(instance, drawn[0], methods, jobs.given), size)


def _on_the_whole(
    instance: "Instance[Any]", sample: "Instance[Any]", methods: list[Any], settings: dict[str, Any]
) -> dict[str, Any] | None:
    """The methods that can run on the whole instance, beside ``auto``."""
    from ..problems.base import Instance
    from ..reports.gap import gap_of, listed_methods, runnable

    chosen = listed_methods(sample, methods)
    if not isinstance(instance, Instance):
        chosen = [method for method in chosen if method.name in runnable(instance)]
    if not chosen or "auto" not in runnable(instance):
        return None
    known = {name for method in chosen for name in method.options}
    options = {name: value for name, value in settings["options"].items() if name in known}
    own = {"gap": NARROW / 2} | settings | {"options": options, "formulation": "auto"}
    table = gap_of(instance, [*chosen, "auto"], **own)
    note(f"the whole instance: {figure(table['best'])}, within {gap_percent(table['gap'])}")
    return table


def estimate_failures(summary: dict[str, Any], limit: float) -> list[str]:
    planned = sum(table["best"] is not None for table in summary["samples"])
    return [
        f"{row['method']} is {gap_percent(row['mean_gap'])} from the best plan"
        if row["samples"] == planned
        else f"{row['method']} has no plan that keeps every limit on some samples"
        for row in summary["methods"]
        if row["samples"] < planned or (row["mean_gap"] or 0) > limit
    ]


def print_estimates(summary: dict[str, Any]) -> None:
    say(
        f"{summary['instance']} ({summary['problem']}): samples of {summary['subscribers']:,} "
        f"subscribers, {summary['proven']:,} of {len(summary['samples']):,} with a proven optimum"
    )
    print_table(*estimates_table(summary))
    print_remarks(summary["notes"])
