"""The objective and the bound: over the time of a solve, and along the parameter of a sweep."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from ...core.arrays import Floats
from ...solvers.result import Result
from ..gap import keeps_limits
from ..problems import words_for
from ..wording import capital, figure, shortened
from .canvas import (
    BLUE,
    COLOURS,
    ORANGE,
    PALE,
    SOFT,
    Chart,
    canvas,
    id_label,
    legend,
    panels,
    svg_of,
)

History = Sequence[Sequence[float | None]]

_COLUMNS = 3
_LONGEST_TITLE = 34
_TITLE = "Plan and bound over time"
_CAPTION = "The optimum lies in the shaded band between the best plan so far and the proven bound."
_WITHIN_LIMITS = "The bound is for plans that keep every limit."
Point = tuple[Any, float | None, float | None]
"""The parameter's value, the objective of a valid plan, and the bound."""

_MOST_TICKS = 12
_WIDE_RANGE = 50


def progress_chart(results: Sequence[Result], best: Result) -> Chart:
    """The course of the run with the `best` plan, and where each other one ended."""
    others = [result for result in results if result is not best and keeps_limits(result)]
    with canvas(3.0) as figure:
        (axes,) = panels(figure, 1)
        name = best.method if len(results) > 1 else "Best plan"
        _draw_history(axes, best.history, name, band=keeps_limits(best))
        for result, colour, shape in zip(others, cycle(COLOURS[2:]), cycle("sD^vP")):
            seconds, objective, _ = np.array(result.history[-1], np.float64)
            axes.plot(seconds, objective, shape, color=colour, label=result.method, clip_on=False)
        axes.set(xlabel="Seconds", ylabel=capital(words_for(best.problem).objective))
        legend(figure, axes)
        caption = _CAPTION if keeps_limits(best) else _WITHIN_LIMITS
        return Chart(_TITLE, caption, svg_of(figure))


def progress_panels(histories: Mapping[str, History], objective: str) -> Chart:
    """A small chart for each of a few runs, by title."""
    columns = min(len(histories), _COLUMNS) if len(histories) != 4 else 2
    with canvas(0.6 + 2.1 * -(-len(histories) // columns)) as figure:
        grid = panels(figure, len(histories), columns)
        for axes, (title, history) in zip(grid, histories.items(), strict=True):
            _draw_history(axes, history, "Best plan")
            axes.set(title=shortened(title, _LONGEST_TITLE), xlabel="Seconds")
            axes.locator_params(nbins=4)
        for axes in grid[::columns]:
            axes.set_ylabel(capital(objective))
        legend(figure, *grid)
        return Chart(_TITLE, _CAPTION, svg_of(figure))


def _draw_history(axes: Axes, history: History, name: str, band: bool = True) -> None:
    seconds, objective, bound = np.array(history, np.float64).T
    if band:
        axes.fill_between(seconds, objective, bound, step="post", color=PALE, alpha=0.3, lw=0)
    line = {"drawstyle": "steps-post", "marker": "o", "markevery": [-1]}
    axes.plot(seconds, objective, color=BLUE, linewidth=2, ms=8, label=name, **line)
    (drawn,) = axes.plot(seconds, bound, color=ORANGE, linewidth=1.5, ms=4, label="Bound", **line)
    axes.margins(y=0.1)
    axes.update_datalim([(0, 0)], updatey=False)
    drawn.sticky_edges.x.append(0)


def curves_chart(curves: Mapping[str, Sequence[Point]], axis: str, objective: str) -> Chart:
    """A line for each curve, by name. It breaks where a point has no valid plan."""
    values = list(dict.fromkeys(value for curve in curves.values() for value, _, _ in curve))
    numbers = _as_numbers(values)
    place = dict(zip(values, range(len(values)) if numbers is None else numbers, strict=True))
    style = "o" if axis in ("method", "seed") else "o-"
    with canvas(3.4) as drawn:
        (axes,) = panels(drawn, 1)
        for (name, curve), colour in zip(curves.items(), COLOURS, strict=False):
            points = sorted(curve, key=lambda point: place[point[0]])
            x, plan, bound = np.array([(place[v], *rest) for v, *rest in points], np.float64).T
            axes.plot(x, plan, style, lw=2, color=colour, label=name or "Plan")
            axes.plot(x, bound, "_", ms=14, mew=1.5, color=colour)
            axes.vlines(x, plan, bound, color=colour, linewidth=0.8)
        axes.plot([], [], "_", ms=14, mew=1.5, color=SOFT, label="Bound")
        logarithmic = _mark_values(axes, place, numbers)
        axes.set(xlabel=f"{axis} (logarithmic)" if logarithmic else axis, ylabel=capital(objective))
        legend(drawn, axes)
        svg = svg_of(drawn)
    caption = "Each point is a checked plan, and the optimum lies between it and its bound."
    if len(curves) > len(COLOURS):
        caption += f" These are the first {len(COLOURS)} of {len(curves):,} series."
    return Chart(capital(f"{objective} against {axis}"), caption, svg)


def _as_numbers(values: Sequence[Any]) -> Floats | None:
    """Where all are numbers, or all are percentages. Others stand evenly, in the order given."""
    if all(isinstance(value, str) and value.endswith("%") for value in values):
        values = [float(value[:-1]) for value in values]
    return None if any(isinstance(value, str) for value in values) else np.array(values, np.float64)


def _mark_values(axes: Axes, place: Mapping[Any, float], numbers: Floats | None) -> bool:
    """Ticks at the values solved, unless they would touch. Returns whether on a log scale."""
    several = numbers if numbers is not None and len(numbers) > 2 else np.zeros(1)
    wide = 0 < _WIDE_RANGE * several.min() <= several.max()
    if wide:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    values = sorted(place, key=place.__getitem__)
    across = (np.log if wide else np.asarray)([place[value] for value in values])
    ticks, last = [], -np.inf
    for value, at in zip(values, across, strict=True):
        if at - last >= np.ptp(across) / _MOST_TICKS:
            ticks.append(value)
            last = at
    axes.set_xticks([place[value] for value in ticks], [id_label(figure(v)) for v in ticks])
    return bool(wide)
