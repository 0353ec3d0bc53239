"""The `gap` command."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import InputError
from ..reports.wording import figure, gap_percent, outcome
from ..solvers.problem import require_known_engine
from . import exits
from .engines import loader
from .flags import Json, Master, solve_arguments, with_flag_groups
from .gap_samples import gap_on_samples, print_estimates
from .jobs import Jobs, Tasks
from .outputs import Csv, Outputs, Report
from .printing import note, print_json, print_remarks, print_table, say

if TYPE_CHECKING:
    from ..reports.page.blocks import Section

Compared = tuple[dict[str, Any], "list[Section]"]

_MOST_SAMPLES = 10_000


@with_flag_groups
def gap(
    instances: Annotated[list[str], typer.Argument(help="Instance folders.")],
    *,
    methods: Annotated[
        str | None, typer.Option(help="Names with commas between. The default is the papers' own.")
    ] = None,
    report: Report = None,
    csv: Csv = None,
    samples: Annotated[
        int | None, typer.Option(help="Compare on so many samples, and not on the whole.")
    ] = None,
    subscribers: Annotated[int | None, typer.Option(help="The size of each sample.")] = None,
    engine: Annotated[str, typer.Option(help="Where samples are drawn: local or spark.")] = "local",
    tasks: Tasks = False,
    master: Master = None,
    as_json: Json = False,
    parameters: dict[str, Any],
    settings: dict[str, Any],
) -> None:
    """Compare heuristics with the optimum, the paper's bound and ours."""
    from ..instances.folders import require_folder
    from ..instances.paths import is_remote, parse_path
    from ..reports.gap import was_interrupted

    jobs, reports = Jobs(solve_arguments(settings), tasks, (methods or "").split(",")), []
    parameters = jobs.parameters(parameters)
    seeds = _sample_seeds(samples, subscribers, engine, settings)
    outputs, sections, finished = Outputs(report, csv), [], False
    for folder in instances:
        if not is_remote(path := parse_path(folder)):
            require_folder(path, "an instance")
        elif engine != "spark":
            raise InputError(f"{folder}: a URI needs --samples with --engine spark")

    def on_samples() -> Iterator[Compared]:
        for folder in instances:
            with loader(engine, None, None, None, None, folder, None) as load:
                yield gap_on_samples(load(**parameters), subscribers or 0, seeds, methods, jobs), []

    with jobs.session(master, needed=engine == "spark"):
        wholes = [
            partial(_gap_in, jobs.path(folder), parameters, methods, jobs.arguments, outputs, at)
            for at, folder in enumerate(instances)
        ]
        for folder, (table, section) in zip(
            instances, on_samples() if seeds else jobs.answers(wholes), strict=True
        ):
            reports.append({"instance": folder, **table})
            sections += section
            if not as_json:
                (print_estimates if seeds else _print)(reports[-1])
            finished = not was_interrupted(table["samples"][-1] if seeds else table)
            if not finished:
                break
    if as_json:
        print_json(reports)
    if seeds:
        outputs.write_samples(reports, finished)
    else:
        outputs.write_gaps(reports, sections, finished)
    raise typer.Exit(max(exits.BY_STATUS[report["status"]] for report in reports))


def _sample_seeds(
    samples: int | None, subscribers: int | None, engine: str, settings: dict[str, Any]
) -> range:
    require_known_engine(engine)
    if (samples is None) != (subscribers is None):
        raise InputError("--samples and --subscribers go together")
    if samples is None:
        if engine == "spark":
            raise InputError("--engine spark needs --samples. To solve on Spark, give --tasks")
        return range(0)
    from ..pipeline.sample.draw import require_drawable

    if not 1 <= samples <= _MOST_SAMPLES:
        raise InputError(f"--samples {samples}: must be from 1 to {_MOST_SAMPLES:,}")
    if "start" in settings:
        raise InputError("--start is a plan of the whole instance, so it cannot go with --samples")
    seeds = range(settings.get("seed", 0), settings.get("seed", 0) + samples)
    require_drawable(subscribers, seeds)
    return seeds


def _gap_in(
    folder: Path,
    parameters: dict[str, Any],
    methods: str | None,
    arguments: dict[str, Any],
    outputs: Outputs,
    number: int,
) -> Compared:
    from ..reports.gap import gap
    from ..solvers.loading import load

    loaded = load(folder, **parameters)
    note(f"{folder}: {loaded.describe()}")
    table = gap(loaded, methods, **arguments)
    return table.to_dict(), outputs.section(table, folder, number)


def _print(table: dict[str, Any]) -> None:
    proven = table["status"] == "optimal"
    title = f"{table['instance']} ({table['problem']})"
    if table["best"] is None:
        say(f"{title}: {table['status']}")
    else:
        best = "the optimum is" if proven else "no proof yet; the best plan has"
        say(f"{title}: {best} {figure(table['best'])}")
        gaps = ("gap_to_best", "gap_to_bound", "gap_to_paper_bound")
        print_table(
            [
                "method",
                "objective",
                "to optimum" if proven else "to best",
                "to our bound",
                "to paper's bound",
                "seconds",
                "outcome",
            ],
            [
                [
                    row["method"],
                    figure(row["objective"]),
                    *(gap_percent(row[key]) for key in gaps),
                    f"{row['seconds']:.2f}",
                    outcome(row),
                ]
                for row in table["methods"]
            ],
        )
        paper = table["paper_bound"]
        say(
            f"  Our bound is {figure(table['bound'])} ({table['bound_source']}); "
            f"the paper's {'does not apply' if paper is None else f'is {figure(paper)}'}."
        )
    print_remarks(table["notes"])
