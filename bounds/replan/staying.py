"""The most pairs that can stay on an overloaded machine.

A chunk of c pairs brings one copy, so each pair of it that stays brings at least 1 / c of a copy.
Against one limit, that leaves a fractional knapsack in which every pair is worth 1.
"""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints
from ...problems.placement import Chunks
from ...problems.replan.instance import ReplanInstance


def most_staying(replan: ReplanInstance, chunks: Chunks) -> Ints:
    """For each machine, of the pairs in these chunks."""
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
