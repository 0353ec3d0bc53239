"""A bound from one pass: the forced pairs with their copies, and a share for each open need."""

import numpy as np

from ...formulations.mcss.choices import Choices, classify, pairs_per_copy
from ...problems.mcss.instance import Mcss
from .measures import CostBound, Measure, cost_bound, measures_of


def quick_bound(instance: Mcss, choices: Choices | None = None) -> CostBound:
    """Without `choices`, it presolves, and never holds the open pairs all at once."""
    measures = measures_of(instance)
    blocks = [choices] if choices else classify(instance).in_blocks(instance)
    forced, least = np.zeros(instance.workload.topics, np.int64), np.zeros(len(measures))
    machines = 0
    for block in blocks:
        forced += block.forced
        machines = max(machines, min(block.subscribers, 1))
        least += [_least_for_needs(measure, block) for measure in measures]
    copies = -(-forced // pairs_per_copy(instance))
    machines = int(copies.max(initial=machines))  # the copies of a topic are on different ones
    least += [measure.total(copies, forced) for measure in measures]
    return cost_bound(instance, measures, least.tolist(), machines)


def _least_for_needs(measure: Measure, choices: Choices) -> float:
    """A subscriber pays for its need at the best rate among its open pairs."""
    aside = choices.least_aside(measure.pair)
    if choices.subscribers == 0:
        return aside
    best_rate = np.minimum.reduceat(
        measure.pair[choices.topic] / choices.weight, choices.start[:-1]
    )
    return aside + float(np.sum(best_rate * choices.need)) * (1 - 1e-13)
