"""Hard shapes of choice: subscribers who need several of their topics at once, or any one."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrow import numbered
from ...problems.b3m.instance import B3m
from ...problems.fb3m.instance import Fb3m
from ...problems.mcss.instance import Mcss
from ...problems.subscribers import Traits
from ...problems.workload import Workload
from .lambert import uniform_workload


def quorum(rng: np.random.Generator, problem: str, parameters: dict[str, Any], **sizes: int) -> B3m:
    """Every rate is 1, so `tau` is the number of topics that a subscriber needs."""
    kind = Fb3m if problem == "fb3m" else B3m
    return kind.from_workload(_uniform(rng, **sizes), {"tau": 4, "budget": "10%", **parameters})


def set_union(
    rng: np.random.Generator, problem: str, parameters: dict[str, Any], **sizes: int
) -> B3m:
    """A set-union knapsack: subscribers have weights, and need all their topics."""
    workload, kind = _uniform(rng, **sizes), Fb3m if problem == "fb3m" else B3m
    weight, cost = (
        rng.uniform(1, 501, n).astype(int) * 1.0 for n in (workload.subscribers, workload.topics)
    )
    workload = replace(workload, traits=Traits(weight=weight, weighted=True))
    return kind.from_workload(workload, {"budget": "75%", **parameters}, cost)


def cover(rng: np.random.Generator, problem: str, parameters: dict[str, Any], **sizes: int) -> Mcss:
    """A set cover: rates are from 100 to 110, and any one topic satisfies a subscriber."""
    workload = _uniform(rng, **sizes)
    workload = replace(workload, rate=rng.integers(100, 111, workload.topics) * 1.0)
    return Mcss.from_workload(workload, {"tau": 100, "capacity": 10_000, **parameters})


def _uniform(
    rng: np.random.Generator, topics: int, subscribers: int, per_subscriber: int
) -> Workload:
    workload = uniform_workload(rng, topics, subscribers, per_subscriber, lambda: np.ones(topics))
    return replace(workload, topic_ids=numbered("t", topics))
