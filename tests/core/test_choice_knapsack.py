"""The multiple-choice knapsack against a table of all reachable weights."""

import numpy as np
import pytest

from pubsubopt.core.arrays import offsets
from pubsubopt.core.choice_knapsack import best_choice


def random_knapsack(seed):
    """Values close to the weights make it hard; some are negative, and many tie."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(0, 5, rng.integers(1, 25))
    weights = [np.append(0.0, np.cumsum(rng.integers(1, 40, size))) for size in sizes]
    weight = np.concatenate(weights)
    spread = rng.choice([1, 3, 30])
    value = (weight + rng.integers(-spread, spread, len(weight))) * (weight > 0)
    capacity = float(rng.integers(0, sum(group[-1] for group in weights) + 20))
    return offsets(sizes + 1), weight, value, capacity


def optimum(start, weight, value, capacity):
    best = np.zeros(int(capacity) + 1)
    for group in range(len(start) - 1):
        before = best.copy()
        for option in range(start[group] + 1, start[group + 1]):
            size = int(weight[option])
            best[size:] = np.maximum(best[size:], before[:-size] + value[option])
    return best[-1]


@pytest.mark.parametrize("effort", [0, 1, 4, 10_000])
def test_the_optimum_lies_between_the_choice_and_the_bound(effort):
    missed = 0
    for seed in range(400):
        start, weight, value, capacity = knapsack = random_knapsack(seed)
        taken, bound = best_choice(*knapsack, 0.5, effort)
        found, best = value[start[:-1] + taken].sum(), optimum(*knapsack)
        assert np.all((taken >= 0) & (taken < np.diff(start)))
        assert weight[start[:-1] + taken].sum() <= capacity
        assert found <= best <= bound + 1e-9
        missed += bound > found + 0.51
    assert (missed == 0) == (effort == 10_000)
