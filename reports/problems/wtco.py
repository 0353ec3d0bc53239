"""The words and picture of WTCO: the overlay's links, and how many each node has."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from ...core.arrays import Floats, Ints
from ...problems.wtco.network import Network, ends_of, graph_of
from ...solvers.result import Result
from ..charts.canvas import BLUE, INK, PALE, Chart, canvas, id_label, panels, spread, svg_of
from ..wording import counted
from . import Words

_MOST_DRAWN = 2000
_MOST_VECTORS = 300
_MOST_NAMED = 30
_MOST_BINS = 30


def overlay_chart(result: Result) -> Chart | None:
    instance, overlay = result._on_driver, result._plan
    if len(overlay) == 0:
        return None
    network, (a, b) = instance.network, ends_of(overlay)
    nodes = max(instance.nodes, int(b.max()) + 1)
    ring = network.points is None or network.points.shape[1] < 2
    place = _ring(network, nodes, a, b) if ring else _plane(network, nodes)
    some = spread(len(overlay), _MOST_DRAWN)
    weight = network.weigh(overlay[some])
    with canvas(4.4) as figure:
        drawing, degrees = panels(figure, 2, 2, width_ratios=(2.3, 1))
        _draw(drawing, place, np.stack([place[a[some]], place[b[some]]], axis=1), weight)
        if nodes <= _MOST_NAMED:
            _name_nodes(drawing, network, place, ring)
        _degrees(degrees, np.bincount(np.r_[a, b], minlength=nodes))
        svg = svg_of(figure)
    caption = [
        f"{counted(len(overlay), 'link')} among {counted(nodes, 'node')}",
        f", of which {len(some):,} links are drawn" if len(some) < len(overlay) else "",
        ". The nodes stand in a ring." if ring else ". The nodes stand by their coordinates.",
        " A thicker link has a greater weight." if np.ptp(weight) > 0 else "",
    ]
    return Chart("The overlay", "".join(caption), svg)


def _plane(network: Network, nodes: int) -> Floats:
    """More than two dimensions are seen along the two in which the nodes spread most."""
    points = np.asarray(network.points)[:nodes]
    if points.shape[1] == 2:
        return points
    points = points - points.mean(axis=0)
    sample = points[spread(nodes, _MOST_DRAWN)]
    return points @ np.linalg.svd(sample, full_matrices=False)[2][:2].T


def _ring(network: Network, nodes: int, a: Ints, b: Ints) -> Floats:
    """Site by site, in the order of a walk along the lightest links, which keeps those short."""
    from scipy.sparse.csgraph import depth_first_order, minimum_spanning_tree

    rank = np.argsort(np.argsort(network.weigh(a << 32 | b), kind="stable")).astype(np.float64) + 1
    tree = minimum_spanning_tree(graph_of(a, b, rank, nodes))
    walk = depth_first_order(tree, int(a[0]), directed=False, return_predecessors=False)
    order = np.r_[walk, np.setdiff1d(np.arange(nodes), walk)]
    if network.sites is not None:
        order = order[np.argsort(network.sites[order], kind="stable")]
    angle = 2 * np.pi * np.argsort(order) / nodes
    return np.column_stack([np.sin(angle), np.cos(angle)])


def _draw(axes: Axes, place: Floats, lines: Floats, weight: Floats) -> None:
    dense = len(lines) > _MOST_VECTORS
    width = 0.7 + 1.8 * (weight - weight.min()) / (np.ptp(weight) or 1)
    links = LineCollection(list(lines), linewidths=width / (2.5 if dense else 1), colors=BLUE)
    links.set(alpha=0.18 if dense else 0.5, rasterized=dense)
    axes.add_collection(links)
    x, y = place[spread(len(place), _MOST_DRAWN)].T
    size = float(np.clip(60 / len(place) ** 0.5, 1.5, 7))
    axes.plot(x, y, "o", ms=size, mew=0, color=INK, rasterized=dense or len(x) > _MOST_VECTORS)
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()


def _name_nodes(axes: Axes, network: Network, place: Floats, ring: bool) -> None:
    """In a ring the names point outward."""
    axes.margins(0.12)
    for node, (x, y) in enumerate(place):
        right, up = (x, y) if ring else (0.7, 0.7)
        axes.annotate(
            id_label(network.node_id(node)),
            (x, y),
            (7 * right, 7 * up),
            textcoords="offset points",
            ha="center" if abs(right) < 0.01 else "left" if right > 0 else "right",
            va="center" if abs(up) < 0.9 else "bottom" if up > 0 else "top",
        )


def _degrees(axes: Axes, degree: Ints) -> None:
    width = int(np.ptp(degree)) // _MOST_BINS + 1
    counts = np.bincount((degree - degree.min()) // width)
    middles = degree.min() + width * np.arange(len(counts)) + (width - 1) / 2
    axes.bar(middles, counts, 0.8 * width, color=PALE)
    axes.set(xlabel="Links of a node", ylabel="Nodes")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))


WORDS = Words(
    "Which links connect every topic at the least weight?",
    "link weight",
    lambda value, metrics: (
        f"connects every topic with {counted(metrics['links'], 'link')} "
        f"at a total weight of {value}"
    ),
    overlay_chart,
)
