"""The checker of MCSS: the definition of the problem, applied to a plan."""

import math

import numpy as np
import pyarrow as pa
from numba import njit

from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.numbers import plain, show, tolerance_for
from ...core.prefetch import AHEAD, prefetch
from ..base import Verdict, name_each
from ..placement import UNSERVED, Chunks, Placement, chunks_of
from ..workload import Workload
from .limits import Limits, Prices


def check_placement(
    workload: Workload, tau: float, limits: Limits, prices: Prices, plan: Placement
) -> Verdict:
    short = unsatisfied(workload, tau, plan.machine != UNSERVED)
    chunks = chunks_of(workload, plan)
    return check_chunks(workload.rate, limits, prices, chunks, plan.names(), short)


def check_chunks(
    rate: Floats, limits: Limits, prices: Prices, chunks: Chunks, ids: pa.Array, short: list[str]
) -> Verdict:
    """The machines' side of the check. `short` has the violations on the subscribers' side."""
    topic, count = chunks.topic, chunks.count
    machines = int(np.count_nonzero(np.bincount(chunks.machine)))
    cost = prices.machine * machines + np.sum(prices.host[topic] + count * prices.pair[topic])
    inbound, outbound = np.sum(rate[topic]), np.sum(count * rate[topic])
    violations = [
        *(over for limit in range(len(limits)) for over in _overloads(limits, limit, chunks, ids)),
        *short,
    ]
    metrics = {
        "machines": machines,
        "bandwidth": plain(inbound + outbound),
        "inbound": plain(inbound),
        "outbound": plain(outbound),
        "pairs_served": int(count.sum()),
    }
    return Verdict(float(cost), violations, metrics)


def shortfalls(workload: Workload, tau: float, served: Flags) -> tuple[Flags, Floats, Floats]:
    """For each subscriber: whether the served pairs leave it short, what it gets, what it needs."""
    gets, wants, misses_some = _received(workload.start, workload.topic, workload.rate, served)
    misses_some &= tau == math.inf
    needs = np.minimum(wants, tau)
    return misses_some | (gets < needs * (1 - tolerance_for(workload.rate, tau))), gets, needs


def unsatisfied(workload: Workload, tau: float, served: Flags) -> list[str]:
    short, gets, needs = shortfalls(workload, tau, served)
    return name_each(
        np.flatnonzero(short),
        lambda v: (
            f"subscriber {workload.subscriber_id(v)!r} gets {show(gets[v])} "
            f"and needs {show(needs[v])}"
        ),
        "unsatisfied subscribers",
    )


def _overloads(limits: Limits, limit: int, chunks: Chunks, ids: pa.Array) -> list[str]:
    host, pair = limits.host_load[chunks.topic, limit], limits.pair_load[chunks.topic, limit]
    load = np.bincount(chunks.machine, host + chunks.count * pair)
    capacity = limits.capacity[limit]
    return name_each(
        np.flatnonzero(load > capacity * (1 + limits.tolerance[limit])),
        lambda m: (
            f"machine {ids[m].as_py()!r} carries {show(load[m])}, "
            f"over its {limits.names[limit]} of {show(capacity)}"
        ),
        "overloaded machines",
    )


@njit(cache=True)
def _received(
    start: Ints, topic: Indices, rate: Floats, served: Flags
) -> tuple[Floats, Floats, Flags]:
    """For each subscriber: the rates served, all its rates, and whether one above 0 is missed."""
    gets, wants = np.empty(len(start) - 1), np.empty(len(start) - 1)
    misses_some = np.empty(len(gets), np.bool_)
    for v in range(len(gets)):
        got, wanted, missed = 0.0, 0.0, False
        for pair in range(start[v], start[v + 1]):
            prefetch(rate, topic[min(pair + AHEAD, len(topic) - 1)])
            own = rate[topic[pair]]
            got, wanted = got + own * served[pair], wanted + own
            missed |= (own > 0) & (not served[pair])
        gets[v], wants[v], misses_some[v] = got, wanted, missed
    return gets, wants, misses_some
