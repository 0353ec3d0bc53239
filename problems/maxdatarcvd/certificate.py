"""The recheck of MaxDataRcvd. Let a topic pay its machine λ · load + w(t, j) for each chunk.

What is received is what the topics keep plus what the machines earn. A machine earns no more than
λ times its capacity plus its best filling at the prices w. A topic keeps no more than it would if
it had the fleet to itself.
"""

from typing import TYPE_CHECKING

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints
from ...core.numbers import TOLERANCE, is_whole
from ..certificate import (
    Layout,
    Multipliers,
    best_fillings,
    chunk_values,
    pairs_fitting,
    rounding,
    terms_of,
)

if TYPE_CHECKING:
    from .instance import MaxDataRcvd

LAYOUT: Layout = {"load": "single", "chunks": "chunk"}


def recheck(instance: "MaxDataRcvd", multipliers: Multipliers) -> float:
    workload, price = instance.workload, min(multipliers["load"][0], 1.0)
    rate, audience, rooms = workload.rate, workload.audience, np.sort(instance.capacity)[::-1]
    rooms = np.where(is_whole(rate) & (rooms % 1 == 0), rooms, rooms * (1 + 2 * TOLERANCE))
    largest = pairs_fitting(rate, rate, rooms.max(initial=0), audience) * (rate > 0)
    if is_whole(rate) and largest.any():  # every load is a multiple of the rates' divisor
        rooms -= rooms % np.gcd.reduce(rate[largest > 0].astype(np.int64))
    start, value = chunk_values(multipliers["chunks"], largest)
    earned = np.sum(price * rooms + best_fillings(start, value, rate, rate, rooms))
    kept = _kept(rate, audience * (largest > 0), rooms, price, start, value).sum()
    error = rounding(terms_of(workload) + len(rooms)) * (earned + 2 * workload.full_cost)
    return float(min(earned + kept, workload.full_cost) + error)


@njit(cache=True)
def _kept(rate: Floats, count: Ints, rooms: Floats, price: float, start: Ints, w: Floats) -> Floats:
    """The lesser of two bounds for each topic: one leaves w out, and one the size of the fleet."""
    kept = np.zeros(len(rate))
    for t in range(len(rate)):
        left = count[t]
        for room in rooms:
            if left == 0 or room < 2 * rate[t]:
                break
            pairs = int(min(room / rate[t] - 1, left))
            kept[t] += max(pairs - price * (pairs + 1), 0.0) * rate[t]
            left -= pairs
        if start[t + 1] > start[t]:
            best = np.zeros(count[t] + 1)
            for n in range(1, count[t] + 1):
                best[n] = best[n - 1]
                for j in range(1, min(n, start[t + 1] - start[t]) + 1):
                    gain = (j - price * (j + 1)) * rate[t] - w[start[t] + j - 1]
                    best[n] = max(best[n], best[n - j] + gain)
            kept[t] = min(kept[t], best[-1])
    return kept
