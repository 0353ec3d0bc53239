"""The workloads of Chen, Tock, Jacobsen and Vitenberg, section IX."""

from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.arrow import compute, from_numpy, numbered
from ...core.errors import InputError, require_known
from ...core.machine import require_bytes
from ...problems.workload import Workload
from ...problems.wtco.instance import Wtco
from ...problems.wtco.network import Links, Network, link_keys
from .network_space import draw_places

POPULARITIES = {
    "uniform": lambda rank: np.ones(len(rank)),
    "zipf": lambda rank: rank**-2.0,
    "exponential": lambda rank: np.exp(-8 * rank / len(rank)),
}
WEIGHTS = ("space", "clustered", "unit")
CLUSTER_SIZE, INNER_WEIGHT, OUTER_WEIGHT = 100, 1.0, 10.0
MOST_CLUSTERED = 10_000

_CELLS_AT_ONCE = 1 << 22
_BYTES_PER_PAIR = 60


def generate(
    rng: np.random.Generator,
    problem: str,
    parameters: dict[str, Any],
    nodes: int,
    topics: int,
    min_topics: int,
    max_topics: int,
    popularity: str,
    weights: str,
) -> Wtco:
    """Each node draws its number of topics uniformly, and then those topics by popularity."""
    require_known("popularity", popularity, POPULARITIES)
    require_known("kind of weights", weights, WEIGHTS)
    if not min_topics <= max_topics <= topics:
        raise InputError(
            f"--min-topics {min_topics}, --max-topics {max_topics} and --topics {topics} "
            "must be in that order"
        )
    if weights == "clustered" and nodes > MOST_CLUSTERED:
        raise InputError(f"clustered weights list every link, for {MOST_CLUSTERED:,} nodes at most")
    size = (nodes * max_topics + topics) * _BYTES_PER_PAIR
    require_bytes(size, f"{nodes:,} nodes and {topics:,} topics")
    sizes = rng.integers(min_topics, max_topics, nodes, endpoint=True)
    drawn = _draw_topics(rng, sizes, POPULARITIES[popularity](np.arange(1.0, topics + 1)))
    followed, topic = np.unique(drawn, return_inverse=True)
    workload = Workload.from_pairs(
        compute.take(numbered("t", topics), from_numpy(followed)),
        np.ones(len(followed)),
        numbered("n", nodes),
        np.repeat(np.arange(nodes), sizes),
        topic,
    )
    network = Network(
        workload.subscriber_ids,
        listed=_clustered(rng, nodes) if weights == "clustered" else None,
        points=draw_places(rng, nodes) if weights == "space" else None,
    )
    return Wtco.from_parts(workload, network, parameters)


def _draw_topics(rng: np.random.Generator, sizes: Ints, popularity: Floats) -> Ints:
    """Without replacement: the topics whose exponential clocks ring first."""
    drawn = []
    for some in np.array_split(sizes, 1 + len(sizes) * len(popularity) // _CELLS_AT_ONCE):
        clocks = rng.exponential(size=(len(some), len(popularity))) / popularity
        drawn.append(np.argsort(clocks)[np.arange(len(popularity)) < some[:, None]])
    return np.concatenate(drawn)


def _clustered(rng: np.random.Generator, nodes: int) -> Links:
    cluster = rng.permutation(nodes) % max(1, nodes // CLUSTER_SIZE)
    a, b = np.triu_indices(nodes, 1)
    return Links(link_keys(a, b), np.where(cluster[a] == cluster[b], INNER_WEIGHT, OUTER_WEIGHT))
