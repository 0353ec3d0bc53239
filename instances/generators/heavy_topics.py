"""Topics that each take a large share of a machine, so that the packing decides the cost."""

from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.mcss.instance import Mcss
from .lambert import uniform_workload

CAPACITY = 100_000


def generate(
    rng: np.random.Generator,
    problem: str,
    parameters: dict[str, Any],
    topics: int,
    subscribers: int,
    per_subscriber: int,
    lightest: float,
    heaviest: float,
) -> Mcss | MaxDataRcvd:
    """Rates are shares of `capacity`. A fleet has room for half the sum of the pairs' rates."""
    parameters = {"capacity": CAPACITY, **parameters}
    capacity = parameters["capacity"]
    if heaviest > 0.5:
        raise InputError(
            f"--heaviest is {heaviest}: must be at most 0.5, since a machine carries a topic's "
            "rate once in and once out"
        )
    workload = uniform_workload(
        rng,
        topics,
        subscribers,
        per_subscriber,
        lambda: whole_shares(rng, topics, capacity, lightest, heaviest),
    )
    if problem == "mcss":
        return Mcss.from_workload(workload, parameters)
    machines = max(round(workload.rate @ workload.audience / capacity / 2), 1)
    return MaxDataRcvd.from_workload(workload, {"machines": machines, **parameters})


def whole_shares(
    rng: np.random.Generator, size: int, total: float, lightest: float, heaviest: float
) -> Floats:
    """Whole numbers, drawn uniformly from between these shares of the total."""
    low, high = np.ceil(lightest * total), np.floor(heaviest * total)
    if not 0 < low <= high:
        raise InputError(
            f"no whole rate lies between --lightest {lightest} and --heaviest {heaviest} of a "
            "machine. Widen that range, or raise --capacity"
        )
    return np.floor(rng.uniform(low, high + 1, size))
