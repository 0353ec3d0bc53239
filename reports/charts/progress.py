"""The objective and the bound over time."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from ...solvers.result import Result
from ..gap import keeps_limits
from ..problems import words_for
from ..wording import capital, shortened
from .canvas import BLUE, COLOURS, ORANGE, PALE, Chart, canvas, legend, panels, svg_of

History = Sequence[Sequence[float | None]]

_COLUMNS = 3
_LONGEST_TITLE = 34
_TITLE = "Plan and bound over time"
_CAPTION = "The optimum lies in the shaded band between the best plan so far and the proven bound."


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
        caption = (
            _CAPTION if keeps_limits(best) else "The bound is for plans that keep every limit."
        )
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
