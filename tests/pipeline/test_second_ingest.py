"""A second ``ingest`` keeps what the user wrote into ``instance.toml``, and what that meant."""

import tomllib

import pytest

from pubsubopt.core.errors import InputError
from support.importing import case, reported, table

MINE = 'capacity = 20  # measured in May\ntau = "all"\n'
PROMETHEUS = case("prometheus-counter", rates="ok.json")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(save, out):
    def ingest(**flags):
        follows = save("follows.csv", "client,topic\nann,a\n")
        reported(**{"broker": "mqtt", "subscriptions": follows, "out": out} | flags)
        return tomllib.loads((out / "instance.toml").read_text())

    return ingest


def add(out, text):
    path = out / "instance.toml"
    path.write_text(path.read_text() + text)


@pytest.mark.parametrize("broker", ["mqtt", None])
def test_keys_and_comments_are_kept(spark, run, save, out, broker):
    rates = save("r.csv", "topic,rate\na,5\n")
    first = run(rates=rates, problem="mcss", broker=broker)
    add(out, MINE + 'period = "1h"\n')
    assert run(rates=rates, broker=broker) == first | {"capacity": 20, "tau": "all", "period": "1h"}
    assert MINE in (out / "instance.toml").read_text()
    changed = run(rates=rates, broker=broker, problem="b3m", period="1m")
    assert (changed["problem"], changed["period"], changed["capacity"]) == ("b3m", 60, 20)


def test_a_longer_log_is_rescaled_where_a_capacity_is_for_the_period(spark, run, save, out):
    def log(days):
        return save("e.csv", "topic,time\n" + "".join(f"a,2024-05-0{d + 1}\n" for d in range(days)))

    run(events=log(1))
    assert run(events=log(2))["period"] == 2 * 86400
    add(out, MINE)
    assert run(events=log(4))["period"] == 2 * 86400
    assert table(out, "topics") == [("a", 2)]


def test_a_period_is_not_passed_on_to_rates_that_may_have_another(run, save, out):
    rates = save("r.csv", "topic,rate\na,5\n")
    assert run(**PROMETHEUS)["period"] == 1
    assert "period" not in run(rates=rates)
    run(rates=rates, period="1h")
    with pytest.raises(InputError, match=r"has a period of 3600 s.* Pass --period"):
        run(**PROMETHEUS)


def test_a_table_that_the_user_added_is_not_lost(run, out):
    run(**PROMETHEUS)
    (out / "links.csv").write_text("a,b,weight\n")
    with pytest.raises(InputError, match=r"links\.csv"):
        run(**PROMETHEUS)
    assert (out / "links.csv").exists()


def test_the_user_s_subscribers_are_kept_with_their_period(spark, run, save, out):
    run(events=save("e.csv", "topic,time\na,2024-05-01\n"))
    (out / "subscribers.csv").write_text(own := "subscriber,tau\nann,1\n")
    for _ in range(2):
        longer = save("e.csv", "topic,time\na,2024-05-01\na,2024-05-02\n")
        assert run(events=longer)["period"] == 86400
        assert (out / "subscribers.csv").read_text() == own


def test_an_instance_of_sa_keeps_its_keys(save, out):
    brokers = save("b.csv", "broker,parent,x0\np,,0\nb,p,1\n")
    files = {"brokers": brokers, "interests": save("i.csv", "subscriber,x0,lo0,hi0\ns,1,0,1\n")}
    reported(out=out, **files)
    add(out, "alpha = 2\n")
    reported(out=out, **files)
    assert (out / "instance.toml").read_text() == 'format_version = 1\nproblem = "sa"\nalpha = 2\n'
