"""What the three workloads of Yu, Agarwal and Yang share: the brokers and their tree."""

from typing import Any

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats, Ints
from ...core.arrow import numbered
from ...core.clusters import cluster
from ...core.errors import InputError, unknown_name
from ...core.machine import memory_bytes
from ...problems.sa.instance import Sa
from ...problems.sa.interests import Interests
from ...problems.sa.tree import Tree
from .network_space import CONTINENT_SHARES, CONTINENTS, SPREAD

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


def require_memory(subscribers: int) -> None:
    if subscribers * _BYTES_PER_SUBSCRIBER > memory_bytes():
        raise InputError(f"{subscribers:,} subscribers are too many for memory")


def zipf(rng: np.random.Generator, kinds: int, count: int) -> Ints:
    """Draws of 0 to `kinds` − 1, by Zipf's law with exponent 0.5."""
    weight = np.arange(1, kinds + 1) ** -0.5
    return rng.choice(kinds, count, p=weight / weight.sum())


def draw_tree(
    rng: np.random.Generator, brokers: int, out_degree: int | None, placement: str
) -> Tree:
    """Without an `out_degree`, every broker hangs from the publisher."""
    if placement not in PLACEMENTS:
        raise InputError(unknown_name("placement", placement, PLACEMENTS))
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


def assemble(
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
