"""The part of a summary that an operator acts on: limits, money, losses, types and changes."""

from collections.abc import Mapping
from typing import Any

from ..reports.wording import figure, metric_name, metric_text
from .printing import print_table, say

_MOST_LOSSES = 3


def print_operations(metrics: Mapping[str, Any]) -> None:
    if "limits" in metrics and metrics["machines"]:
        say(f"The limit that binds is {metrics['binding_limit']}:")
        for name, use in metrics["limits"].items():
            say(
                f"  {name} allows {use['allows']}. The load fills {use['machines_filled']:,.2f} "
                f"machines, and the fullest is at {use['fullest']:.0%}."
            )
    if cost := metrics.get("monthly_cost"):
        say(
            f"A month of 730 hours costs {cost['total']:,.2f}: machines {cost['machines']:,.2f}, "
            f"inbound traffic {cost['inbound']:,.2f}, outbound traffic {cost['outbound']:,.2f}"
            + (f", between zones {cost['cross_zone']:,.2f}." if cost.get("cross_zone") else ".")
        )
    if types := metrics.get("types"):
        say(f"The fleet is {', '.join(f'{count:,} {name}' for name, count in types.items())}.")
    if "largest_losses" in metrics:
        say("The plan drops pairs. The subscribers who lose the most:")
        for loss in metrics["largest_losses"][:_MOST_LOSSES]:
            others = f" and {loss['topics'] - 1:,} more" if loss["topics"] > 1 else ""
            say(
                f"  {loss['subscriber']!r} loses {figure(loss['rate'])} of {figure(loss['of'])}: "
                f"topic {loss['largest_topic']!r}{others}."
            )
    for name, saving in metrics.get("saving_if_a_limit_rises_1_percent", {}).items():
        say(f"1% more {name} on every machine saves {figure(saving)}.")
    for need in metrics.get("cost_of_one_more_unit_of_need", ())[:_MOST_LOSSES]:
        say(f"One more unit of need of {need['subscriber']!r} costs {figure(need['cost'])}.")
    if "vms" in metrics:
        say("The machine types, cheapest first:")
        header = ["vm", "a month", "bound", "machines", "binds", "status"]
        print_table(header, [_type_row(row) for row in metrics["vms"]])
    if "after" in metrics:
        plans = metrics["before"], metrics["after"]
        rows = [[metric_name(k), *(metric_text(k, plan[k]) for plan in plans)] for k in plans[1]]
        print_table(["at today's rates", "before", "after"], rows)


def _type_row(row: Mapping[str, Any]) -> list[str]:
    money = ["-" if row[key] is None else f"{row[key]:,.2f}" for key in ("objective", "bound")]
    fleet = [figure(row.get(key)) for key in ("machines", "binding_limit")]
    return [row["vm"], *money, *fleet, row["status"]]
