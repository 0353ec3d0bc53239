"""The words and picture of subscriber assignment: the filters over the interests."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ...core.arrays import Floats
from ...core.arrow import distinct_rows
from ...problems.sa.plan import UNATTACHED
from ...solvers.result import Result
from ..charts.canvas import (
    BLUE,
    LINE,
    ORANGE,
    Chart,
    canvas,
    id_label,
    legend,
    panels,
    spread,
    svg_of,
)
from ..wording import counted
from . import Words

_MOST_BROKERS = 8
_COLUMNS = 4
_MOST_DRAWN = 150
_MOST_VECTORS = 30


def filters_chart(result: Result) -> Chart | None:
    instance, plan = result._on_driver, result._plan
    load = np.bincount(plan.broker[plan.broker != UNATTACHED], minlength=len(instance.tree))
    busy = np.count_nonzero(load)
    if busy == 0:
        return None
    brokers = np.argsort(-load, kind="stable")[: min(busy, _MOST_BROKERS)].tolist()
    columns, faces = min(max(len(brokers), 2), _COLUMNS), instance.interests.faces
    height = 0.5 + (3.0 if len(brokers) < _COLUMNS else 2.3) * -(-len(brokers) // columns)
    with canvas(height) as figure:
        grid = panels(figure, len(brokers), columns, sharex=True, sharey=True)
        for axes, broker in zip(grid, brokers, strict=True):
            _draw(axes, faces[plan.broker == broker], plan.faces[plan.owner == broker])
            name = id_label(instance.tree.name(broker))
            axes.set_title(f"{name}\n{counted(int(load[broker]), 'subscriber')}")
        legend(figure, *grid)
        svg = svg_of(figure)
    caption = "A broker receives every event inside its filter, so empty space there is wasted."
    if busy > len(brokers):
        caption += f" These are the {len(brokers)} busiest of {busy:,} brokers."
    if load.max() > _MOST_DRAWN:
        caption += f" Each shows up to {_MOST_DRAWN} different interests."
    if faces.shape[1] > 4:
        caption += f" Only the first 2 of {faces.shape[1] // 2} dimensions are drawn."
    return Chart("Filters over the interests", caption, svg)


def _draw(axes: Axes, interests: Floats, filters: Floats) -> None:
    """In one dimension, the intervals lie one above another."""
    interests = interests[distinct_rows(interests)[0]]
    interests, filters = (faces[spread(len(faces), _MOST_DRAWN)] for faces in (interests, filters))
    levels = np.linspace(1, 0, len(interests) + 2)[1:-1][np.argsort(np.argsort(interests[:, 0]))]
    wanted = PolyCollection(_corners(interests, levels, levels), label="Interest")
    ink = min(1.0, 5 / len(interests) ** 0.5)
    wanted.set(facecolor=(BLUE, 0.2 * ink), edgecolor=(BLUE, 0.8 * ink), linewidth=0.7)
    passed = PolyCollection(_corners(filters, 0.0, 1.0), label="Filter")
    passed.set(facecolor=(ORANGE, 0.06), edgecolor=ORANGE, linewidth=1.3, zorder=3)
    for drawn in (passed, wanted):
        drawn.set_rasterized(len(drawn.get_paths()) > _MOST_VECTORS)
        axes.add_collection(drawn)
    corners = np.array(_corners(interests, levels, levels))
    x, y = corners[np.all(corners[:, 0] == corners[:, 2], axis=1), 0].T  # these have no outline
    axes.plot(x, y, "o", ms=3, mew=0, color=BLUE, rasterized=len(x) > _MOST_VECTORS)
    axes.grid(False)
    axes.spines[:].set(visible=True, color=LINE)
    axes.locator_params(nbins=3)
    axes.yaxis.set_visible(interests.shape[1] > 2)


def _corners(faces: Floats, bottom: Floats | float, top: Floats | float) -> list[Floats]:
    """Of each rectangle in the first two dimensions. Intervals reach from `bottom` to `top`."""
    low, high = np.hsplit(faces, 2)
    if low.shape[1] > 1:
        bottom, top = -low[:, 1], high[:, 1]
    left, right, bottom, top = np.broadcast_arrays(-low[:, 0], high[:, 0], bottom, top)
    corners = [left, bottom, right, bottom, right, top, left, top]
    return list(np.column_stack(corners).reshape(-1, 4, 2))


WORDS = Words(
    "Which broker should each subscriber join?",
    "bandwidth",
    lambda value, _: f"serves every subscriber with a total bandwidth of {value}",
    filters_chart,
)
