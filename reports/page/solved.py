"""The section on one instance, for one solve or a gap table of several."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...solvers.problem import find_problem
from ...solvers.result import Result, work_seconds
from ..charts.curves import progress_chart
from ..gap import GapTable
from ..problems import words_for
from ..wording import (
    RESTS_ON,
    bound_figure,
    capital,
    counted,
    duration,
    figure,
    gap_percent,
    outcome,
    percent,
    sentence,
)
from .blocks import Block, Facts, Section, Table, Tile
from .facts import metric_blocks, note_blocks, setting_facts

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
        blocks += own if isinstance(own, list) else [own]
    if best.objective is not None:
        blocks.append(gap_block(table, at))
    if drawn:
        blocks.append(progress_chart(results, best))
    blocks += [*metric_blocks(best.metrics), *_run_blocks(best, instance.describe())]
    status = best.status if table["best"] is None else table["status"]
    question, tiles = words_for(best.problem).question, _tiles(table, results, best)
    return Section(subject, question, status, _verdict(table, row), tiles, blocks)


def gap_block(table: Row, marked: int) -> Table:
    name, paper = _objective_name(table), table["paper_bound"]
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
    theirs = f", and that of the problem's paper is {bound_figure(table, paper)}"
    theirs = "" if paper is None else theirs
    caption = (
        "A bound is a figure that no plan can beat. "
        f"Ours is {bound_figure(table, table['bound'])} ({table['bound_source']}){theirs}. "
        f"Our bound is {RESTS_ON[table['bound_rests_on']]}."
    )
    if table["integrality_gap"] is not None:
        caption += (
            f" The linear relaxation's value is {figure(table['lp_value'])}, which is "
            f"{gap_percent(table['integrality_gap'])} from the best plan: the integrality gap."
        )
    header = ["Method", "Outcome", capital(name), *gaps.values(), "Solving"]
    best_rows = [marked] if len(rows) > 1 else []
    return Table("How good is the plan?", header, rows, caption, 2, best_rows)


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
    name = capital(_objective_name(table))
    checked = "fails its check" if best.status == "violated" else "checked independently"
    share = best.metrics.get("share_of_weight_satisfied", best.metrics.get("share_satisfied"))
    share = share if best.problem == "b3m" else None
    qualified = table["best"] is None or "moves" in best.metrics
    kind = "plan within every limit" if qualified else "plan"
    kind = "fleet of one type" if "vms" in best.metrics else kind
    beyond = "more" if best._instance.maximize else "less"
    seconds = sum(work_seconds(result.seconds) for result in results)
    several = f"for {len(results)} methods" if len(results) > 1 else f"by {best.method}"
    checked = checked if share is None else f"{percent(share)} of all"
    tiles = [
        Tile(name, figure(best.objective), checked),
        Tile("Proven bound", bound_figure(table, table["bound"]), f"no {kind} has {beyond}"),
    ]
    if table["gap"] is not None:
        tiles.append(Tile("Gap", gap_percent(table["gap"]), "between the two"))
    return [*tiles, Tile("Time", duration(seconds), _STOPPED[best.stopped] or several)]


def _run_blocks(result: Result, size: str) -> list[Block]:
    given = [("problem", result.problem), ("size", size), *setting_facts(result.parameters)]
    run = {"method": result.method, **result.options, "backend": result.backend}
    used = {name: value for name, value in run.items() if value is not None}
    settings = setting_facts(used | {"seed": str(result.seed)} | result.versions)
    return [Facts("The input", given), Facts("The run", settings)]


def _verdict(table: Row, row: Row) -> str:
    """The plan of one `row` of a gap table, in a sentence that claims only what is proven."""
    metrics = row["metrics"]
    if row["status"] == "infeasible":
        return "No plan can meet these limits."
    if row["objective"] is None:
        return "No plan was found, though none is ruled out."
    if row["status"] == "violated":
        return sentence(f"the plan fails its check: {metrics['violations'][0]}")
    plan = "The best plan" if len(table["methods"]) > 1 else "The plan"
    value = figure(row["objective"]) + (" a month" if _is_monthly(table, metrics) else "")
    words = words_for(table["problem"])
    achieves = words.achieves(value, metrics)
    if "concessions" in metrics:
        return f"{plan} {achieves}, but {metrics['concessions'][0]}."
    scope = " on machines of one type" if "vms" in metrics else ""
    scope += " with the moves allowed" if "moves" in metrics else ""
    return f"{plan} {achieves}{_changes(metrics, words.moved)}{_proof(table, scope)}."


def _is_monthly(table: Row, metrics: Mapping[str, Any]) -> bool:
    return "monthly_cost" in metrics and table["parameters"].get("minimise", "cost") == "cost"


def _objective_name(table: Row) -> str:
    return table["parameters"].get("minimise") or words_for(table["problem"]).objective


def _changes(metrics: Mapping[str, Any], noun: str) -> str:
    counts = {"moved": metrics.get("moves"), "stopped": metrics.get("pairs_stopped")}
    parts = [f"{counted(count, noun)} {fate}" for fate, count in counts.items() if count]
    return f", with {' and '.join(parts)}" if parts else ""


def _proof(table: Mapping[str, Any], scope: str) -> str:
    if table["status"] == "optimal":
        return f", and no plan can do better{scope}"
    if table["gap"] is None:
        return ""
    gap = gap_percent(table["gap"])
    if find_problem(table["problem"]).instance.maximize:
        return f", which is at most {gap} short of the best possible{scope}"
    return f", and no plan can save more than {gap} of that{scope}"
