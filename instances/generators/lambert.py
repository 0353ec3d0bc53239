"""The random instances of Lambert and Sakellariou, section V."""

from typing import Any

import numpy as np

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
    """Each subscriber follows the same number of publishers, drawn uniformly."""
    if rates not in RATES:
        raise InputError(unknown_name("distribution of rates", rates, RATES))
    if per_subscriber > publishers:
        raise InputError(f"a subscriber cannot follow {per_subscriber} of {publishers} publishers")
    pairs = subscribers * per_subscriber
    if (publishers + subscribers + pairs) * _BYTES_PER_ROW > memory_bytes():
        raise InputError(f"{publishers:,} publishers and {pairs:,} pairs are too many for memory")
    followed = [rng.choice(publishers, per_subscriber, replace=False) for _ in range(subscribers)]
    workload = Workload.from_pairs(
        numbered("p", publishers),
        rng.integers(*RATES[rates], publishers, endpoint=True).astype(np.float64),
        numbered("s", subscribers),
        np.repeat(np.arange(subscribers), per_subscriber),
        np.concatenate(followed),
    )
    return MaxDataRcvd.from_workload(workload, {"machines": 10, "capacity": 500, **parameters})
