"""A stand-in for workload set 1 of Yu, Agarwal and Yang, whose Google Groups data is not public.

Topics form a hierarchy of nested squares, and each continent has its own favourites.
"""

from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError, unknown_name
from ...problems.sa.instance import Sa
from .content import assemble, draw_tree, require_memory
from .network_space import CONTINENTS, draw_places

LEVELS, SPLIT = 3, 4
LOCATIONS = 1019
DIFFUSION = {"high": 0.0, "low": 0.55}
"""By skew: how much of the variance among sibling topics is removed."""
GENERALISATION = {"low": 0.01, "high": 0.1}
"""By breadth: the share of a topic's subscribers who want the topic above it instead."""


def generate(
    rng: np.random.Generator,
    problem: str,
    parameters: dict[str, Any],
    subscribers: int,
    skew: str,
    breadth: str,
    **network: Any,
) -> Sa:
    for knob, value, known in (("skew", skew, DIFFUSION), ("breadth", breadth, GENERALISATION)):
        if value not in known:
            raise InputError(unknown_name(knob, value, known))
    require_memory(subscribers)
    locations = draw_places(rng, LOCATIONS)
    continent = np.linalg.norm(locations[:, None] - CONTINENTS, axis=2).argmin(axis=1)
    popularity = _popularity(rng, DIFFUSION[skew])
    tree = draw_tree(rng, **network)
    location, topic = rng.integers(LOCATIONS, size=subscribers), np.empty(subscribers, np.int64)
    for number, weight in enumerate(popularity):
        here = continent[location] == number
        topic[here] = rng.choice(weight.size, here.sum(), p=weight.ravel())
    up = np.minimum(rng.geometric(1 - GENERALISATION[breadth], subscribers) - 1, LEVELS - 1)
    side = SPLIT ** up[:, None]
    low = np.column_stack(np.divmod(topic, SPLIT**LEVELS)) // side * side / SPLIT**LEVELS
    high = low + side / SPLIT**LEVELS
    return assemble(tree, locations[location], low, high, parameters, lbf=1.5, max_lbf=1.8)


def _popularity(rng: np.random.Generator, diffusion: float) -> Floats:
    """For each continent, a grid of the narrowest topics' shares, dealt from the top down."""
    share = np.ones((len(CONTINENTS), 1, 1))
    for level in range(LEVELS):
        siblings = (SPLIT**level, SPLIT, SPLIT**level, SPLIT)
        weight = rng.lognormal(0, 1, siblings) * rng.lognormal(0, 1, (len(share), *siblings))
        weight /= weight.sum(axis=(2, 4), keepdims=True)
        weight = SPLIT**-2 + (weight - SPLIT**-2) * np.sqrt(1 - diffusion)
        share = (share[:, :, None, :, None] * weight).reshape(len(share), SPLIT ** (level + 1), -1)
    return share
