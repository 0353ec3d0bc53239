"""Bin packing as MCSS. The defaults have the shape of Scholl, Klein and Jürgens's third set."""

from typing import Any

import numpy as np

from ...core.arrow import numbered
from ...core.errors import InputError
from ...problems.mcss.instance import Mcss
from ...problems.workload import Workload
from .heavy_topics import CAPACITY, whole_shares
from .lambert import require_memory


def generate(
    rng: np.random.Generator,
    problem: str,
    parameters: dict[str, Any],
    topics: int,
    lightest: float,
    heaviest: float,
) -> Mcss:
    """Each topic has one subscriber, and takes its share of `capacity` half in and half out."""
    parameters = {"capacity": 2 * CAPACITY, **parameters}
    if heaviest > 1:
        raise InputError(f"--heaviest is {heaviest}: must be at most 1, which is a whole machine")
    require_memory(topics, topics, topics)
    rate = whole_shares(rng, topics, parameters["capacity"] / 2, lightest, heaviest)
    each = np.arange(topics)
    workload = Workload.from_pairs(numbered("p", topics), rate, numbered("s", topics), each, each)
    return Mcss.from_workload(workload, parameters)
