"""Simulated annealing on objective − λ × cost, with λ steered so that the cost meets the budget."""

import math

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats
from ...core.deadline import Deadline
from ...formulations.b3m.coverage import Coverage, Followers
from .repair import contribution, flip

_STIFFNESS = 2.0
"""The relative rise of λ for a relative excess over the budget."""
_STEERING = 0.3
"""The part of that rise which lasts beyond a pass."""
_COLD = 0.1


def anneal(
    coverage: Coverage,
    followers: Followers,
    selected: Flags,
    price: float,
    heat: float,
    passes: int,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Flags:
    """Cool from `heat`, in units of the objective. The result may be a little over the budget."""
    selected = selected.copy()
    missing = coverage.need - coverage.received(selected)
    excess = float(coverage.cost[selected].sum()) - coverage.budget
    stiffness = _STIFFNESS / max(coverage.budget, float(coverage.cost.mean()))
    temperatures = np.r_[np.linspace(heat, _COLD * heat, passes), 0, 0, 0]
    for temperature in temperatures:
        if deadline.expired:
            break
        luck = temperature * rng.standard_exponential(coverage.topics)
        excess = _visit_all(coverage, followers, selected, missing, luck, price, stiffness, excess)
        price *= math.exp(min(max(_STEERING * stiffness * excess, -0.1), 0.1))
    return selected


@njit(cache=True)
def _visit_all(
    coverage: Coverage,
    followers: Followers,
    selected: Flags,
    missing: Floats,
    luck: Floats,
    price: float,
    stiffness: float,
    excess: float,
) -> float:
    """Flip each topic that loses less by it than its `luck`. The price rises with the excess."""
    for topic in range(len(selected)):
        sign, cost = -1.0 if selected[topic] else 1.0, coverage.cost[topic]
        charge = price * cost * (1 + stiffness * (excess + sign * cost / 2))
        gain = contribution(coverage, followers, missing, topic, selected[topic])
        if sign * (gain - charge) + luck[topic] > 0:
            flip(coverage, followers, missing, selected, topic)
            excess += sign * cost
    return excess
