"""The `gap` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from . import exits
from .flags import Json, solve_arguments, with_flag_groups
from .outputs import Csv, Outputs, Report
from .printing import figure, note, percent, print_json, print_table, say


@with_flag_groups
def gap(
    instances: Annotated[list[Path], typer.Argument(help="Instance folders.")],
    *,
    methods: Annotated[
        str | None, typer.Option(help="Names with commas between. The default is the papers' own.")
    ] = None,
    report: Report = None,
    csv: Csv = None,
    as_json: Json = False,
    parameters: dict[str, Any],
    settings: dict[str, Any],
) -> None:
    """Compare heuristics with the optimum, the paper's bound and ours."""
    from ..instances.folders import load, require_folder
    from ..reports.gap import gap

    arguments, tables, outputs = solve_arguments(settings), [], Outputs(report, csv)
    for folder in instances:
        require_folder(folder, "an instance")
    for folder in instances:
        loaded = load(folder, **parameters)
        note(f"{folder}: {loaded.describe()}")
        compared = gap(loaded, methods, **arguments)
        tables.append({"instance": str(folder), **compared.to_dict()})
        if not as_json:
            _print(tables[-1])
        outputs.add(compared, folder)
        if tables[-1]["methods"][-1]["stopped"] == "interrupted":
            break
    if as_json:
        print_json(tables)
    outputs.write_gaps(tables)
    raise typer.Exit(max(exits.BY_STATUS[table["status"]] for table in tables))


def _remark(row: dict[str, Any]) -> str:
    if row["status"] == "violated":
        return "violated"
    if "concessions" in row["metrics"]:
        return "over the cap"
    return "" if row["stopped"] == "done" else row["stopped"]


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
                "",
            ],
            [
                [
                    row["method"],
                    figure(row["objective"]),
                    *(percent(row[key]) for key in gaps),
                    f"{row['seconds']:.2f}",
                    _remark(row),
                ]
                for row in table["methods"]
            ],
        )
        paper = table["paper_bound"]
        say(
            f"  Our bound is {figure(table['bound'])} ({table['bound_source']}); "
            f"the paper's {'does not apply' if paper is None else f'is {figure(paper)}'}."
        )
    for remark in table["notes"]:
        say(f"  {remark[0].upper()}{remark[1:]}.")
