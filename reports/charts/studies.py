"""Each method's gap and time along the last thing that a study varies."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from ..wording import figure, shortened
from .canvas import COLOURS, Chart, canvas, id_label, legend, panels, svg_of

Row = Mapping[str, Any]

_MOST_PANELS = 6
_APART = 0.3
"""The methods at one value stand side by side, over this share of the way to the next."""


def study_charts(rows: Sequence[Row]) -> list[Chart]:
    """From the summary's rows. Each combination of the other things varied has a panel."""
    caption = "Each point is a mean over the seeds"
    return [
        Chart(
            "Gap to the best plan",
            f"{caption}, with its 95% interval.",
            _draw(rows, "Gap (%)", _gap),
        ),
        Chart("Time", f"{caption}.", _draw(rows, "Seconds", lambda row: [row["seconds"]] * 3)),
    ]


def _gap(row: Row) -> Any:
    mean = row["mean_gap"]
    return 100 * np.array([mean, *(row["interval"] or [mean, mean])], np.float64)


def _draw(rows: Sequence[Row], title: str, measure: Callable[[Row], Any]) -> str:
    *others, axis = [*rows[0]["vary"]] or [""]
    values = list(dict.fromkeys(row["vary"].get(axis, "") for row in rows))
    methods = list(dict.fromkeys(row["method"] for row in rows))
    groups: dict[str, list[Row]] = {}
    for row in rows:
        name = ", ".join(f"{other} {figure(row['vary'][other])}" for other in others)
        groups.setdefault(name, []).append(row)
    shown = list(groups.items())[:_MOST_PANELS]
    columns = min(len(shown), 2)
    with canvas(0.6 + 2.5 * -(-len(shown) // columns)) as drawn:
        grid = panels(drawn, len(shown), columns, sharey=True)
        for axes, (name, group) in zip(grid, shown, strict=True):
            for (at, method), colour in zip(enumerate(methods), cycle(COLOURS), strict=False):
                own = [row for row in group if row["method"] == method]
                x = np.array([values.index(row["vary"].get(axis, "")) for row in own], np.float64)
                x += _APART * ((at + 0.5) / len(methods) - 0.5)
                mean, low, high = np.array([*map(measure, own)], np.float64).reshape(-1, 3).T
                axes.plot(x, mean, "o-", color=colour, label=f" {id_label(method)}")
                axes.vlines(x, low, high, color=colour, linewidth=1)
            axes.set_xticks(range(len(values)), [id_label(figure(value)) for value in values])
            axes.set(title=shortened(name, 50), xlabel=axis)
        for axes in grid[::columns]:
            axes.set_ylabel(title)
        legend(drawn, *grid)
        return svg_of(drawn)
