"""A stand-in for the Spotify trace of Setty et al., which is not public. It has the same sizes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.arrow import numbered
from ...core.errors import InputError
from ...core.machine import memory_bytes
from ...problems.b3m.instance import B3m
from ...problems.base import Instance
from ...problems.fb3m.instance import Fb3m
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.mcss.instance import Mcss
from ...problems.workload import Workload

TOPICS, SUBSCRIBERS, PAIRS = 1_100_000, 4_900_000, 12_000_000
MEAN_RATE, RATE_SIGMA = 2763, 2.0
POPULARITY_SHAPE, APPETITE_SHAPE = 1.5, 1.8

_BYTES_PER_PAIR = 100
_BUDGETED = {"b3m": B3m, "fb3m": Fb3m}


def generate(
    rng: np.random.Generator, problem: str, parameters: dict[str, Any], scale: float, unequal: bool
) -> Instance[Any]:
    if scale * PAIRS * _BYTES_PER_PAIR > memory_bytes():
        raise InputError(f"--scale {scale:g} makes {scale * PAIRS:,.0f} pairs, too many for memory")
    workload = _workload(rng, *(max(1, round(scale * n)) for n in (TOPICS, SUBSCRIBERS, PAIRS)))
    if problem == "maxdatarcvd":
        return _fleet(rng, workload, parameters, unequal)
    if unequal:
        raise InputError("--unequal needs --problem maxdatarcvd")
    if problem in _BUDGETED:
        return _BUDGETED[problem].from_workload(
            workload, {"tau": 27, "budget": "10%", **parameters}
        )
    least = max(math.ceil(workload.full_cost / 1000), 2 * int(workload.rate.max()))
    capacity = parameters.get("capacity", least)
    prices = {"vm_cost": 36, "traffic_cost": 4 / (capacity or 1)}
    return Mcss.from_workload(workload, {"tau": 100, "capacity": capacity, **prices, **parameters})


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


def _fleet(
    rng: np.random.Generator, workload: Workload, parameters: dict[str, Any], unequal: bool
) -> MaxDataRcvd:
    """The capacities add up to half the full cost."""
    machines = parameters.get("machines", 1000)
    mean = parameters.get("capacity", math.ceil(workload.full_cost / 2 / max(machines, 1)))
    equal = MaxDataRcvd.from_workload(
        workload, {**parameters, "machines": machines, "capacity": mean}
    )
    if not unequal:
        return equal
    share = rng.uniform(0.5, 1.5, machines)
    return replace(equal, capacity=np.rint(share * machines / share.sum() * mean))
