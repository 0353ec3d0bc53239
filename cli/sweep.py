"""The `sweep` command."""

from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import typer

from ..reports.wording import bound_figure, figure, gap_percent, metric_text, outcome
from ..solvers.problem import DEFAULT_METHOD
from . import exits
from .flags import Json, Master, solve_arguments, with_flag_groups
from .jobs import Jobs, Tasks
from .outputs import Csv, Outputs, Report
from .printing import note, print_json, print_remarks, print_table, say


@with_flag_groups
def sweep(
    instances: Annotated[list[Path], typer.Argument(help="Instance folders.")],
    *,
    vary: Annotated[
        list[str],
        typer.Option(help="NAME=A,B,...: a parameter, method, seed or max_moves. May be repeated."),
    ],
    method: Annotated[str | None, typer.Option(help="The default is auto.")] = None,
    report: Report = None,
    csv: Csv = None,
    tasks: Tasks = False,
    master: Master = None,
    as_json: Json = False,
    parameters: dict[str, Any],
    settings: dict[str, Any],
) -> None:
    """Solve along a parameter, such as tau, budget or machines."""
    from ..reports.sweep import points, require_solvable, solve_point

    grid = points(vary, parameters | settings | ({"method": method} if method else {}))
    methods = [point.get("method", method or DEFAULT_METHOD) for point in grid]
    jobs = Jobs(solve_arguments(settings), tasks, methods)
    arguments = jobs.arguments | {"method": method or DEFAULT_METHOD}
    for folder in instances:
        require_solvable(folder, grid, parameters, arguments)
    outputs = Outputs(report, csv)
    cases, rows = [(folder, point) for folder in instances for point in grid], []
    solves = [
        partial(solve_point, jobs.path(folder), point, jobs.parameters(parameters), **arguments)
        for folder, point in cases
    ]
    try:
        with jobs.session(master):
            for (folder, point), row in zip(cases, jobs.answers(solves), strict=True):
                rows.append({"instance": str(folder), **row})
                varied = ", ".join(f"{name} {value}" for name, value in point.items())
                note(f"{folder}, {varied}: {row['status']}, objective {figure(row['objective'])}")
                if row["stopped"] == "interrupted":
                    break
    finally:  # an error at one point leaves those before it
        if rows:
            if as_json:
                print_json(rows)
            else:
                for folder, own in groupby(rows, lambda row: row["instance"]):
                    _print(folder, list(own))
            finished = len(rows) == len(cases) and rows[-1]["stopped"] != "interrupted"
            outputs.write_sweep(rows, finished)
    raise typer.Exit(max(exits.BY_STATUS.get(row["status"], exits.BAD_INPUT) for row in rows))


def _print(folder: str, rows: list[dict[str, Any]]) -> None:
    from ..reports.sweep import shown_metrics
    from ..solvers.result import work_seconds

    shown = shown_metrics(rows)
    cells = [
        [
            *map(figure, [*row["vary"].values(), row["objective"]]),
            bound_figure(row, row["bound"]),
            gap_percent(row["gap"]),
            *(metric_text(name, row["metrics"].get(name)) for name in shown),
            f"{work_seconds(row['seconds']):.2f}",
            outcome(row),
        ]
        for row in rows
    ]
    say(folder)
    header = [*rows[0]["vary"], "objective", "bound", "gap", *shown.values(), "seconds", "status"]
    print_table(header, cells)
    print_remarks(remark for row in rows for remark in row["notes"])
