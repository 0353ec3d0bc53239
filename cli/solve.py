"""The `solve` command."""

import time
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import InputError
from ..problems.registry import BASELINES, PROBLEMS
from ..reports.wording import RESTS_ON, bound_figure, figure, gap_percent, sentence
from ..solvers.problem import DEFAULT_METHOD, find_problem
from . import exits
from .engines import engine_for, loader
from .flags import Json, Master, Partitions, solve_arguments, with_flag_groups
from .operating import print_operations
from .outputs import Outputs, PlanFormat, Report
from .printing import metric_facts, note, print_facts, print_json, say

if TYPE_CHECKING:
    from ..solvers.result import Result

_METHOD_HELP = "auto, ilp, lp, coreset, or one from the problem's paper. " + " ".join(
    f"{name}: {', '.join(outline.baselines)}." for name, outline in PROBLEMS.items()
)
_STOPPED = {"done": "", "timeout": ", stopped by the timeout", "interrupted": ", interrupted"}


@with_flag_groups
def solve(
    instance: Annotated[
        str | None, typer.Argument(help="An instance folder. Without one, a bundled example.")
    ] = None,
    *,
    method: Annotated[str, typer.Option(help=_METHOD_HELP)] = DEFAULT_METHOD,
    out: Annotated[str | None, typer.Option(help="Write the plan to this folder.")] = None,
    format: PlanFormat = None,
    report: Report = None,
    write_model: Annotated[
        Path | None,
        typer.Option(help="For ilp, lp, slp: write the model to this .mps or .lp file."),
    ] = None,
    certificate: Annotated[
        bool, typer.Option("--certificate", help="Add a bound's proof to the plan, for check.")
    ] = False,
    engine: Annotated[
        str | None, typer.Option(help="local (default) or spark, where the folders may be URIs.")
    ] = None,
    master: Master = None,
    partitions: Partitions = None,
    as_json: Json = False,
    parameters: dict[str, Any],
    settings: dict[str, Any],
) -> None:
    """Solve an instance: a checked plan, a bound and the gap."""
    from ..instances.plans import require_plan_format
    from ..solvers.solve import solve
    from .autosave import PlanSaver

    arguments = solve_arguments(settings)
    folder = instance or str(_example_for(parameters.get("problem"), method))
    _require_start_kept(arguments, out)
    engine = engine_for(engine, method, arguments)
    require_plan_format(format, engine)
    if certificate and engine == "spark":
        raise InputError("--certificate needs --engine local")
    outputs = Outputs(report, out=out, model=write_model)
    with loader(engine, master, partitions, parameters.get("problem"), method, folder, out) as load:
        began = time.monotonic()
        loaded = load(**parameters)
        load_seconds = time.monotonic() - began
        note(f"{loaded.problem}: {loaded.describe()}")
        saver = None if out is None else PlanSaver(out, format)
        saving = saver.autosaving(load_seconds) if saver and engine == "local" else nullcontext()
        with saving as save:
            result = solve(
                loaded,
                method,
                write_model=write_model,
                certificate=certificate,
                on_progress=save,
                **arguments,
            )
        result.seconds["load"] += load_seconds
        whereabouts = saver and saver.finish(result)
        section = outputs.section(result, folder)
    if as_json:
        print_json(result.to_dict())
    else:
        _summarise(result)
    if whereabouts:
        (note if as_json or result.objective is None else say)(whereabouts)
    outputs.write_page(section, result.finished if out else result.stopped != "interrupted")
    raise typer.Exit(exits.BY_STATUS[result.status])


def _example_for(problem: str | None, method: str) -> Path:
    from ..solvers.loading import example_folder

    folder = example_folder(find_problem(problem or BASELINES.get(method, "mcss")).name)
    note(f"No instance was given, so this solves the bundled example {folder.name!r}.")
    return folder


def _summarise(result: "Result") -> None:
    say(f"{result.problem} by {result.method}: {result.status}{_STOPPED[result.stopped]}")
    if result.bound is not None:
        times = [f"{stage} {took:.2f}" for stage, took in result.seconds.items() if took >= 0.005]
        facts = [
            ("objective", figure(result.objective)),
            ("bound", f"{bound_figure(result.to_dict(), result.bound)} ({result.bound_source})"),
            ("gap", gap_percent(result.gap)),
            ("the bound is", RESTS_ON[result.bound_rests_on]),
        ]
        print_facts([*facts, *metric_facts(result.metrics), ("seconds", ", ".join(times) or "0")])
    print_operations(result.metrics)
    for remark in result.notes:
        say(sentence(remark))


def _require_start_kept(arguments: Mapping[str, Any], out: str | None) -> None:
    """A search may resume in place. But moves are counted from the start, which must then last."""
    start, limited = arguments.get("start"), "max_moves" in arguments
    if out and start and limited and Path(start).resolve().is_relative_to(Path(out).resolve()):
        raise InputError(
            f"{out}: writing there would replace {start}, from which --max-moves counts"
        )
