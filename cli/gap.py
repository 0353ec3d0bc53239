"""The `gap` command."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import InputError
from ..problems.parameters import flag
from ..reports.wording import GAP_FORMULA, figure, gap_percent, outcome
from ..solvers.problem import require_known_engine
from . import exits
from .engines import loader
from .flags import Json, Master, named_values, share, solve_arguments, with_flag_groups
from .gap_samples import estimate_failures, gap_on_samples, print_estimates, sample_seeds
from .jobs import Jobs, Tasks
from .outputs import Csv, Outputs, Report
from .printing import note, print_json, print_remarks, print_table, say

if TYPE_CHECKING:
    from ..reports.page.blocks import Section

Row = dict[str, Any]
Compared = tuple[Row, "list[Section]"]
Text = str | None
Texts = list[str] | None

_METHODS = "Names with commas between, or your own as MODULE:FUNCTION. The default is the papers'."
_FAIL = "Exit with 1 if a listed method is further than this from the best plan, such as 5%."


@with_flag_groups
def gap(
    instances: Annotated[Texts, typer.Argument(help="Instance folders.")] = None,
    *,
    methods: Annotated[Text, typer.Option(help=_METHODS)] = None,
    plan: Annotated[Texts, typer.Option(help="NAME=DIR: a plan of your own as a row.")] = None,
    fail_above: Annotated[Text, typer.Option(help=_FAIL)] = None,
    generate: Annotated[Text, typer.Option(help="Study a family of generated instances.")] = None,
    vary: Annotated[
        Texts, typer.Option(help="NAME=A,B,...: a generator's flag, a parameter or an option.")
    ] = None,
    seeds: Annotated[Text, typer.Option(help="The seeds of a study, such as 0..9.")] = None,
    report: Report = None,
    csv: Csv = None,
    samples: Annotated[
        int | None, typer.Option(help="Estimate the gaps from so many samples, without a proof.")
    ] = None,
    subscribers: Annotated[
        int | None, typer.Option(help="The size of each sample, or of each generated instance.")
    ] = None,
    engine: Annotated[str, typer.Option(help="Where the instances are: local or spark.")] = "local",
    tasks: Tasks = False,
    master: Master = None,
    as_json: Json = False,
    parameters: dict[str, Any],
    settings: dict[str, Any],
    knobs: dict[str, Any],
) -> None:
    """Compare heuristics, ours and yours, with the optimum, the paper's bound and ours."""
    from ..reports.gap import failures
    from ..solvers.own import Named
    from .gap_study import cases_of, place, run_study

    folders, study = instances or [], bool(generate or vary or seeds)
    limit = None if fail_above is None else share("--fail-above", fail_above)
    arguments = solve_arguments(settings)
    if plan:
        arguments["plans"] = named_values("--plan", "NAME=DIR", plan)
    if subscribers is not None and samples is None:
        knobs["subscribers"] = subscribers
    _require_sources(folders, generate, knobs, engine)
    if study and (samples is not None or engine == "spark"):
        raise InputError(
            "--generate, --vary and --seeds cannot go with --samples or --engine spark"
        )
    if engine == "spark" and tasks and samples is None:
        raise InputError("--tasks runs each instance on one core, so leave out --engine spark")
    names = [name.strip() for name in (methods or "").split(",") if name.strip()]
    listed = [Named(name) if ":" in name else name for name in names]
    drawn = range(0) if samples is None else sample_seeds(samples, subscribers, arguments)
    jobs, outputs = Jobs(arguments, tasks, names), Outputs(report, csv)
    given = jobs.parameters(parameters) | knobs
    sources = [generate] if generate else list(map(Path, folders))
    cases = list(cases_of(sources, vary or [], seeds, given, listed, jobs)) if study else []

    def in_turn() -> Iterator[Compared]:
        for at, folder in enumerate(folders):
            with loader(engine, None, None, None, None, folder, None) as load:
                if drawn:
                    yield gap_on_samples(load(**given), subscribers or 0, drawn, listed, jobs), []
                else:
                    yield _compare(partial(load, **given), folder, listed, arguments, outputs, at)

    with jobs.session(master, needed=engine == "spark"):
        if study:
            tables = run_study(cases, jobs, outputs, as_json)
        else:
            answers = (
                _as_jobs(folders, given, listed, jobs, outputs)
                if tasks and not drawn
                else in_turn()
            )
            tables = _tell(folders, answers, bool(drawn), outputs, as_json)
    code = max(exits.BY_STATUS[table["status"]] for table in tables)
    if limit is not None:
        check = estimate_failures if drawn else failures
        for table in tables:
            for failure in check(table, limit):
                note(f"Fails --fail-above {fail_above}: {place(table)}: {failure}.")
                code = exits.FAILED_CHECK
    raise typer.Exit(code)


def _require_sources(folders: list[str], family: Text, knobs: Row, engine: str) -> None:
    from ..instances.folders import require_folder
    from ..instances.paths import is_remote, parse_path

    require_known_engine(engine)
    if bool(folders) == bool(family):
        raise InputError("gap takes either instance folders or --generate FAMILY")
    if knobs and not family:
        needs = "--samples or --generate" if min(knobs) == "subscribers" else "--generate"
        raise InputError(f"{flag(min(knobs))} needs {needs}")
    for folder in folders:
        if not is_remote(path := parse_path(folder)):
            require_folder(path, "an instance")
        elif engine != "spark":
            raise InputError(f"{folder}: a URI needs --engine spark")


def _tell(
    folders: list[str], answers: Iterable[Compared], sampled: bool, outputs: Outputs, as_json: bool
) -> list[Row]:
    """Print each instance's table as it comes, and write them all."""
    from ..reports.gap import was_interrupted

    tables, sections, finished = [], [], False
    for folder, (table, section) in zip(folders, answers, strict=True):
        tables.append({"instance": folder, **table})
        sections += section
        if not as_json:
            (print_estimates if sampled else _print)(tables[-1])
        finished = not was_interrupted(
            (table["whole"] or table["samples"][-1]) if sampled else table
        )
        if not finished:
            break
    if as_json:
        print_json(tables)
    if sampled:
        outputs.write_samples(tables, finished)
    else:
        outputs.write_gaps(tables, sections, finished)
    return tables


def _as_jobs(
    folders: list[str], given: Row, methods: list[Any], jobs: Jobs, outputs: Outputs
) -> Iterator[Compared]:
    from ..solvers.loading import load

    loads = [partial(load, jobs.path(folder), **given) for folder in folders]
    return jobs.answers(
        [
            partial(_compare, loads[at], folder, methods, jobs.arguments, outputs, at)
            for at, folder in enumerate(folders)
        ]
    )


def _compare(
    load: Any, folder: str, methods: list[Any], arguments: Row, outputs: Outputs, number: int
) -> Compared:
    from ..reports.gap import gap

    loaded = load()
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
        print_remarks([GAP_FORMULA])
        if table["integrality_gap"] is not None:
            say(
                f"  The LP's value is {figure(table['lp_value'])}, so the integrality gap is "
                f"{'' if proven else 'at most '}{gap_percent(table['integrality_gap'])}."
            )
    print_remarks(table["notes"])
