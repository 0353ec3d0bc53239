"""Workload set 2 of Yu, Agarwal and Yang: a few feeds, each read in a few places."""

from typing import Any

import numpy as np

from ...problems.sa.instance import Sa
from .content import assemble, draw_tree, require_memory, zipf
from .network_space import draw_places

FEEDS, LOCATIONS_PER_FEED = 50, 10
SIDE = 20


def generate(
    rng: np.random.Generator,
    problem: str,
    parameters: dict[str, Any],
    subscribers: int,
    **network: Any,
) -> Sa:
    """A feed is a unit square anywhere in a square of side `SIDE`."""
    corners = rng.uniform(0, SIDE - 1, (FEEDS, 2))
    locations = draw_places(rng, FEEDS * LOCATIONS_PER_FEED).reshape(FEEDS, LOCATIONS_PER_FEED, -1)
    require_memory(subscribers)
    tree = draw_tree(rng, **network)
    feed = zipf(rng, FEEDS, subscribers)
    places = locations[feed, rng.integers(LOCATIONS_PER_FEED, size=subscribers)]
    return assemble(tree, places, corners[feed], corners[feed] + 1, parameters, 2.3, 2.5)
