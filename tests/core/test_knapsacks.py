"""The shared knapsack kernels against enumeration."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pubsubopt.core.cover import cheapest_cover, cover_space
from pubsubopt.core.subset_sum import search_choice, table_choice

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


@seeded
@given(st.lists(st.tuples(st.integers(1, 150), st.integers(0, 4)), max_size=5), st.integers(0, 600))
def test_subset_sum_is_fullest_and_favours_early_sizes(items, capacity):
    size = np.array([size for size, _ in items], float)
    available = np.array([count for _, count in items], np.int64)
    choices = (counts for counts in product(*(range(n + 1) for n in available)))
    best = max((size @ counts, counts) for counts in choices if size @ counts <= capacity)[1]
    searched, proven = search_choice(size, available, float(capacity), 10**6)
    assert proven
    assert tuple(searched) == tuple(table_choice(size, available, capacity)) == best


def test_a_search_out_of_steps_claims_no_proof():
    size = 2.0 * np.arange(50, 90)
    taken, proven = search_choice(size, np.ones(40, np.int64), 2001.0, 500)
    assert not proven
    assert size @ taken <= 2001


def cover(cost, weight, need, whole):
    space = cover_space(len(cost))
    space.cost[:], space.weight[:] = cost, weight
    lower, found = cheapest_cover(space, len(cost), float(need), whole)
    return lower, found, space.taken


def cover_by_table(cost, weight, need):
    table = np.r_[0.0, np.full(need, np.inf)]
    for price, size in zip(cost, weight.astype(int), strict=True):
        table = np.minimum(table, table[np.maximum(np.arange(need + 1) - size, 0)] + price)
    return table[-1]


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("markup", [0.0, 0.02, 3.0])
def test_cover_is_bracketed_and_exact_on_whole_weights(whole, markup):
    """Even weights and an odd need, at a cost near the weight, are what defeats a search."""
    rng = np.random.default_rng(1)
    for _ in range(150):
        weight = 2.0 * rng.integers(1, 60, rng.integers(1, 60))
        cost, need = weight * (1 + markup * rng.random(len(weight))), int(rng.integers(1, 900))
        lower, found, taken = cover(cost, weight, need, whole)
        best = cover_by_table(cost, weight, need)
        assert lower <= best * (1 + 1e-12)
        if best < np.inf:
            assert weight @ taken >= need
            assert cost @ taken == pytest.approx(found)
        if whole:
            assert lower == found == pytest.approx(best)


def test_cover_of_a_hundred_thousand_items():
    rng = np.random.default_rng(2)
    weight = rng.uniform(1, 1000, 100_000)
    cost = weight * rng.uniform(1, 2, len(weight))
    lower, found, taken = cover(cost, weight, weight.sum() / 3, False)
    assert weight @ taken >= weight.sum() / 3
    assert found * (1 - 1e-4) <= lower <= found
