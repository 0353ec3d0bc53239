"""k-means, from SciPy."""

import warnings

import numpy as np

from .arrays import Floats, Ints

_ITERATIONS = 10
_MOST_WORK = 50_000_000
"""Points × clusters × dimensions in one iteration. Above that, a sample places the centres."""


def cluster(
    points: Floats, count: int, rng: np.random.Generator, seeds: Ints | None = None
) -> Ints:
    """A label below `count` for each point. Some labels may go unused.

    The centres start at the points in the positions `seeds`, or else by k-means++.
    """
    from scipy.cluster.vq import kmeans2, vq

    points = points - points.mean(axis=0)
    points /= np.abs(points).max() or 1.0
    most = max(count, _MOST_WORK // count // points.shape[1])
    sample = points if len(points) <= most else rng.permutation(points)[:most]
    first = _seeds(sample, count, rng) if seeds is None else points[seeds]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        centres, labels = kmeans2(sample, first, _ITERATIONS, minit="matrix")
    return (labels if sample is points else vq(points, centres)[0]).astype(np.int64)


def _seeds(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """k-means++. SciPy's own takes time in the square of `count`, and fails on repeated points."""
    seeds, distance = [points[rng.integers(len(points))]], np.full(len(points), np.inf)
    while len(seeds) < count:
        distance = np.minimum(distance, np.sum((points - seeds[-1]) ** 2, axis=1))
        if not distance.any():
            break
        seeds.append(points[rng.choice(len(points), p=distance / distance.sum())])
    return np.array(seeds)
