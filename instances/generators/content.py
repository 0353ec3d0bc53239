"""The three workloads of Yu, Agarwal and Yang, with their brokers and trees."""

from typing import Any

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats, Ints
from ...core.arrow import numbered
from ...core.clusters import cluster
from ...core.errors import InputError, require_known
from ...core.machine import require_bytes
from ...problems.sa.instance import Sa
from ...problems.sa.interests import Interests
from ...problems.sa.tree import Tree
from .network_space import CONTINENT_SHARES, CONTINENTS, SPREAD, draw_places

PUBLISHER = CONTINENTS.mean(axis=0)
PLACEMENTS = {
    "alike": (*CONTINENT_SHARES, 0),
    "even": (1 / 3, 1 / 3, 1 / 3, 0),
    "skewed": (7 / 9, 1 / 9, 1 / 9, 0),
    "central": (1 / 3, 1 / 12, 1 / 3, 1 / 4),
}
"""The brokers' shares on each continent, and around the publisher."""

_BYTES_PER_SUBSCRIBER = 400
_MOST_BROKERS = 100_000

LEVELS, SPLIT = 3, 4
GROUP_LOCATIONS = 1019
DIFFUSION = {"high": 0.0, "low": 0.55}
"""By skew: how much of the variance among sibling topics is removed."""
GENERALISATION = {"low": 0.01, "high": 0.1}
"""By breadth: the share of a topic's subscribers who want the topic above it instead."""

FEEDS, LOCATIONS_PER_FEED, SIDE = 50, 10, 20
GRID = 10
WIDTHS = np.array([0.02, 0.05, 0.1, 0.2, 0.4])
HOT_SPOT_LOCATIONS = 500


def groups(
    rng: np.random.Generator,
    problem: str,
    parameters: dict[str, Any],
    subscribers: int,
    skew: str,
    breadth: str,
    **network: Any,
) -> Sa:
    """A stand-in for workload set 1, whose Google Groups data is not public.

    Topics form a hierarchy of nested squares, and each continent has its own favourites.
    """
    require_known("skew", skew, DIFFUSION)
    require_known("breadth", breadth, GENERALISATION)
    _require_memory(subscribers)
    locations = draw_places(rng, GROUP_LOCATIONS)
    continent = np.linalg.norm(locations[:, None] - CONTINENTS, axis=2).argmin(axis=1)
    popularity = _popularity(rng, DIFFUSION[skew])
    tree = _draw_tree(rng, **network)
    location = rng.integers(GROUP_LOCATIONS, size=subscribers)
    topic = np.empty(subscribers, np.int64)
    for number, weight in enumerate(popularity):
        here = continent[location] == number
        topic[here] = rng.choice(weight.size, here.sum(), p=weight.ravel())
    up = np.minimum(rng.geometric(1 - GENERALISATION[breadth], subscribers) - 1, LEVELS - 1)
    side = SPLIT ** up[:, None]
    low = np.column_stack(np.divmod(topic, SPLIT**LEVELS)) // side * side / SPLIT**LEVELS
    high = low + side / SPLIT**LEVELS
    return _assemble(tree, locations[location], low, high, parameters, lbf=1.5, max_lbf=1.8)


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


def rss(
    rng: np.random.Generator,
    problem: str,
    parameters: dict[str, Any],
    subscribers: int,
    **network: Any,
) -> Sa:
    """Workload set 2: a few feeds, each read in a few places.

    A feed is a unit square anywhere in a square of side `SIDE`.
    """
    corners = rng.uniform(0, SIDE - 1, (FEEDS, 2))
    locations = draw_places(rng, FEEDS * LOCATIONS_PER_FEED).reshape(FEEDS, LOCATIONS_PER_FEED, -1)
    _require_memory(subscribers)
    tree = _draw_tree(rng, **network)
    feed = _zipf(rng, FEEDS, subscribers)
    places = locations[feed, rng.integers(LOCATIONS_PER_FEED, size=subscribers)]
    return _assemble(tree, places, corners[feed], corners[feed] + 1, parameters, 2.3, 2.5)


