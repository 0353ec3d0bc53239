"""Bounds on a re-plan: what must remain of the start, and how much of it can.

A copy or a machine goes only when all of its pairs leave. Spreading its price over those pairs,
N moves save no more than the N largest shares.
"""

import math

import numpy as np
from numba import njit

from ..core.arrays import Floats, Ints
from ..problems.maxdatarcvd.instance import MaxDataRcvd
from ..problems.mcss.instance import Mcss
from ..problems.placement import UNSERVED, Chunks
from ..problems.replan.instance import ReplanInstance
from ..problems.replan.needs import Needs
from .mcss.measures import CostBound

_ROUNDING = 1e-12


def machines_remaining(replan: ReplanInstance) -> int:
    """The fewest machines of the start that stay in use."""
    pairs = np.bincount(replan.homes.machine, replan.homes.count)
    return int(np.count_nonzero(np.cumsum(np.sort(pairs[pairs > 0])) > replan.max_moves))


def least_cost(instance: Mcss, replan: ReplanInstance, needs: Needs) -> CostBound:
    """The essential pairs with a copy for each topic, and what remains of the start beyond that."""
    workload, prices, limits = instance.workload, instance.prices, instance.limits
    essential = np.bincount(workload.topic[needs.essential], minlength=workload.topics)
    spare = replan.chunks(np.where(needs.essential, np.int32(UNSERVED), replan.home))
    homes, moves = replan.homes, replan.max_moves
    homeless = (essential > 0) & (replan.served(homes) == 0)

    def least(host: Floats, pair: Floats) -> float:
        copies = _remaining(host[homes.topic], homes.count, moves) + host[homeless].sum()
        singles = spare.count * pair[spare.topic], spare.count
        pairs = essential @ pair + _remaining(*singles, moves, divisible=True)
        return float(max(copies, host[essential > 0].sum()) + pairs) * (1 - _ROUNDING)

    machines = machines_remaining(replan)
    for host, pair, ceiling in zip(
        limits.host_load.T, limits.pair_load.T, limits.ceiling, strict=True
    ):
        machines = max(machines, math.ceil(least(host, pair) / ceiling) if ceiling else 0)
    traffic = least(prices.host, prices.pair)
    return CostBound(machines, traffic, prices.machine * machines + traffic)


def most_received(instance: MaxDataRcvd, replan: ReplanInstance) -> float:
    """The open machines' capacity, less the copies that remain."""
    homes = replan.homes
    copies = _remaining(instance.workload.rate[homes.topic], homes.count, replan.max_moves)
    capacity = replan.ceiling(replan.open).sum()
    return float(capacity * (1 + _ROUNDING) - copies * (1 - _ROUNDING))


def _remaining(price: Floats, pairs: Ints, moves: int, divisible: bool = False) -> float:
    """The least total price left of things that each go when their `pairs` have left."""
    lasting = (pairs > moves) & (not divisible)
    order = np.flatnonzero(~lasting)
    order = order[np.argsort(-price[order] / pairs[order])]
    staying = np.clip(np.cumsum(pairs[order]) - moves, 0, pairs[order])
    return float(price[lasting].sum() + np.sum(price[order] * (staying / pairs[order])))


def most_staying(replan: ReplanInstance, chunks: Chunks) -> Ints:
    """For each machine, the most pairs of these chunks that can stay without overloading it.

    A chunk of c pairs brings one copy, so each pair of it that stays brings at least 1 / c of a
    copy. Against one limit, that leaves a fractional knapsack in which every pair is worth 1.
    """
    ceiling = replan.ceiling(np.arange(replan.machines))
    most = np.full(replan.machines, np.inf)
    for load, free in zip(replan.chunk_loads(chunks).T, ceiling.T, strict=True):
        order = np.argsort(load / chunks.count)
        staying = np.zeros(replan.machines)
        _fill(chunks.machine[order], chunks.count[order], load[order], free.copy(), staying)
        most = np.minimum(most, np.floor(staying * (1 + 1e-12) + 1e-9))
    return most.astype(np.int64)


@njit(cache=True)
def _fill(machine: Ints, count: Ints, load: Floats, free: Floats, staying: Floats) -> None:
    for chunk in range(len(machine)):
        m = machine[chunk]
        staying[m] += count[chunk] * (1.0 if load[chunk] <= free[m] else free[m] / load[chunk])
        free[m] = max(0.0, free[m] - load[chunk])
