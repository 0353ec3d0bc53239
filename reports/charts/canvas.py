"""The look that the charts share, and the way from a figure to SVG for a page."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...core.arrays import Ints
from ...core.text import visible
from ..wording import shortened

INK, SOFT, LINE = "#1c2733", "#5b6876", "#dfe4ea"
BLUE, PALE, ORANGE = "#1f5fa8", "#9dc0e6", "#d9730d"
COLOURS = (BLUE, ORANGE, "#17734a", "#8e4fb0", "#b3261e", "#1597a5", "#8a6d3b", SOFT)
CHARACTERS_ACROSS = 80

_WIDTH = 8.6
_LONGEST_LABEL = 22
_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": SOFT,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.labelcolor": SOFT,
    "axes.linewidth": 0.6,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "font.family": "DejaVu Sans",
    "font.size": 9.5,
    "grid.color": LINE,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "pubsubopt",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": SOFT,
    "ytick.color": SOFT,
    "ytick.left": False,
}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    svg: str


@contextmanager
def canvas(height: float) -> Iterator[Figure]:
    """A figure as wide as the page, in inches, that the user's own Matplotlib settings miss."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure((_WIDTH, height), layout="constrained")


def panels(figure: Figure, count: int, columns: int = 1, **options: Any) -> list[Axes]:
    """Row by row, with ticks that spell their numbers out."""
    grid = list(figure.subplots(-(-count // columns), columns, squeeze=False, **options).flat)
    for spare in grid[count:]:
        spare.remove()
    for axes in grid[:count]:
        axes.xaxis.set_major_formatter(_tick)
        axes.yaxis.set_major_formatter(_tick)
    return grid[:count]


def legend(figure: Figure, *sources: Axes) -> None:
    """Above the figure, with each label once."""
    entries = {
        name: handle
        for axes in sources
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    columns = max(CHARACTERS_ACROSS // (max(map(len, entries)) + 1), 1)
    figure.legend(entries.values(), entries, loc="outside upper right", ncols=min(columns, 4))


def svg_of(figure: Figure) -> str:
    """Text stays text, in the reader's fonts. What is marked as rasterized is an image inside."""
    text = io.StringIO()
    nothing = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(text, format="svg", dpi=130, metadata=nothing)
    svg = text.getvalue()
    return re.sub(r'<g id="[^"]*"', "<g", re.sub(r"\n *", "\n", svg[svg.index("<svg") :]))


def id_label(name: str) -> str:
    return shortened(visible(name), _LONGEST_LABEL)


def slant(labels: list[str], room: float = CHARACTERS_ACROSS) -> dict[str, Any]:
    """How to turn the labels of an axis that has room for so many characters."""
    crowded = (max(map(len, labels)) + 1) * max(len(labels), 6) > room
    return {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}


def spread(count: int, most: int) -> Ints:
    """Up to `most` evenly spaced positions among `count`, the first and the last included."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def _tick(value: float, _: object) -> str:
    return f"{value + 0.0:,.{12 if abs(value) < 1e12 else 6}g}"
