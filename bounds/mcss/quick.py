"""A bound from one pass: the forced pairs with their copies, and a share for each open need."""

from collections.abc import Iterable

import numpy as np

from ...core.arrays import Floats
from ...formulations.mcss.choices import Choices
from ...problems.mcss.instance import Mcss
from .measures import CostBound, Measure, cost_bound, measures_of


def quick_bound(instance: Mcss, choices: Choices) -> CostBound:
    measures = measures_of(instance)
    return bound_with(instance, choices, measures, [least_open(m.pair, choices) for m in measures])


def bound_with(
    instance: Mcss, choices: Choices, measures: list[Measure], opened: Iterable[float]
) -> CostBound:
    """`opened` has each measure's `least_open`."""
    copies = choices.copies(choices.forced)
    least = [m.total(copies, choices.forced) + o for m, o in zip(measures, opened, strict=True)]
    return cost_bound(instance, measures, least, fewest_hosts(choices))


def fewest_hosts(choices: Choices) -> int:
    """The copies of one topic are on different machines, and any choice needs a machine."""
    return int(choices.copies(choices.forced).max(initial=min(choices.subscribers, 1)))


def least_open(pair: Floats, choices: Choices) -> float:
    """A subscriber pays for its need at the best rate among its open pairs."""
    if choices.subscribers == 0:
        return 0.0
    best_rate = np.minimum.reduceat(pair[choices.topic] / choices.weight, choices.start[:-1])
    return float(np.sum(best_rate * choices.need)) * (1 - 1e-13)
