"""The checker of MCSS: the definition of the problem, applied to a plan."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags, Floats
from ...core.text import show
from ..base import Verdict, name_each
from ..delivery import received
from ..placement import UNSERVED, Chunks, Placement, chunks_of
from ..workload import Workload
from .limits import Limits
from .metrics import metrics_of

if TYPE_CHECKING:
    from .instance import Mcss


def check_placement(instance: "Mcss", plan: Placement) -> Verdict:
    short = unsatisfied(instance.workload, instance.tau, plan.machine != UNSERVED)
    return check_chunks(instance, chunks_of(instance.workload, plan), plan.names(), short)


def check_chunks(instance: "Mcss", chunks: Chunks, ids: pa.Array, short: list[str]) -> Verdict:
    """The machines' side of the check. `short` has the violations on the subscribers' side."""
    topic, count, limits, prices = chunks.topic, chunks.count, instance.limits, instance.prices
    machines = int(np.count_nonzero(np.bincount(chunks.machine)))
    cost = prices.machine * machines + np.sum(prices.host[topic] + count * prices.pair[topic])
    loads = [
        np.bincount(chunks.machine, host[topic] + count * pair[topic]).astype(np.float64)
        for host, pair in zip(limits.host_load.T, limits.pair_load.T, strict=True)
    ]
    over = [fault for at, load in enumerate(loads) for fault in _overloads(limits, at, load, ids)]
    return Verdict(float(cost), over + short, metrics_of(instance, chunks, machines, loads))


def shortfalls(workload: Workload, tau: Floats, served: Flags) -> tuple[Flags, Floats, Floats]:
    """For each subscriber: whether the served pairs leave it short, what it gets, what it needs."""
    gets, wants, missed = received(workload.start, workload.topic, workload.rate, served)
    misses_some = np.where(tau < math.inf, _miss_required(workload, served), missed > 0)
    needs = np.minimum(wants, tau)
    return misses_some | (gets < needs * (1 - workload.need_tolerance(tau))), gets, needs


def unsatisfied(workload: Workload, tau: Floats, served: Flags) -> list[str]:
    short, gets, needs = shortfalls(workload, tau, served)

    def sentence(v: int) -> str:
        pairs, who = slice(*workload.start[v : v + 2]), f"subscriber {workload.subscriber_id(v)!r}"
        missed = workload.topic[pairs][~served[pairs]]
        if workload.required is not None and (must := missed[workload.must_serve[missed]]).size:
            return f"{who} does not get the required topic {workload.topic_id(must[0])!r}"
        return f"{who} gets {show(gets[v])} and needs {show(needs[v])}"

    return name_each(np.flatnonzero(short), sentence, "unsatisfied subscribers")


def _overloads(limits: Limits, limit: int, load: Floats, ids: pa.Array) -> list[str]:
    return name_each(
        np.flatnonzero(load > limits.capacity[limit] * (1 + limits.tolerance[limit])),
        lambda m: (
            f"machine {ids[m].as_py()!r} carries {limits.show(limit, load[m])}, "
            f"over its {limits.describe(limit)}"
        ),
        "overloaded machines",
    )


def _miss_required(workload: Workload, served: Flags) -> Flags:
    if workload.required is None:
        return np.zeros(workload.subscribers, np.bool_)
    required_rate = workload.rate * workload.required
    return received(workload.start, workload.topic, required_rate, served)[2] > 0
