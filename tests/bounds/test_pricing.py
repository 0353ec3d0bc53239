"""The search for one machine's patterns, against a list of all of them."""

from itertools import product

import numpy as np
import pytest

from pubsubopt.bounds.patterns import pricing
from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.patterns import Packing


def random_packing(rng):
    """Loads are whole or not, and of any magnitude. Rooms are often met exactly."""
    topics, limits, kinds = rng.integers(1, 6), rng.integers(1, 4), rng.integers(1, 3)
    host, pair = rng.integers(0, 9, (topics, limits)), rng.integers(1, 9, (topics, limits))
    rooms = rng.integers(0, 50, (kinds, limits))
    factor = rng.choice([1.0, 1e9 + 7, 2.0**-30, np.pi])
    largest = rng.integers(1, 4, topics)
    return Packing(host * factor, pair * factor, largest, largest, rooms * factor * (1 + 1e-12))


def every_pattern(packing):
    choices = product(*(range(most + 1) for most in packing.largest))
    for pairs, kind in product(map(np.array, choices), range(len(packing.rooms))):
        if np.all((pairs > 0) @ packing.host + pairs @ packing.pair <= packing.rooms[kind]):
            yield packing.pattern(kind, np.arange(len(pairs)), pairs)


@pytest.mark.parametrize("setting", ["usual", "coarse grid", "no steps", "long patterns"])
def test_the_best_pattern_is_bounded_and_found(setting, monkeypatch):
    changes = {
        "coarse grid": {"_FIRST_CELLS": 2, "_STEPS_PER_CELL": 1000},
        "no steps": {"_STEPS_PER_CELL": 0, "_MOST_WORK": 100},
        "long patterns": {"_LONG": 0},
    }
    for name, value in changes.get(setting, {}).items():
        monkeypatch.setattr(pricing, name, value)
    rng = np.random.default_rng(0)
    for _ in range(150):
        packing = random_packing(rng)
        value, kinds = rng.uniform(-1, 3, packing.chunks), len(packing.rooms)
        worth = {pattern: value[list(pattern[:-1])].sum() for pattern in every_pattern(packing)}
        found, bounds = pricing.Pricing(packing, Deadline()).best(value, np.zeros(kinds), True)
        assert set(found) <= worth.keys()
        for kind in range(kinds):
            own = [pattern for pattern in worth if pattern[-1] == packing.chunks + kind]
            best = max(worth[pattern] for pattern in own)
            assert best <= bounds[kind] + 1e-12
            if setting != "no steps":
                assert bounds[kind] == pytest.approx(best, abs=1e-6)
                assert max((worth[p] for p in found if p in own), default=0) == pytest.approx(best)


def test_a_listing_is_whole_or_absent():
    rng, refused = np.random.default_rng(1), 0
    for _ in range(100):
        packing = random_packing(rng)
        value, floor = rng.uniform(-1, 3, packing.chunks), rng.uniform(-2, 4)
        above = [p for p in every_pattern(packing) if p[1:] and value[list(p[:-1])].sum() > floor]
        floors = np.full(len(packing.rooms), floor)
        listed = pricing.Pricing(packing, Deadline()).every(value, floors, 20, Deadline())
        assert listed is None if len(above) > 20 else sorted(listed) == sorted(above)
        refused += listed is None
    assert 0 < refused < 100


def test_past_the_deadline_the_bound_still_holds():
    packing = Packing(*np.ones((2, 3, 1)), *np.ones((2, 3), np.int64), np.array([[4.0]]))
    found, bounds = pricing.Pricing(packing, Deadline(0)).best(np.ones(3), np.zeros(1), True)
    assert (found, bounds.tolist()) == ([], [3.0])
