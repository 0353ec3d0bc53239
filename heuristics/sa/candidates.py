"""FilterGen of Yu, Agarwal and Yang: a few rectangles from which good filters can be made."""

import itertools
import math

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...core.arrow import distinct_rows
from ...core.clusters import cluster
from ...formulations.sa.enumeration import containment
from .boxes import hulls, set_hull

_MOST_LEVELS = 12
_MOST_RECTANGLES = 20_000


def candidate_rectangles(
    places: Floats, faces: Floats, clusters: int, rng: np.random.Generator
) -> Floats:
    """Products of intervals over the super-interests, each shrunk to the interests inside it."""
    supers = super_interests(places, faces, clusters, rng)
    dimensions = faces.shape[1] // 2
    axes = [intervals(-supers[:, low], supers[:, low + dimensions]) for low in range(dimensions)]
    if math.prod(map(len, axes)) <= _MOST_RECTANGLES:
        ends = np.array(list(itertools.product(*axes)))
    else:
        ends = _around_each(supers, axes)
    products = np.hstack([-ends[:, :, 0], ends[:, :, 1]])
    shrunk = np.vstack([_around_marked(containment(products, faces), faces), faces.max(axis=0)])
    shrunk = shrunk[shrunk[:, 0] > -np.inf]
    return shrunk[distinct_rows(shrunk)[0]]


@njit(cache=True)
def _around_marked(marked: Flags, faces: Floats) -> Floats:
    """For each row of flags, the box around the rectangles that it marks."""
    around = np.full((len(marked), faces.shape[1]), -np.inf)
    for row in range(len(marked)):
        for interest in np.flatnonzero(marked[row]):
            set_hull(around, row, around, row, faces, int(interest))
    return around


def super_interests(
    places: Floats, faces: Floats, clusters: int, rng: np.random.Generator
) -> Floats:
    """The boxes around clusters in the joint space. Its two parts are scaled to count alike."""
    if len(faces) <= clusters:
        return faces
    parts = [part / (np.sqrt(part.var(axis=0).sum()) or 1.0) for part in (places, faces)]
    around = hulls(faces, cluster(np.hstack(parts), clusters, rng), clusters)
    return around[around[:, 0] > -np.inf]


def intervals(low: Floats, high: Floats) -> list[tuple[float, float]]:
    """For each length ℓ, intervals of at most ℓ that contain all the given ones of at most ℓ / 2.

    The lengths double from twice the shortest interval to twice the span. Where that would take
    too many levels, the shortest are skipped.
    """
    span, width = float(high.max() - low.min()), high - low
    length = 2 * max(float(width.min()), span / 2**_MOST_LEVELS)
    found = {(float(low.min()), float(high.max()))}
    while 0 < length < 4 * span:
        short = width <= length / 2
        lows, highs = low[short], high[short]
        waiting = np.sort(lows)
        while len(waiting):
            near = (lows >= waiting[0]) & (lows <= waiting[0] + length / 2)
            inside = near | ((lows >= waiting[0]) & (highs <= waiting[0] + length))
            found.add((float(waiting[0]), float(highs[inside].max())))
            waiting = waiting[waiting > waiting[0] + length / 2]
        length *= 2
    return sorted(found)


def _around_each(supers: Floats, axes: list[list[tuple[float, float]]]) -> Floats:
    """In many dimensions the product is too large. Each super-interest gets a nested few."""
    dimensions, chosen = len(axes), []
    by_length = [np.array(sorted(own, key=lambda ends: ends[1] - ends[0])) for own in axes]
    for faces in supers:
        around = [
            own[(own[:, 0] <= -faces[low]) & (own[:, 1] >= faces[low + dimensions])]
            for low, own in enumerate(by_length)
        ]
        ranks = np.arange(max(map(len, around)))
        chosen.append(np.stack([own.take(ranks, axis=0, mode="clip") for own in around], axis=1))
    return np.concatenate(chosen)


def expanded(faces: Floats, epsilon: float) -> Floats:
    """Each side grows by `epsilon` of its length, half at each end."""
    return faces + epsilon / 2 * np.tile(np.add(*np.hsplit(faces, 2)), 2)


def draw_coreset(weight: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Positions drawn in proportion to their weights; all of them, if there are no more."""
    if len(weight) <= size:
        return np.arange(len(weight))
    return np.unique(rng.choice(len(weight), size, p=weight / weight.sum()))
