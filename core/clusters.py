"""k-means, from SciPy."""

import warnings

import numpy as np

from .arrays import Floats, Ints

_ITERATIONS = 10


def cluster(points: Floats, count: int, rng: np.random.Generator) -> Ints:
    """A label below `count` for each point. Some labels may go unused."""
    from scipy.cluster.vq import kmeans2

    points = points - points.mean(axis=0)
    points /= np.abs(points).max() or 1.0
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        found = kmeans2(points, _seeds(points, count, rng), _ITERATIONS, minit="matrix")
    return found[1].astype(np.int64)


def _seeds(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """k-means++. SciPy's own takes time in the square of `count`, and fails on repeated points."""
    seeds, distance = [points[rng.integers(len(points))]], np.full(len(points), np.inf)
    while len(seeds) < count:
        distance = np.minimum(distance, np.sum((points - seeds[-1]) ** 2, axis=1))
        if not distance.any():
            break
        seeds.append(points[rng.choice(len(points), p=distance / distance.sum())])
    return np.array(seeds)
