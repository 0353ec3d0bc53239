"""The part of a summary that an operator acts on: limits, money, losses and machine types."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..reports.wording import figure
from .printing import print_table, say

_MOST_LOSSES = 3


def print_operations(metrics: Mapping[str, Any]) -> None:
    for sentence in (*_limits(metrics), *_costs(metrics), *_losses(metrics)):
        say(sentence)
    if "vms" in metrics:
        say("The machine types, cheapest first:")
        header = ["vm", "a month", "bound", "machines", "binds", "status"]
        print_table(header, [_type_row(row) for row in metrics["vms"]])


def _limits(metrics: Mapping[str, Any]) -> Iterator[str]:
    if "limits" not in metrics or not metrics["machines"]:
        return
    yield f"The limit that binds is {metrics['binding_limit']}:"
    for name, use in metrics["limits"].items():
        yield (
            f"  {name} allows {use['allows']}. The load fills {use['machines_filled']:,.2f} "
            f"machines, and the fullest is at {use['fullest']:.0%}."
        )


def _costs(metrics: Mapping[str, Any]) -> Iterator[str]:
    if cost := metrics.get("monthly_cost"):
        yield (
            f"A month of 730 hours costs {cost['total']:,.2f}: machines {cost['machines']:,.2f}, "
            f"inbound traffic {cost['inbound']:,.2f}, outbound traffic {cost['outbound']:,.2f}."
        )


def _losses(metrics: Mapping[str, Any]) -> Iterator[str]:
    if "largest_losses" not in metrics:
        return
    yield "The plan drops pairs. The subscribers who lose the most:"
    for loss in metrics["largest_losses"][:_MOST_LOSSES]:
        others = f" and {loss['topics'] - 1:,} more" if loss["topics"] > 1 else ""
        yield (
            f"  {loss['subscriber']!r} loses {figure(loss['rate'])} of {figure(loss['of'])}: "
            f"topic {loss['largest_topic']!r}{others}."
        )


def _type_row(row: Mapping[str, Any]) -> list[str]:
    money = ["-" if row[key] is None else f"{row[key]:,.2f}" for key in ("objective", "bound")]
    return [
        row["vm"],
        *money,
        figure(row["machines"]),
        figure(row.get("binding_limit")),
        row["status"],
    ]
