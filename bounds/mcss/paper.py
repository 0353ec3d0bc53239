"""The lower bound of the paper's Theorem A.1."""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints
from ...core.kernels import AHEAD, entry, prefetch
from ...core.numbers import BOUND_SHARE
from ...problems.mcss.instance import Mcss
from .measures import cost_bound, measures_of


def paper_bound(instance: Mcss) -> float:
    """Each subscriber gets its need, and at least its smallest topic. Copies are not counted."""
    return bound_on_events(instance, least_events(instance))


def least_events(instance: Mcss) -> float:
    workload, keep = instance.workload, 1 - BOUND_SHARE * instance.need_tolerance
    return _least_events(workload.start, workload.topic, workload.rate, instance.tau, keep)


def bound_on_events(instance: Mcss, events: float) -> float:
    workload, positive = instance.workload, instance.workload.rate > 0
    measures = measures_of(instance)
    least = [
        events * float(np.min(measure.pair[positive] / workload.rate[positive])) if events else 0.0
        for measure in measures
    ]
    return cost_bound(instance, measures, least).cost


@njit(cache=True)
def _least_events(start: Ints, topic: Indices, rate: Floats, taus: Floats, keep: float) -> float:
    events, own = 0.0, np.empty(0)
    for first in range(0, len(start) - 1, 4096):
        block = start[first : first + 4097]
        own = np.empty(block[-1] - block[0])  # fetching ahead of the branches is much faster
        for pair in range(block[0], block[-1]):
            prefetch(rate, topic[min(pair + AHEAD, len(topic) - 1)])
            own[pair - block[0]] = rate[topic[pair]]
        subtotal = 0.0
        for subscriber in range(len(block) - 1):
            total, smallest, tau = 0.0, np.inf, entry(taus, first + subscriber)
            for i in range(block[subscriber] - block[0], block[subscriber + 1] - block[0]):
                total += own[i]
                smallest = min(smallest, own[i] if own[i] > 0 else np.inf)
            if min(tau, total) > 0:
                subtotal += max(min(tau, total) * keep, smallest)
        events += subtotal
    return events
