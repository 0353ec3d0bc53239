"""The overlay workload and the network space."""

import numpy as np
import pytest

import pubsubopt
from pubsubopt.instances.generators.network_space import CONTINENTS, draw_places


def test_the_network_space():
    places = draw_places(np.random.default_rng(0), 9000)
    away = np.linalg.norm(places[:, None] - CONTINENTS, axis=2)
    assert np.linalg.norm(CONTINENTS - np.roll(CONTINENTS, 1, axis=0), axis=1) == pytest.approx(1)
    assert np.bincount(away.argmin(axis=1)) == pytest.approx([4000, 1000, 4000], rel=0.1)
    assert (places - CONTINENTS[away.argmin(axis=1)]).std() == pytest.approx(0.1, rel=0.02)


@pytest.mark.parametrize(
    ("popularity", "least", "most"),
    [("uniform", 1, 1.5), ("zipf", 10, 100), ("exponential", 30, 999)],
)
def test_sizes_and_popularity(popularity, least, most):
    workload = pubsubopt.generate("overlay", popularity=popularity).workload
    sizes = np.diff(workload.start)
    assert (workload.subscribers, sizes.min(), sizes.max()) == (1000, 20, 100)
    assert 195 <= workload.topics <= 200
    assert workload.repeated_rows == 0
    assert least <= workload.audience.max() / workload.audience.min() <= most


def test_clustered_weights():
    weight = pubsubopt.generate("overlay", nodes=300, weights="clustered").tables()["links"][
        "weight"
    ]
    assert dict(zip(*np.unique(weight, return_counts=True), strict=True)) == {1: 14850, 10: 30000}


def test_a_seed_gives_one_instance():
    tables = [pubsubopt.generate("overlay", nodes=20, seed=seed).tables() for seed in (1, 1, 2)]
    assert tables[0] == tables[1] != tables[2]


@pytest.mark.parametrize(
    ("knobs", "message"),
    [
        ({"topics": 50}, "must be in that order"),
        ({"popularity": "zipff"}, "Did you mean 'zipf'"),
        ({"weights": "clustered", "nodes": 20000}, "10,000 nodes at most"),
        ({"nodes": 10**12}, "memory"),
    ],
)
def test_wrong_knobs(knobs, message):
    with pytest.raises(pubsubopt.InputError, match=message):
        pubsubopt.generate("overlay", **knobs)