def hot_spots(
    rng: np.random.Generator,
    problem: str,
    parameters: dict[str, Any],
    subscribers: int,
    jitter: bool,
    **network: Any,
) -> Sa:
    """Workload set 3: interests gather on hot spots, wherever people are.

    An interest is centred on a cell of the unit square, or with `jitter` anywhere in it.
    """
    locations, hot_first = draw_places(rng, HOT_SPOT_LOCATIONS), rng.permutation(GRID**2)
    _require_memory(subscribers)
    tree = _draw_tree(rng, **network)
    cell = np.column_stack(np.divmod(hot_first[_zipf(rng, GRID**2, subscribers)], GRID))
    width = WIDTHS[_zipf(rng, len(WIDTHS), 2 * subscribers)].reshape(-1, 2)
    places = locations[rng.integers(HOT_SPOT_LOCATIONS, size=subscribers)]
    centre = (cell + (rng.random(cell.shape) if jitter else 0.5)) / GRID
    low, high = (np.round(centre + side * width / 2, 12) for side in (-1, 1))
    return _assemble(tree, places, low, high, parameters, lbf=1.3, max_lbf=1.5)


def _require_memory(subscribers: int) -> None:
    require_bytes(subscribers * _BYTES_PER_SUBSCRIBER, f"{subscribers:,} subscribers")


def _zipf(rng: np.random.Generator, kinds: int, count: int) -> Ints:
    """Draws of 0 to `kinds` − 1, by Zipf's law with exponent 0.5."""
    weight = np.arange(1, kinds + 1) ** -0.5
    return rng.choice(kinds, count, p=weight / weight.sum())


def _draw_tree(
    rng: np.random.Generator, brokers: int, out_degree: int | None, placement: str
) -> Tree:
    """Without an `out_degree`, every broker hangs from the publisher."""
    require_known("placement", placement, PLACEMENTS)
    if brokers > _MOST_BROKERS:
        raise InputError(f"--brokers is {brokers:,}: must be at most {_MOST_BROKERS:,}")
    region = rng.choice(len(CONTINENTS) + 1, brokers, p=PLACEMENTS[placement])
    places = np.vstack([CONTINENTS, PUBLISHER])[region]
    points = np.vstack([PUBLISHER, rng.normal(places, SPREAD)])
    parent = np.r_[-1, np.zeros(brokers, np.int64)]
    waiting = [np.arange(1, brokers + 1)]
    while out_degree and waiting:
        waiting += _branch(rng, points, parent, waiting.pop(), out_degree)
    unset = np.full(brokers + 1, np.nan)
    ids = pa.array(["publisher", *numbered("b", brokers).to_pylist()], pa.large_string())
    return Tree(ids, parent, points, unset, unset)


def _branch(
    rng: np.random.Generator, points: Floats, parent: Ints, siblings: Ints, out_degree: int
) -> list[Ints]:
    """Too many siblings are clustered, and the middle one of each cluster adopts the others."""
    if len(siblings) <= out_degree:
        return []
    label, families = cluster(points[siblings], out_degree, rng), []
    for members in (siblings[label == number] for number in np.unique(label)):
        off_centre = np.linalg.norm(points[members] - points[members].mean(axis=0), axis=1)
        head = members[np.argmin(off_centre)]
        families.append(members[members != head])
        parent[families[-1]] = head
    return families


def _assemble(
    tree: Tree,
    places: Floats,
    low: Floats,
    high: Floats,
    parameters: dict[str, Any],
    lbf: float,
    max_lbf: float,
) -> Sa:
    """The factors are the workload's own, for where the parameters give none."""
    faces, unset = np.hstack([0.0 - low, high]), np.full(len(places), np.nan)
    interests = Interests(numbered("s", len(places)), places, faces, unset)
    return Sa.from_parts(tree, interests, parameters, {"lbf": lbf, "max_lbf": max_lbf})
