"""Each node's few most promising links: those of the least weight for each topic shared."""

from collections.abc import Iterable

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints
from ...core.deadline import Deadline
from ..workload import Workload
from .layers import shared_topics
from .network import Links


def shortlist(workload: Workload, groups: Iterable[Links], count: int, deadline: Deadline) -> Ints:
    """The keys of the `count` best links at each node, of those seen by the deadline."""
    keys = np.full((workload.subscribers, count), -1)
    prices = np.full(keys.shape, np.inf)
    for links in groups:
        for chunk in links.chunks():
            if deadline.expired:
                break
            some = links[chunk]
            _admit(keys, prices, some.keys, some.weight, shared_topics(workload, some.keys))
    return np.unique(keys[keys >= 0])


@njit(cache=True, nogil=True)
def _admit(best: Ints, prices: Floats, keys: Ints, weight: Floats, shared: Ints) -> None:
    """Insert each link in the ascending rows of its two nodes."""
    for link, key in enumerate(keys):
        price = weight[link] / shared[link] if shared[link] else np.inf
        for node in (key >> 32, key & 0xFFFFFFFF):
            at = best.shape[1] - 1
            if price < prices[node, at]:
                while at > 0 and price < prices[node, at - 1]:
                    prices[node, at], best[node, at] = prices[node, at - 1], best[node, at - 1]
                    at -= 1
                prices[node, at], best[node, at] = price, key
