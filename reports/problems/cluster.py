"""The words and pictures of a cluster: each machine's load, and the traffic between machines."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ...core.arrays import Floats
from ...problems.cluster.plan import by_number
from ...problems.cluster.usage import Usage
from ...solvers.result import Result
from ..charts.canvas import (
    BLUE,
    INK,
    ORANGE,
    PALE,
    SOFT,
    Chart,
    canvas,
    id_label,
    legend,
    panels,
    slant,
    spread,
    svg_of,
)
from ..wording import counted, figure, label, percent
from . import Words

_MOST_BARS, _MOST_STEPS, _MOST_CELLS, _MOST_FIGURES = 24, 200, 300, 8
_COLOURS = {"Before": PALE, "This plan": BLUE, "In the worst failure": SOFT}


def _achieves(value: str, metrics: Mapping[str, Any]) -> str:
    fleet = counted(metrics["machines"], "machine")
    if "vm" in metrics and "types" not in metrics:
        fleet = counted(metrics["machines"], f"{metrics['vm']} machine")
    facts = [f"forwards {figure(metrics['forwarded'])} messages in a period"]
    if "peak" in metrics:
        when = " in the worst failure" if metrics.get("worst_failure") else ""
        facts.append(f"fills the fullest to {percent(metrics['peak'])}{when}")
    return f"connects every client on {fleet}, {' and '.join(facts)}. Its objective is {value}"


def _pictures(result: Result) -> list[Chart]:
    instance = result._on_driver
    usage = instance.usage(result._plan)
    before = None if instance.start is None else instance.usage(instance.start.plan)
    if not usage.plan.names:
        return []
    return [_load_chart(usage, before), *([_route_chart(usage)] if usage.forwarded else [])]


def _load_chart(usage: Usage, before: Usage | None) -> Chart:
    """A panel for each limit. The start is held against the machines' limits as they are now."""
    instance, fleet = usage.instance, usage.instance.fleet
    series = {} if before is None else {"Before": (before.plan.names, before.load / before.room)}
    series["This plan"] = usage.plan.names, usage.load / usage.room
    if instance.survive:
        series["In the worst failure"] = usage.plan.names, usage.shares
    names = sorted({name for own, _ in series.values() for name in own}, key=by_number)
    with canvas(1.5 + 1.6 * len(fleet.limits) ** 0.8) as page:
        grid = panels(page, len(fleet.limits), sharex=True)
        for limit, axes in enumerate(grid):
            shares = {
                it: dict(zip(own, share[:, limit], strict=True))
                for it, (own, share) in series.items()
            }
            (_bars if len(names) <= _MOST_BARS else _steps)(axes, names, shares)
            axes.set_ylabel(label(fleet.limits[limit]) if fleet.full < math.inf else "Messages")
            if fleet.full < math.inf:
                axes.axhline(1, color=ORANGE, linestyle="--", linewidth=1.2, label="Limit")
                axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.set_ylim(bottom=0)
        legend(page, *grid)
        show = percent if fleet.full < math.inf else figure
        peaks = [
            f"{it.lower()}: {show(float(own.max(initial=0)))}" for it, (_, own) in series.items()
        ]
        return Chart("Machine loads", f"The highest load, {'; '.join(peaks)}.", svg_of(page))


def _bars(axes: Axes, names: list[str], series: dict[str, dict[str, float]]) -> None:
    width = 0.75 / len(series)
    for at, (title, own) in enumerate(series.items()):
        places = np.arange(len(names)) + (at - (len(series) - 1) / 2) * width
        heights = [own.get(name, 0) for name in names]
        axes.bar(places, heights, width, color=_COLOURS[title], label=title)
    margin = 0.6 + max(4 - len(names), 0) / 2
    axes.set_xlim(-margin, len(names) - 1 + margin)
    labels = [*map(id_label, names)]
    axes.set_xticks(range(len(names)), labels, **slant(labels))


def _steps(axes: Axes, names: list[str], series: dict[str, dict[str, float]]) -> None:
    for title, own in series.items():
        heights = -np.sort(-np.array([*own.values()]))
        edges = spread(len(heights) + 1, _MOST_STEPS + 1)
        axes.stairs(heights[edges[:-1]], edges, color=_COLOURS[title], linewidth=1.8, label=title)
    axes.set_xlim(0, len(names))
    axes.set_xlabel("Machines, the fullest first")


def _route_chart(usage: Usage) -> Chart:
    """The machines are in the order of their zones."""
    names, zone = usage.plan.names, usage.zone
    order = sorted(range(len(names)), key=lambda at: (zone[at], by_number(names[at])))[:_MOST_CELLS]
    routes: Floats = usage.messages.all_routes()[order][:, order].toarray()
    with canvas(min(2.2 + 0.25 * len(order), 5.5)) as page:
        axes = panels(page, 1)[0]
        image = axes.imshow(routes, cmap="Blues", vmin=0, aspect="auto", interpolation="nearest")
        page.colorbar(image, label="Messages in a period")
        axes.grid(False)
        axes.set(xlabel="To", ylabel="From")
        if len(order) <= _MOST_BARS:
            shown = [id_label(names[at]) for at in order]
            axes.set_xticks(range(len(order)), shown, **slant(shown, 55))
            axes.set_yticks(range(len(order)), shown)
        for row, column in np.argwhere(routes) if len(order) <= _MOST_FIGURES else ():
            dark, text = (
                routes[row, column] > routes.max() / 2,
                figure(float(f"{routes[row, column]:.3g}")),
            )
            axes.text(column, row, text, ha="center", va="center", color="white" if dark else INK)
        period = usage.instance.parameters.get("period")
        long = f" of {figure(period)} s" if period else ""
        caption = f"The machines forward {figure(usage.forwarded)} messages in a period{long}."
        if usage.instance.fleet.zones:
            caption += (
                f" Of those, {percent(usage.messages.between(zone) / usage.forwarded)} cross zones."
            )
        if len(names) > len(order):
            caption += f" The first {len(order)} machines are shown."
        return Chart("Traffic between machines", caption, svg_of(page))


WORDS = Words("Which machine should each client join?", "objective", _achieves, _pictures, "client")
