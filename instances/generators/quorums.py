"""Hard shapes for a budget: subscribers who need several of their topics at once."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrow import numbered
from ...core.errors import InputError
from ...core.machine import memory_bytes
from ...problems.b3m.instance import B3m
from ...problems.fb3m.instance import Fb3m
from ...problems.subscribers import Traits
from ...problems.workload import Workload

_BYTES_PER_ROW = 100


def quorum(rng: np.random.Generator, problem: str, parameters: dict[str, Any], **sizes: int) -> B3m:
    """Every rate is 1, so `tau` is the number of topics that a subscriber needs."""
    kind = Fb3m if problem == "fb3m" else B3m
    return kind.from_workload(
        uniform_workload(rng, **sizes), {"tau": 4, "budget": "10%", **parameters}
    )


def set_union(
    rng: np.random.Generator, problem: str, parameters: dict[str, Any], **sizes: int
) -> B3m:
    """A set-union knapsack: subscribers have weights, and need all their topics."""
    workload, kind = uniform_workload(rng, **sizes), Fb3m if problem == "fb3m" else B3m
    weight, cost = (
        rng.uniform(1, 501, n).astype(int) * 1.0 for n in (workload.subscribers, workload.topics)
    )
    workload = replace(workload, traits=Traits(weight=weight, weighted=True))
    return kind.from_workload(workload, {"budget": "75%", **parameters}, cost)


def uniform_workload(
    rng: np.random.Generator, topics: int, subscribers: int, per_subscriber: int
) -> Workload:
    """Each subscriber follows so many different topics of rate 1, drawn uniformly."""
    if per_subscriber > topics:
        raise InputError(f"a subscriber cannot follow {per_subscriber} of {topics} topics")
    if (topics + subscribers * per_subscriber) * _BYTES_PER_ROW > memory_bytes():
        raise InputError(
            f"{topics:,} topics and {subscribers:,} subscribers are too many for memory"
        )
    followed = [rng.choice(topics, per_subscriber, replace=False) for _ in range(subscribers)]
    ids, owner = numbered("s", subscribers), np.repeat(np.arange(subscribers), per_subscriber)
    return Workload.from_pairs(
        numbered("t", topics), np.ones(topics), ids, owner, np.concatenate(followed)
    )
