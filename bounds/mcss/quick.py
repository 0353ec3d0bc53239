"""A bound from one pass: the forced pairs with their copies, and a share for each open need."""

import numpy as np

from ...core.arrays import Floats, Ints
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
        least += [least_for_needs(measure.pair, block) for measure in measures]
    return forced_bound(instance, measures, forced, least, machines)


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
    return aside + float(np.sum(best_rate * choices.need)) * (1 - 1e-13)
