"""Units, orders, the tournament tree, deadlines and the model builder."""

import time

import numpy as np
import pytest
from numba import njit

from pubsubopt.core.arrays import descending_order
from pubsubopt.core.deadline import Deadline
from pubsubopt.core.max_tree import first_at_least, largest_slot, new_tree, set_value
from pubsubopt.core.model import ModelBuilder
from pubsubopt.core.numbers import common_unit, round_up_to
from pubsubopt.core.slices import slices


@pytest.mark.parametrize(
    ("amounts", "unit"),
    [
        ([10, 0, 25], 5),
        ([36.6, 25.1, 100], 0.1),
        ([36, 0.001 * 7, 0.001 * 12], 0.001),
        ([1 / 7, 3 / 7, 12 / 7], 1 / 7),
        ([1, 2**0.5], None),
        ([1e-6, 1e12], None),
        ([], 1),
    ],
)
def test_common_unit(amounts, unit):
    assert common_unit(np.array(amounts, float)) == pytest.approx(unit)


def test_rounding_up_forgives_the_error_of_a_bound():
    assert round_up_to(10.2, 0.5) == 10.5
    assert round_up_to(10 + 1e-12, 1.0) == pytest.approx(10)
    assert round_up_to(-10.2, 1.0) == -10
    assert round_up_to(10.2, None) == 10.2


@pytest.mark.parametrize("scale", [1, 0.5, 2.0**60])
def test_descending_order_is_stable(scale):
    values = np.random.default_rng(0).integers(0, 9, 500) * scale
    assert descending_order(values).tolist() == sorted(range(500), key=lambda i: -values[i])


def test_the_tree_agrees_with_a_scan():
    rng = np.random.default_rng(0)
    for slots in (1, 2, 5, 16, 37):
        values = rng.integers(0, 9, slots).astype(float)
        tree = new_tree(values, slots)
        for _ in range(100):
            slot, first, value = rng.integers(slots), rng.integers(slots + 1), rng.integers(10)
            values[slot] = rng.integers(9)
            set_value(tree, slot, values[slot])
            assert largest_slot(tree) == np.argmax(values)
            scan = next((i for i in range(first, slots) if values[i] >= value), -1)
            assert first_at_least(tree, first, float(value)) == scan


def test_compiling_takes_nothing_from_a_deadline():
    deadline, began = Deadline(100), time.monotonic()
    assert njit(lambda values: np.sort(values)[0])(np.array([2, 1])) == 1
    assert deadline.elapsed < (time.monotonic() - began) / 2


def test_a_part_ends_with_its_parent():
    whole = Deadline(100)
    part = whole.part(0.5)
    assert 40 < part.remaining <= 50
    whole.stop()
    assert part.expired and part.stopped


def test_slices_cover_each_row_once_and_heed_the_deadline():
    start = np.arange(0, 300_001, 3)
    parts = list(slices(start, Deadline()))
    assert [first for first, _ in parts] == [0, *(last for _, last in parts[:-1])]
    assert len(parts) > 1 and parts[-1][1] == 100_000
    assert list(slices(start, Deadline(0))) == []


def test_the_builder_sums_repeated_entries():
    builder = ModelBuilder(offset=1)
    x = builder.columns("x", 2, cost=[1, 2], upper=5)
    builder.add(builder.rows(1, upper=7), x[[0, 1, 1]], [1, 1, 2])
    model = builder.build()
    assert model.value.tolist() == [1, 3]
    assert model.objective(np.array([1, 2.0])) == 6
    assert model.admits(np.array([1, 2.0])) and not model.admits(np.array([2, 2.0]))
