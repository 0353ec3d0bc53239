"""What a Prometheus result must be to count as rates, and sizes from a second one."""

import json

import pytest

from pubsubopt.core.errors import InputError
from support.importing import case, reported, table


@pytest.fixture
def run(tmp_path):
    def ingest(rates, *switches, **flags):
        flags |= case("prometheus-counter", subscriptions="subs.csv")
        return reported(*switches, broker="mqtt", rates=rates, out=tmp_path / "out", **flags)

    return ingest


def ranged(*series, name=None):
    """A series is its first time and its values, a minute apart."""
    result = [
        {
            "metric": {"topic": f"t{at}"} | ({"__name__": name} if name else {}),
            "values": [[start + 60 * step, str(value)] for step, value in enumerate(values)],
        }
        for at, (start, *values) in enumerate(series)
    ]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


def test_a_rate_is_per_second_and_a_stored_metric_is_asked_about(run):
    report = run(**case("prometheus-counter", rates="ok.json"))
    assert (report["deliveries"], report["period"]) == (pytest.approx(300, rel=0.001), 1)
    with pytest.raises(InputError, match=r"emqx_in .* counter.*rate\(emqx_in.* --values-are-rates"):
        run(**case("prometheus-counter", rates="named.json"))


@pytest.mark.parametrize(
    "values",
    [(5.5, 6.5, 9), (7, 7, 7, 7, 8), (*range(100, 120), 0, 1)],
    ids=["fast", "slow", "reset"],
)
def test_series_that_only_rise_are_counters(run, save, values):
    path = save("r.json", ranged((0, *values), (0, 0, 0)))
    with pytest.raises(InputError, match="only rise"):
        run(path)
    assert run(path, "--values-are-rates", statistic="peak")["deliveries"] == max(values)


def test_a_range_selector_is_refused_and_a_recorded_rate_is_not(run, save):
    with pytest.raises(InputError, match="not on one grid"):
        run(save("r.json", ranged((0.25, 4, 2), (7.5, 3, 3), name="topic:in:rate5m")))
    path = save("r.json", ranged((0.25, 4, 2), (0.25, 3, 3), name="topic:in:rate5m"))
    assert run(path)["deliveries"] == 6


def test_sizes_come_from_the_mean_rates_of_bytes(run, save, tmp_path):
    volume = save("b.json", ranged((0, 200, 400, 300)))
    run(save("r.json", ranged((0, 5, 2, 2), (0, 1, 1, 1))), byte_rates=volume, statistic="peak")
    assert table(tmp_path / "out", "topics") == [("t0", 5, 100), ("t1", 1, None)]
