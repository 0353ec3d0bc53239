import numpy as np
import pytest

from pubsubopt.core import clusters


@pytest.mark.parametrize("seeds", [None, np.arange(3)])
@pytest.mark.parametrize("work", [10**9, 1000])
def test_three_clouds_far_from_the_origin_from_all_points_or_a_sample(work, seeds, monkeypatch):
    monkeypatch.setattr(clusters, "_MOST_WORK", work)
    rng, cloud = np.random.default_rng(0), np.arange(300) % 3
    points = 1e9 + np.eye(3, 5)[cloud] + rng.normal(0, 0.01, (300, 5))
    labels = clusters.cluster(points, 3, rng, seeds)
    assert sorted(labels[:3]) == [0, 1, 2]
    assert np.array_equal(labels, labels[cloud])
