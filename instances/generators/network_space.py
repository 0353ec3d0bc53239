"""Places in a network, as points whose distances are latencies."""

import numpy as np

from ...core.arrays import Floats

DIMENSIONS = 5
CONTINENT_SHARES = np.array([4, 1, 4]) / 9
SPREAD = 0.1

CONTINENTS = np.eye(len(CONTINENT_SHARES), DIMENSIONS) / np.sqrt(2)
"""The centres, at a distance of 1 from each other."""


def draw_places(rng: np.random.Generator, count: int) -> Floats:
    """Each on a continent drawn by the shares, and normal around its centre."""
    continent = rng.choice(len(CONTINENTS), count, p=CONTINENT_SHARES)
    return CONTINENTS[continent] + rng.normal(0, SPREAD, (count, DIMENSIONS))
