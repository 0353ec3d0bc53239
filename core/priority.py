"""Priority sampling (Duffield, Lund and Thorup): rank items by importance over a uniform number."""

import numpy as np

from .arrays import Floats, Ints


def by_priority(importance: Floats, rng: np.random.Generator) -> Ints:
    """The positions of any importance, the highest priority first."""
    items = np.flatnonzero(importance > 0)
    return items[np.argsort(rng.random(len(items)) / importance[items], kind="stable")]


def draw_by_priority(importance: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Up to `size` different positions, in ascending order."""
    return np.sort(by_priority(importance, rng)[:size])
