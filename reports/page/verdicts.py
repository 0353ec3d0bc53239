"""The answer in one sentence. It claims no more than the bound proves."""

from collections.abc import Mapping
from typing import Any

from ...problems.registry import instance_class
from ..wording import WORDS, counted, figure, gap_percent, percent, sentence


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
    achieves = WORDS[table["problem"]].achieves
    claim = f"{plan} {achieves.format(value=figure(row['objective']), detail=_detail(metrics))}"
    if "concessions" in metrics:
        return f"{claim}, but {metrics['concessions'][0]}."
    if table["status"] == "optimal":
        return f"{claim}, and no plan can do better."
    if table["gap"] is None:
        return f"{claim}."
    if instance_class(table["problem"]).maximize:
        return f"{claim}, which is at most {gap_percent(table['gap'])} short of the best possible."
    return f"{claim}, and no plan can save more than {gap_percent(table['gap'])} of that."


def _detail(metrics: Mapping[str, Any]) -> str:
    if "share_received" in metrics:
        return f" ({percent(metrics['share_received'])} of the demand)"
    if "machines" in metrics:
        return f" on {counted(metrics['machines'], 'machine')}"
    return f" with {counted(metrics['links'], 'link')}" if "links" in metrics else ""
