"""The `solve` command."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import InputError
from ..problems.registry import PROBLEMS, instance_class
from ..solvers.methods import DEFAULT_METHOD, METHODS, every_method_of
from . import exits
from .autosave import autosaving
from .engines import engine_for, loader
from .flags import Json, Master, solve_arguments, with_flag_groups
from .operating import print_operations
from .outputs import Outputs, PlanFormat, Report
from .printing import figure, metric_facts, note, percent, print_facts, print_json, say, sentence
from .replanning import print_before_and_after, require_start_kept

if TYPE_CHECKING:
    from ..solvers.result import Result

_METHOD_HELP = " ".join(f"{name}: {', '.join(every_method_of(name))}." for name in PROBLEMS)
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
        Path | None, typer.Option(help="For ilp: write the model to this .mps or .lp file.")
    ] = None,
    engine: Annotated[
        str | None, typer.Option(help="local (default) or spark, where the folders may be URIs.")
    ] = None,
    master: Master = None,
    partitions: Annotated[
        int | None, typer.Option(help="On Spark. The default is one for 3M subscriptions.")
    ] = None,
    as_json: Json = False,
    parameters: dict[str, Any],
    settings: dict[str, Any],
) -> None:
    """Solve an instance: a checked plan, a bound and the gap."""
    from ..instances.plans import require_plan_format
    from ..solvers.solve import solve

    arguments = solve_arguments(settings)
    folder = instance or str(_example_for(parameters.get("problem"), method))
    model_inside = out and write_model and write_model.resolve().is_relative_to(Path(out).resolve())
    if model_inside:
        raise InputError(f"{write_model}: must be outside {out}, which the plan replaces")
    require_start_kept(arguments, out)
    engine = engine_for(engine, method, arguments)
    require_plan_format(format, engine)
    outputs = Outputs(report, out=out)
    with loader(engine, master, partitions, parameters.get("problem"), method, folder, out) as load:
        began = time.monotonic()
        loaded = load(**parameters)
        load_seconds = time.monotonic() - began
        note(f"{loaded.problem}: {loaded.describe()}")
        with autosaving(out if engine == "local" else None, format, load_seconds) as save:
            result = solve(loaded, method, write_model=write_model, on_progress=save, **arguments)
        result.seconds["load"] += load_seconds
        if out is not None and result.objective is not None:
            result.save(out, format)
        elif out is not None:
            note(f"There is no plan, so {out} is left as it was.")
        section = outputs.section(result, folder)
    if as_json:
        print_json(result.to_dict())
    else:
        _summarise(result, out)
    outputs.write_page(section)
    raise typer.Exit(exits.BY_STATUS[result.status])


def _example_for(problem: str | None, method: str) -> Path:
    from ..instances.bundled import example_folder

    problem = problem or next((row.problem for row in METHODS if row.name == method), "mcss")
    folder = example_folder(instance_class(problem).problem)
    note(f"No instance was given, so this solves the bundled example {folder.name!r}.")
    return folder


def _summarise(result: "Result", out: str | None) -> None:
    say(f"{result.problem} by {result.method}: {result.status}{_STOPPED[result.stopped]}")
    if result.bound is not None:
        times = (
            f"{stage} {spent:.2f}" for stage, spent in result.seconds.items() if spent >= 0.005
        )
        print_facts(
            [
                ("objective", figure(result.objective)),
                ("bound", f"{figure(result.bound)} ({result.bound_source})"),
                ("gap", percent(result.gap)),
                *metric_facts(result.metrics),
                ("seconds", ", ".join(times) or "0.00"),
            ]
        )
    print_operations(result.metrics)
    print_before_and_after(result.metrics)
    for remark in result.notes:
        say(sentence(remark))
    if out is not None and result.objective is not None:
        outcome = "failed" if result.status == "violated" else "passed"
        say(f"The plan {outcome} its check and is in {out}.")
