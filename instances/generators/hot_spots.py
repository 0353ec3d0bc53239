"""Workload set 3 of Yu, Agarwal and Yang: interests gather on hot spots, wherever people are."""

from typing import Any

import numpy as np

from ...problems.sa.instance import Sa
from .content import assemble, draw_tree, require_memory, zipf
from .network_space import draw_places

GRID = 10
WIDTHS = np.array([0.02, 0.05, 0.1, 0.2, 0.4])
LOCATIONS = 500


def generate(
    rng: np.random.Generator,
    problem: str,
    parameters: dict[str, Any],
    subscribers: int,
    jitter: bool,
    **network: Any,
) -> Sa:
    """An interest is centred on a cell of the unit square, or with `jitter` anywhere in it."""
    locations, hot_first = draw_places(rng, LOCATIONS), rng.permutation(GRID**2)
    require_memory(subscribers)
    tree = draw_tree(rng, **network)
    cell = np.column_stack(np.divmod(hot_first[zipf(rng, GRID**2, subscribers)], GRID))
    width = WIDTHS[zipf(rng, len(WIDTHS), 2 * subscribers)].reshape(-1, 2)
    places = locations[rng.integers(LOCATIONS, size=subscribers)]
    centre = (cell + (rng.random(cell.shape) if jitter else 0.5)) / GRID
    low, high = (np.round(centre + side * width / 2, 12) for side in (-1, 1))
    return assemble(tree, places, low, high, parameters, lbf=1.3, max_lbf=1.5)
