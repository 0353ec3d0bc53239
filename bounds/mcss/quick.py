"""A bound from one pass: the forced pairs with their copies, and a share for each open need."""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints
from ...formulations.mcss.choices import FORCED, OPEN, Choices, States, classify, pairs_per_copy
from ...problems.mcss.instance import Mcss
from .measures import CostBound, Measure, cost_bound, measures_of

_BELOW = 1 - 1e-13


def quick_bound(instance: Mcss, choices: Choices | None = None) -> CostBound:
    """Without `choices` it presolves, but saves the memory of listing the open pairs."""
    measures = measures_of(instance)
    if choices:
        forced, anyone = choices.forced, choices.subscribers > 0
        least = [least_for_needs(measure.pair, choices) for measure in measures]
    else:
        classes, workload = classify(instance), instance.workload
        forced, anyone = classes.count(instance, FORCED), bool(np.any(classes.need > 0))
        arrays = (workload.start, workload.topic, classes.state, classes.need, classes.rate)
        least = [_least_in_place(*arrays, measure.pair).sum() * _BELOW for measure in measures]
    return forced_bound(instance, measures, forced, np.array(least), int(anyone))


def forced_bound(
    instance: Mcss, measures: list[Measure], forced: Ints, for_needs: Floats, machines: int = 0
) -> CostBound:
    """From each topic's `forced` pairs, and each measure's `least_for_needs`."""
    copies = -(-forced // pairs_per_copy(instance))
    machines = int(copies.max(initial=machines))  # the copies of a topic are on different ones
    least = for_needs + [measure.total(copies, forced) for measure in measures]
    return cost_bound(instance, measures, least.tolist(), machines)


def least_for_needs(pair: Floats, choices: Choices) -> float:
    """A subscriber pays for its need at the best rate among its open pairs."""
    aside = choices.least_aside(pair)
    if choices.subscribers == 0:
        return aside
    best_rate = np.minimum.reduceat(pair[choices.topic] / choices.weight, choices.start[:-1])
    return aside + float(np.sum(best_rate * choices.need)) * _BELOW


@njit(cache=True)
def _least_in_place(
    start: Ints, topic: Indices, state: States, need: Floats, rate: Floats, pair: Floats
) -> Floats:
    """The terms of `least_for_needs`. A subscriber stops looking at the best rate of all topics."""
    lowest, least = np.inf, np.zeros(len(need))
    for t in range(len(rate)):
        lowest = min(lowest, pair[t] / rate[t] if rate[t] > 0 else np.inf)
    for v in range(len(need)):
        best = np.inf
        for p in range(start[v], start[v + 1] if need[v] > 0 else 0):
            if state[p] == OPEN:
                best = min(best, pair[topic[p]] / min(rate[topic[p]], need[v]))
                if best <= lowest * (1 + 1e-15):
                    break
        least[v] = best * need[v] if best < np.inf else 0.0
    return least
