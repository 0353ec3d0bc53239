"""The workloads have the shapes that the papers give."""

import numpy as np
import pytest

import pubsubopt


@pytest.mark.parametrize(
    ("rates", "span"), [("homogeneous", (10, 10)), ("low", (8, 19)), ("high", (1, 19))]
)
def test_lambert(rates, span):
    instance = pubsubopt.generate(
        "lambert", publishers=1000, rates=rates, machines=15, capacity=200
    )
    workload = instance.workload
    assert (workload.rate.min(), workload.rate.max()) == span
    assert np.diff(workload.start).tolist() == [5] * 100
    assert instance.capacity.tolist() == [200] * 15


def test_spotify():
    instance = pubsubopt.generate("spotify", scale=0.02)
    workload, parameters = instance.workload, instance.parameters
    assert (workload.topics, workload.subscribers) == (22_000, 98_000)
    assert workload.pairs == pytest.approx(240_000, rel=0.01)
    assert np.diff(workload.start).min() == 1
    assert np.log(workload.rate).std() == pytest.approx(2, abs=0.05)
    assert workload.rate.mean() == pytest.approx(2763, rel=0.15)
    assert parameters["capacity"] == pytest.approx(
        max(workload.full_cost / 1000, 2 * workload.rate.max()), abs=1
    )
    assert parameters["traffic_cost"] == 4 / parameters["capacity"]


def test_an_unequal_fleet_survives_saving(tmp_path):
    pubsubopt.save(
        pubsubopt.generate("spotify", "maxdatarcvd", scale=0.01, machines=200, unequal=True),
        tmp_path / "i",
    )
    instance = pubsubopt.load(tmp_path / "i")
    assert instance.capacity.sum() == pytest.approx(instance.workload.full_cost / 2, rel=1e-4)
    assert 2.5 < instance.capacity.max() / instance.capacity.min() <= 3.001


@pytest.mark.parametrize(
    ("family", "knobs"),
    [("lambert", {}), ("spotify", {"scale": 0.001}), ("twitter", {"scale": 0.0001})],
)
def test_the_seed_decides(family, knobs):
    first, again, other = (pubsubopt.generate(family, seed=s, **knobs).tables() for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("family", "given", "message"),
    [
        ("lambret", {}, "Did you mean 'lambert'"),
        ("lambert", {"scale": 2}, "unknown setting of lambert 'scale'"),
        ("lambert", {"publishers": 3}, "cannot follow 5 of 3"),
        ("lambert", {"tau": 3}, "--tau has no effect"),
        ("lambert", {"subscribers": 10**13}, "too many for memory"),
        ("lambert", {"publishers": 10**20}, "too many for memory"),
        ("spotify", {"unequal": "no"}, "True or False"),
        ("spotify", {"scale": 0}, "above 0"),
        ("spotify", {"scale": 1e6}, "too many for memory"),
        ("twitter", {"scale": 1e6}, "too many for memory. Use --engine spark"),
    ],
)
def test_wrong_settings(family, given, message):
    with pytest.raises(pubsubopt.InputError, match=message):
        pubsubopt.generate(family, **given)


def test_a_whole_number_may_be_written_as_a_float():
    assert pubsubopt.generate("lambert", subscribers=2e1).workload.subscribers == 20


def test_spotify_stays_the_workload_of_the_published_figures():
    workload = pubsubopt.generate("spotify", scale=0.01).workload
    mix = np.dot(workload.subscriber_of_pairs().astype(np.int64), workload.topic)
    assert (workload.pairs, workload.full_cost, mix) == (119_719, 343_681_014, 16_189_083_012_997)


def test_twitter():
    """A hundredth of Appendix D: 4M topics with under 10 tweets, and 46,000 with over 1,000."""
    workload = pubsubopt.generate("twitter", scale=0.01).workload
    follows = np.diff(workload.start)
    assert (workload.topics, workload.subscribers, workload.repeated_rows) == (80_000, 300_000, 0)
    assert workload.pairs == pytest.approx(6_835_000, rel=0.02)
    assert np.sum(workload.rate < 10) == pytest.approx(40_000, rel=0.02)
    assert np.sum(workload.rate > 1000) == pytest.approx(460, rel=0.15)
    assert np.sum(workload.audience > 10_000) == pytest.approx(40, rel=0.3)
    assert follows.min() == 1
    assert np.sum(follows == 20) > 2 * np.sum(follows == 19)
    assert np.sum(follows == 2000) > 10 * np.sum(follows == 1999)
