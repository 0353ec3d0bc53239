"""A bound from one pass: the forced pairs with their copies, and a share for each open need."""

import numpy as np

from ...formulations.mcss.choices import Choices
from ...problems.mcss.instance import Mcss
from .measures import CostBound, Measure, cost_bound, measures_of


def quick_bound(instance: Mcss, choices: Choices) -> CostBound:
    measures = measures_of(instance)
    least = [_least_total(measure, choices) for measure in measures]
    return cost_bound(instance, measures, least, fewest_hosts(choices))


def fewest_hosts(choices: Choices) -> int:
    """The copies of one topic are on different machines, and any choice needs a machine."""
    return int(choices.copies(choices.forced).max(initial=min(choices.subscribers, 1)))


def _least_total(measure: Measure, choices: Choices) -> float:
    """A subscriber pays for its need at the best rate among its open pairs."""
    total = measure.total(choices.copies(choices.forced), choices.forced)
    if choices.subscribers == 0:
        return total
    best_rate = np.minimum.reduceat(
        measure.pair[choices.topic] / choices.weight, choices.start[:-1]
    )
    return total + float(np.sum(best_rate * choices.need)) * (1 - 1e-13)
