"""A stand-in for the Spotify trace of Setty et al., which is not public. It has the same sizes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.arrow import numbered
from ...problems.base import Instance
from ...problems.workload import Workload
from .social import instance_on, require_memory

TOPICS, SUBSCRIBERS, PAIRS = 1_100_000, 4_900_000, 12_000_000
MEAN_RATE, RATE_SIGMA = 2763, 2.0
POPULARITY_SHAPE, APPETITE_SHAPE = 1.5, 1.8

_BYTES_PER_PAIR = 100


def generate(
    rng: np.random.Generator, problem: str, parameters: dict[str, Any], scale: float, unequal: bool
) -> Instance[Any]:
    require_memory(scale, PAIRS, _BYTES_PER_PAIR, "Only twitter is drawn in parts")
    workload = _workload(rng, *(max(1, round(scale * n)) for n in (TOPICS, SUBSCRIBERS, PAIRS)))
    return instance_on(rng, workload, workload.full_cost, problem, parameters, unequal)


def _workload(rng: np.random.Generator, topics: int, subscribers: int, pairs: int) -> Workload:
    """Everyone follows one topic, and the other pairs go to subscribers by appetite.

    Topics are drawn by popularity. The few pairs that come up twice are merged.
    """
    rate = rng.lognormal(math.log(MEAN_RATE) - RATE_SIGMA**2 / 2, RATE_SIGMA, topics)
    follows = 1 + _deal(rng, pairs - subscribers, 1 + rng.pareto(APPETITE_SHAPE, subscribers))
    audience = _deal(rng, pairs, 1 + rng.pareto(POPULARITY_SHAPE, topics))
    topic = np.repeat(np.arange(topics, dtype=np.int32), audience)
    rng.shuffle(topic)
    workload = Workload.from_pairs(
        numbered("t", topics),
        np.maximum(np.rint(rate), 1),
        numbered("s", subscribers),
        np.repeat(np.arange(subscribers, dtype=np.int32), follows),
        topic,
    )
    return replace(workload, repeated_rows=0)


def _deal(rng: np.random.Generator, total: int, weight: Floats) -> Ints:
    return rng.multinomial(total, weight / weight.sum())
