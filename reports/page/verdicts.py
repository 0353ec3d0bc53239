"""The answer in one sentence. It claims no more than the bound proves."""

from collections.abc import Mapping
from typing import Any

from ...solvers.problem import find_problem
from ..problems import words_for
from ..wording import counted, figure, gap_percent, sentence


def verdict(table: Mapping[str, Any], row: Mapping[str, Any]) -> str:
    """On the plan of one `row` of a gap table, both as ``gap --json`` prints them."""
    metrics = row["metrics"]
    if row["status"] == "infeasible":
        return "No plan can meet these limits."
    if row["objective"] is None:
        return "No plan was found, though none is ruled out."
    if row["status"] == "violated":
        return sentence(f"the plan fails its check: {metrics['violations'][0]}")
    plan = "The best plan" if len(table["methods"]) > 1 else "The plan"
    value = figure(row["objective"]) + (" a month" if "monthly_cost" in metrics else "")
    achieves = words_for(table["problem"]).achieves(value, metrics)
    if "concessions" in metrics:
        return f"{plan} {achieves}, but {metrics['concessions'][0]}."
    scope = " on machines of one type" if "vms" in metrics else ""
    scope += " with the moves allowed" if "moves" in metrics else ""
    return f"{plan} {achieves}{_changes(metrics)}{_proof(table, scope)}."


def _changes(metrics: Mapping[str, Any]) -> str:
    counts = {"moved": metrics.get("moves"), "stopped": metrics.get("pairs_stopped")}
    parts = [f"{counted(count, 'subscription')} {fate}" for fate, count in counts.items() if count]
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
