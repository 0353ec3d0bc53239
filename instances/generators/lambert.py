"""The random instances of Lambert and Sakellariou, section V."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.arrow import numbered
from ...core.errors import InputError, unknown_name
from ...core.machine import memory_bytes
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.workload import Workload

RATES = {"homogeneous": (10, 10), "low": (8, 19), "high": (1, 19)}

_BYTES_PER_ROW = 100


def generate(
    rng: np.random.Generator,
    problem: str,
    parameters: dict[str, Any],
    publishers: int,
    subscribers: int,
    per_subscriber: int,
    rates: str,
) -> MaxDataRcvd:
    if rates not in RATES:
        raise InputError(unknown_name("distribution of rates", rates, RATES))
    workload = uniform_workload(
        rng,
        publishers,
        subscribers,
        per_subscriber,
        lambda: rng.integers(*RATES[rates], publishers, endpoint=True).astype(np.float64),
    )
    return MaxDataRcvd.from_workload(workload, {"machines": 10, "capacity": 500, **parameters})


def uniform_workload(
    rng: np.random.Generator,
    publishers: int,
    subscribers: int,
    per_subscriber: int,
    draw_rates: Callable[[], Floats],
) -> Workload:
    """Each subscriber follows the same number of publishers, drawn uniformly."""
    if per_subscriber > publishers:
        raise InputError(f"a subscriber cannot follow {per_subscriber} of {publishers} publishers")
    require_memory(publishers, subscribers, subscribers * per_subscriber)
    followed = [rng.choice(publishers, per_subscriber, replace=False) for _ in range(subscribers)]
    return Workload.from_pairs(
        numbered("p", publishers),
        draw_rates(),
        numbered("s", subscribers),
        np.repeat(np.arange(subscribers), per_subscriber),
        np.concatenate(followed),
    )


def require_memory(publishers: int, subscribers: int, pairs: int) -> None:
    if (publishers + subscribers + pairs) * _BYTES_PER_ROW > memory_bytes():
        raise InputError(f"{publishers:,} publishers and {pairs:,} pairs are too many for memory")
