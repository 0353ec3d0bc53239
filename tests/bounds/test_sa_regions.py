import numpy as np
import pytest

import pubsubopt
from pubsubopt.bounds.sa.regions import regions_bound
from pubsubopt.bounds.sa.union import union_within
from pubsubopt.core.deadline import Deadline
from pubsubopt.problems.sa.checker import union_volume
from pubsubopt.problems.sa.loads import load_limits
from support import infeasibility_of
from support.content import random_sa, sa_optimum, sa_tables
from support.tiny import RATE_KINDS


def bound(instance, factor, cells=256):
    return regions_bound(instance, load_limits(instance.fair, factor), cells, Deadline())


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_it_lies_between_the_union_of_the_interests_and_the_optimum(kind):
    for seed in range(40):
        instance = random_sa(seed, kind)
        if infeasibility_of(instance) is None:
            union = union_volume(instance.interests.faces)
            for factor, given in ((instance.load_cap, None), (instance.max_lbf,) * 2):
                best = sa_optimum(instance, given)
                for cells in (1, 4, 256):
                    assert union * (1 - 1e-9) <= bound(instance, factor, cells) <= best


@pytest.mark.parametrize(("dimensions", "work"), [(1, 1e9), (2, 1e9), (3, 1e9), (2, 300)])
def test_the_union_of_many(dimensions, work):
    rng = np.random.default_rng(0)
    low = rng.random((60, dimensions))
    faces = np.hstack([-low, low + rng.uniform(0, 0.3, low.shape)])
    found, exact = (
        union_within(faces.max(axis=0), faces, np.arange(60), work),
        union_volume(faces),
    )
    assert found == pytest.approx(exact) if work > 300 else 0 < found < exact


@pytest.mark.parametrize(
    ("max_delay", "lbf", "brokers"), [(9, 4, 2), (0, 4, 4), (9, 2, 3), (9, 1, 6)]
)
def test_it_counts_the_brokers_that_latency_and_load_call_for(max_delay, lbf, brokers):
    """All want one unit square. They sit by one leaf under each hub, and there are four leaves."""
    tree = {"root": (None, (0, 0)), "west": ("root", (-5, 0)), "east": ("root", (5, 0))}
    tree |= {f"{hub}{y}": (hub, (tree[hub][1][0], y)) for hub in ("west", "east") for y in (-1, 1)}
    people = {f"s{v}": ((5 - v % 2 * 10, 1), ((0, 1), (0, 1))) for v in range(8)}
    data = sa_tables(tree, people)
    instance = pubsubopt.from_tables("sa", **data, max_delay=max_delay, lbf=lbf)
    assert bound(instance, lbf) == pytest.approx(brokers)
