"""A sweep's objective and bound along the parameter that it varies."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from ...core.arrays import Floats
from ..wording import capital, figure
from .canvas import COLOURS, SOFT, Chart, canvas, id_label, legend, panels, svg_of

Point = tuple[Any, float | None, float | None]
"""The parameter's value, the objective of a valid plan, and the bound."""

_MOST_TICKS = 12
_WIDE_RANGE = 50


def curves_chart(curves: Mapping[str, Sequence[Point]], axis: str, objective: str) -> Chart:
    """A line for each curve, by name. It breaks where a point has no valid plan."""
    values = list(dict.fromkeys(value for curve in curves.values() for value, _, _ in curve))
    numbers = _as_numbers(values)
    place = dict(zip(values, range(len(values)) if numbers is None else numbers, strict=True))
    with canvas(3.4) as drawn:
        (axes,) = panels(drawn, 1)
        for (name, curve), colour in zip(curves.items(), COLOURS, strict=False):
            points = sorted(curve, key=lambda point: place[point[0]])
            x, plan, bound = np.array([(place[v], *rest) for v, *rest in points], np.float64).T
            joined = "none" if axis in ("method", "seed") else "-"
            axes.plot(
                x, plan, marker="o", linestyle=joined, lw=2, color=colour, label=name or "Plan"
            )
            axes.plot(x, bound, "_", ms=14, mew=1.5, color=colour)
            axes.vlines(x, plan, bound, color=colour, linewidth=0.8)
        axes.plot([], [], "_", ms=14, mew=1.5, color=SOFT, label="Bound")
        logarithmic = _mark_values(axes, place, numbers)
        axes.set(xlabel=f"{axis} (logarithmic)" if logarithmic else axis, ylabel=capital(objective))
        legend(drawn, axes)
        svg = svg_of(drawn)
    caption = "Each point is a checked plan, and the optimum lies between it and its bound."
    rest = f" These are the first {len(COLOURS)} of {len(curves):,} series."
    return Chart(
        capital(f"{objective} against {axis}"), caption + rest * (len(curves) > len(COLOURS)), svg
    )


def _as_numbers(values: Sequence[Any]) -> Floats | None:
    """Where all are numbers, or all are percentages. Others stand evenly, in the order given."""
    if all(isinstance(value, str) and value.endswith("%") for value in values):
        values = [float(value[:-1]) for value in values]
    return None if any(isinstance(value, str) for value in values) else np.array(values, np.float64)


def _mark_values(axes: Axes, place: Mapping[Any, float], numbers: Floats | None) -> bool:
    """Ticks at the values solved, unless they would touch. Returns whether on a log scale."""
    wide = (
        numbers is not None
        and len(numbers) > 2
        and 0 < _WIDE_RANGE * numbers.min() <= numbers.max()
    )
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
