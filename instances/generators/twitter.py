"""A stand-in for the Twitter trace of Setty et al., shaped after their Appendix D.

Each block of subscribers is drawn from a seed of its own, so blocks can be drawn anywhere and in
any order.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import njit
from scipy.special import ndtri

from ...core.arrays import Floats, Indices, Ints, offsets
from ...core.arrow import numbered
from ...core.machine import cores, require_bytes
from ...problems.base import Instance
from ...problems.pairs import Runs
from ...problems.workload import Workload
from .social import instance_on, require_memory

TOPICS, SUBSCRIBERS, PAIRS = 8_000_000, 30_000_000, 683_500_000
MEDIAN_RATE, RATE_SIGMA = 9.5, 1.87
RATE_CORRELATION = 0.45
"""Of the logarithm of a topic's rate with its rank by followers, as a normal score."""

FOLLOWERS = ((1, 2.5e6), (66, 1e6), (4_000, 1e4), (1_000_000, 70), (TOPICS, 2))
"""A topic's rank and its expected followers. Between these points, a power law."""

FOLLOWINGS = (
    (1, 2e5),
    (550, 1e4),
    (14_000, 2001),
    (20_000, 2000),
    (1_537_300, 100),
    (4_000_000, 21),
    (5_500_000, 20),
    (18_000_000, 3.5),
    (SUBSCRIBERS, 1),
)
"""A subscriber's rank and its topics, rounded down. Twitter's rules left steps at 20 and 2,000."""

BLOCK = 1 << 15

_CELEBRITY = 1e5
_LARGEST_SHARE = 1 / 12
_BANDS = 1024
_BYTES_PER_PAIR = 9
_BYTES_PER_TOPIC = 100
_GOLDEN = (5**0.5 - 1) / 2


def generate(
    rng: np.random.Generator, problem: str, parameters: dict[str, Any], scale: float, unequal: bool
) -> Instance[Any]:
    require_memory(scale, PAIRS, _BYTES_PER_PAIR, "Use --engine spark")
    graph = draw(rng, scale)
    follows = graph.follows(0, graph.subscribers)
    start = offsets(follows)
    topic = np.empty(start[-1], np.int32)

    def fill(block: int) -> None:
        own = graph.block(block)[1]
        topic[start[block * BLOCK] :][: len(own)] = own

    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(fill, range(graph.blocks)))
    runs = Runs(np.arange(graph.subscribers, dtype=np.int32), follows)
    ids = numbered("t", graph.topics), numbered("s", graph.subscribers)
    workload = Workload.from_runs(ids[0], graph.rate, ids[1], [runs], topic)
    return instance_on(rng, workload, workload.full_cost, problem, parameters, unequal)


def draw(rng: np.random.Generator, scale: float) -> "Graph":
    sizes = (max(1, round(scale * size)) for size in (TOPICS, SUBSCRIBERS))
    topics = scale * TOPICS
    require_bytes(topics * _BYTES_PER_TOPIC, f"the {topics:,.0f} topics of --scale {scale:g}")
    return Graph(int(rng.integers(2**62)), *sizes)


@dataclass(frozen=True)
class Graph:
    """Who follows whom. The three numbers decide all of it."""

    seed: int
    topics: int
    subscribers: int

    @property
    def blocks(self) -> int:
        return -(-self.subscribers // BLOCK)

    @cached_property
    def rate(self) -> Floats:
        """Log-normal, and higher with more followers, but for celebrities, who are average."""
        share = (np.arange(self.topics) + 0.5) / self.topics
        score = np.where(_by_rank(FOLLOWERS, share) < _CELEBRITY, -ndtri(share), 1.0)
        noise = self._rng(0).standard_normal(self.topics)
        normal = RATE_CORRELATION * score + (1 - RATE_CORRELATION**2) ** 0.5 * noise
        rate = np.empty(self.topics)
        rate[self._ranking] = np.maximum(np.rint(MEDIAN_RATE * np.exp(RATE_SIGMA * normal)), 1)
        return rate

    def follows(self, first: int, last: int) -> Indices:
        """The number of topics of these subscribers. Their ranks are spread evenly, not drawn."""
        turns: Floats = np.arange(first, last, dtype=np.float64) * _GOLDEN
        share = np.remainder(turns + self._rng(1).random(), 1.0)
        return np.minimum(_by_rank(FOLLOWINGS, share), max(self.topics // 8, 1)).astype(np.int32)

    def block(self, number: int) -> tuple[Indices, Indices]:
        """For a block's subscribers, the number of topics of each, and those topics in turn."""
        follows = self.follows(number * BLOCK, min((number + 1) * BLOCK, self.subscribers))
        ranks = _draw_ranks(self._rng(3, number), follows, *self._bands)
        return follows, self._ranking[ranks]

    @cached_property
    def _ranking(self) -> Indices:
        """The topics, the most followed first."""
        return self._rng(2).permutation(self.topics).astype(np.int32)

    @cached_property
    def _bands(self) -> tuple[Ints, Floats, Ints]:
        """Bands of ranks that are equally popular: their edges, and the chance to be below each.

        Last, to save a search, the band of each of many evenly spaced chances.
        """
        edges = np.unique(np.geomspace(1, self.topics + 1, _BANDS).round().astype(np.int64)) - 1
        followers = _by_rank(FOLLOWERS, (edges[:-1] + edges[1:]) / 2 / self.topics)
        weight = np.minimum(followers, _LARGEST_SHARE * self.subscribers) * np.diff(edges)
        below = np.r_[0, np.cumsum(weight)]
        below /= below[-1]
        return edges, below, np.searchsorted(below, np.arange(4096) / 4096, "right") - 1

    def _rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])


def _by_rank(points: tuple[tuple[float, float], ...], share: Floats) -> Floats:
    """The value at this share of the last rank."""
    rank, value = np.log(points).T
    return np.exp(np.interp(np.log(np.maximum(share * points[-1][0], 1)), rank, value) + 1e-12)


@njit(cache=True, nogil=True)
def _draw_ranks(
    rng: np.random.Generator, follows: Indices, edges: Ints, below: Floats, guide: Ints
) -> Indices:
    """Draw by popularity, and again where a subscriber has the topic already."""
    ranks, done = np.empty(follows.sum(), np.int32), 0
    seen = np.zeros(edges[-1] // 8 + 1, np.uint8)
    for count in follows:
        first = done
        while done < first + count:
            chance = rng.random()
            band = guide[int(chance * len(guide))]
            while below[band + 1] <= chance:
                band += 1
            rank = edges[band] + int(rng.random() * (edges[band + 1] - edges[band]))
            if not seen[rank >> 3] >> (rank & 7) & 1:
                seen[rank >> 3] |= 1 << (rank & 7)
                ranks[done], done = rank, done + 1
        for rank in ranks[first:done]:
            seen[rank >> 3] = 0
    return ranks
