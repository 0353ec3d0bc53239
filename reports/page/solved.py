"""The section on one instance, for one solve or a gap table of several."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...solvers.result import Result, work_seconds
from ..charts.progress import progress_chart
from ..gap import GapTable
from ..problems import words_for
from ..wording import bound_figure, capital, duration, figure, gap_percent, outcome, percent
from .blocks import Block, Facts, Section, Table, Tile
from .facts import metric_blocks, note_blocks, setting_facts
from .verdicts import verdict

Row = Mapping[str, Any]

_STOPPED = {"done": "", "timeout": "stopped by the timeout", "interrupted": "interrupted"}


def solved_section(answer: Result | GapTable, subject: str, charts: bool = True) -> Section:
    """The figures and the picture are those of the best plan."""
    results = [answer] if isinstance(answer, Result) else answer.results
    instance = results[0]._instance
    table = GapTable(results, instance.maximize).to_dict()
    at = _leading(table["methods"])
    best, row = results[at], table["methods"][at]
    notes = best.notes if len(results) == 1 else table["notes"]
    blocks = note_blocks(notes, "Why" if best.status == "infeasible" else "Notes")
    drawn = charts and best.objective is not None
    if drawn and (own := words_for(best.problem).picture(best)) is not None:
        blocks.append(own)
    if best.objective is not None:
        blocks.append(gap_block(table, at))
    if drawn:
        blocks.append(progress_chart(results, best))
    blocks += [*metric_blocks(best.metrics), *_run_blocks(best, instance.describe())]
    status = best.status if table["best"] is None else table["status"]
    question = words_for(best.problem).question
    return Section(
        subject, question, status, verdict(table, row), _tiles(table, results, best), blocks
    )


def gap_block(table: Row, marked: int) -> Table:
    name, paper = words_for(table["problem"]).objective, table["paper_bound"]
    gaps = {"gap_to_bound": "Gap to our bound"}
    if len(table["methods"]) > 1:
        best = "the optimum" if table["status"] == "optimal" else "the best plan"
        gaps = {"gap_to_best": f"Gap to {best}"} | gaps
    if paper is not None:
        gaps["gap_to_paper_bound"] = "To the paper's bound"
    rows = [
        [
            row["method"],
            outcome(row),
            figure(row["objective"]),
            *(gap_percent(row[key]) for key in gaps),
            duration(row["seconds"]),
        ]
        for row in table["methods"]
    ]
    theirs = "does not apply" if paper is None else f"is {bound_figure(table, paper)}"
    caption = (
        "A bound is a figure that no plan can beat. "
        f"Ours is {bound_figure(table, table['bound'])} ({table['bound_source']}), "
        f"and that of the problem's paper {theirs}."
    )
    header = ["Method", "Outcome", capital(name), *gaps.values(), "Solving"]
    return Table(
        "How good is the plan?", header, rows, caption, 2, [marked] if len(rows) > 1 else []
    )


def _leading(rows: Sequence[Row]) -> int:
    """The last of the best plans, which is the reference's if it is one of them."""

    def rank(at: int) -> tuple[bool, bool, bool, int]:
        row = rows[at]
        planned = row["objective"] is not None
        return row["gap_to_best"] == 0, planned and row["status"] != "violated", planned, at

    return max(range(len(rows)), key=rank)


def _tiles(table: Row, results: Sequence[Result], best: Result) -> list[Tile]:
    if best.objective is None:
        return []
    name = capital(words_for(best.problem).objective)
    checked = "fails its check" if best.status == "violated" else "checked independently"
    share = best.metrics.get("share_of_weight_satisfied", best.metrics.get("share_satisfied"))
    share = share if best.problem == "b3m" else None
    qualified = table["best"] is None or "moves" in best.metrics
    kind = "plan within every limit" if qualified else "plan"
    kind = "fleet of one type" if "vms" in best.metrics else kind
    beyond = "more" if best._instance.maximize else "less"
    seconds = sum(work_seconds(result.seconds) for result in results)
    several = f"for {len(results)} methods" if len(results) > 1 else f"by {best.method}"
    return [
        Tile(
            name, figure(best.objective), checked if share is None else f"{percent(share)} of all"
        ),
        Tile("Proven bound", bound_figure(table, table["bound"]), f"no {kind} has {beyond}"),
        *(
            []
            if table["gap"] is None
            else [Tile("Gap", gap_percent(table["gap"]), "between the two")]
        ),
        Tile("Time", duration(seconds), _STOPPED[best.stopped] or several),
    ]


def _run_blocks(result: Result, size: str) -> list[Block]:
    given = [("problem", result.problem), ("size", size), *setting_facts(result.parameters)]
    run = {"method": result.method, **result.options, "backend": result.backend}
    used = {name: value for name, value in run.items() if value is not None}
    settings = setting_facts(used | {"seed": str(result.seed)} | result.versions)
    return [Facts("The input", given), Facts("The run", settings)]
