"""Real units: limits, prices, required topics, losses and the catalogue."""

from fractions import Fraction

import pytest

import pubsubopt
from pubsubopt import InputError
from pubsubopt.cli.operating import print_operations
from pubsubopt.core.units import parse_bandwidth, parse_frequency, parse_size
from support.tiny import tables

SHOP = tables({"a": 6, "b": 5, "c": 4}, {"desk": "ab", "phone": "ac", "kiosk": "abc"})


def everyone(topics, rate, subscribers, problem="mcss", **parameters):
    rates = {f"t{t}": rate for t in range(topics)}
    data = tables(rates, {f"s{v}": rates for v in range(subscribers)})
    return pubsubopt.from_tables(problem, **data, **{"period": 1} | parameters)


def shop(problem="mcss", columns=None, **parameters):
    data = SHOP | {"topics": SHOP["topics"] | (columns or {})}
    return pubsubopt.from_tables(problem, **data, **{"period": 1} | parameters)


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (parse_bandwidth, "781 Mbit/s", 97_625_000),
        (parse_bandwidth, "64 mbps", 8_000_000),
        (parse_bandwidth, "0.781Gbps", 97_625_000),
        (parse_bandwidth, "1 Gb/s", 125_000_000),
        (parse_bandwidth, "1.14 GB/s", 1_140_000_000),
        (parse_bandwidth, "1 MiB/min", Fraction(2**20, 60)),
        (parse_size, "12 kB", 12_000),
        (parse_size, "4KiB", 4096),
        (parse_size, "100", 100),
        (parse_frequency, "200,000/s", 200_000),
        (parse_frequency, "36k msgs/h", 10),
        (parse_frequency, "50", 50),
    ],
)
def test_quantities(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"max_out": 1000}, "bits or bytes"),
        ({"max_out": "100 mb/s"}, "bits or bytes"),
        ({"max_out": "1,5 Gbit/s"}, "max_out is '1,5 Gbit/s'"),
        ({"max_out": "1 Gbit/moon"}, "max_out is .* not a duration"),
        ({"max_out": "1 Gbit/s"}, "topic 'a' has none. Give --message-size"),
        ({"max_messages": "-5/s"}, "must start with a number"),
        ({"max_messages": 50, "period": 0}, "period is 0: must be above 0"),
        ({"capacity": 50, "headroom": 20}, "headroom is 20"),
        ({"capacity": 50, "out_price": 1}, "give --vm-price"),
        ({"capacity": 50, "vm_price": 1, "vm_cost": 2}, "--vm-cost has no effect"),
        (
            {"max_messages": 50, "rates_are": "counts", "period": None},
            "max_messages needs the period",
        ),
        ({"vm": "c6i.larg", "message_size": 1}, "c6i.large"),
        ({"capacity": 50, "catalogue": "x.csv"}, "--catalogue has no effect"),
        ({"problem": "maxdatarcvd", "machines": 1, "max_out": "1 B/s"}, "cannot honour max_out"),
        ({"problem": "b3m", "budget": 9, "columns": {"required": [0, 1, 0]}}, "'b' is required"),
    ],
)
def test_what_is_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        shop(**parameters)


@pytest.mark.parametrize("method", ["gsp-cbp", "auto"])
def test_bytes_bind(method):
    instance = everyone(190, 5, 100, message_size="12 kB", max_out="1 Gbit/s")
    result = pubsubopt.solve(instance, method)
    assert (result.status, result.metrics["machines"]) == ("optimal", 10)
    assert result.metrics["bytes_out_per_second"] == 1.14e9
    assert (result.metrics["binding_limit"], result.metrics["pairs_dropped"]) == ("max_out", 0)


def test_messages_bind():
    wire = {"message_size": "100 B", "max_out": "1 Gbit/s"}
    both = pubsubopt.solve(everyone(1, 100, 27_000, **wire, max_messages="233000/s"))
    assert (both.status, both.metrics["machines"]) == ("optimal", 12)
    assert both.metrics["binding_limit"] == "max_messages"
    assert pubsubopt.solve(everyone(1, 100, 27_000, **wire)).metrics["machines"] == 3


def test_period_headroom_and_the_monthly_cost(capsys):
    """Each pair is 1 MB/s, and a machine may send 8 of them."""
    prices = {"vm_price": "$0.10", "in_price": 0.01, "out_price": 0.09}
    limits = {"max_out": "10 MB/s", "headroom": "20%", "message_size": "1 MB"}
    result = pubsubopt.solve(everyone(1, 3600, 17, period="1h", **limits, **prices))
    gigabytes = 730 * 3600 / 1000
    items = {"machines": 3 * 73, "inbound": 3 * gigabytes * 0.01, "outbound": 17 * gigabytes * 0.09}
    assert result.metrics["monthly_cost"] == pytest.approx(items | {"total": result.objective})
    assert result.notes == []
    print_operations(result.metrics)
    assert "max_out allows 64 Mbit/s. The load fills 2.12 machines" in capsys.readouterr().out


def test_an_overload_and_the_limit_that_would_do_are_in_the_users_units():
    wire = {"message_size": "1 MB", "headroom": "50%"}
    result = pubsubopt.solve(shop(max_out="80 Mbit/s", **wire))
    assert result.metrics["infeasibility"]["would_do"] == {"max_out": "96 Mbit/s"}
    plan = pubsubopt.solve(shop(max_out="96 Mbit/s", **wire))
    (violation, *_) = pubsubopt.check(shop(max_out="80 Mbit/s", **wire), plan).violations
    assert "carries 48 Mbit/s, over its max_out of 40 Mbit/s after headroom" in violation


def test_a_required_topic_reaches_everyone_and_losses_are_listed(tmp_path):
    costs = {"tau": 4, "capacity": 40, "traffic_cost": 1}
    instance = shop(columns={"required": ["yes", "", "no"], "size": [1, None, 3]}, **costs)
    pubsubopt.save(instance, tmp_path / "shop")
    result = pubsubopt.solve(pubsubopt.load(tmp_path / "shop"))
    assert set(result.tables()["assignments"]["topic"].to_pylist()) == {"a"}
    assert result.tables()["dropped"].num_rows == result.metrics["pairs_dropped"] == 4
    worst = {"subscriber": "kiosk", "rate": 9, "of": 15, "topics": 2, "largest_topic": "b"}
    assert result.metrics["largest_losses"][0] == worst
    violations = pubsubopt.check(instance, pubsubopt.solve(shop(**costs))).violations
    assert "subscriber 'phone' does not get the required topic 'a'" in violations
    assert pubsubopt.load(tmp_path / "shop").tables()["topics"]["size"].to_pylist() == [1, None, 3]


def test_a_required_topic_without_messages_is_not_left_out_in_silence():
    instance = shop(columns={"rate": [6, 0, 0], "required": [1, 1, 0]}, capacity=40)
    (note,) = pubsubopt.solve(instance, "gsp-cbp").notes
    assert "need no machine: 1, such as 'b'" in note


def test_maxdatarcvd_takes_the_limits_on_in_plus_out(tmp_path):
    limits = {"max_messages": "100/s", "max_bandwidth": "1 kB/s", "message_size": 20}
    instance = everyone(1, 10, 9, "maxdatarcvd", machines=2, headroom=0.2, **limits)
    pubsubopt.save(instance, tmp_path / "fleet")
    result = pubsubopt.solve(pubsubopt.load(tmp_path / "fleet"))
    assert (result.objective, result.metrics["binding_limit"]) == (60, "max_bandwidth")
    assert result.metrics["subscribers_losing"] == 3


def test_a_machine_type_is_its_limits_and_price():
    result = pubsubopt.solve(everyone(190, 5, 100, message_size="12 kB", vm="c6in.large"))
    assert (result.metrics["vm"], result.metrics["machines"]) == ("c6in.large", 3)
    assert result.objective == pytest.approx(3 * 730 * 0.1134)
    assert result.parameters["max_out"] == "3.125 Gbit/s"
    assert shop(vm="c3.large", message_size=1, vm_price=2).prices.machine == 2 * 730


def test_the_best_type_of_ones_own_catalogue(tmp_path):
    rows = ["vm,vm_price,max_messages", "tiny,0.01,5/s", "small,1,27/s", "large,1.5,100/s"]
    (tmp_path / "vms.csv").write_text("\n".join(rows))
    instance = shop(vm="best", catalogue=tmp_path / "vms.csv")
    result = pubsubopt.solve(instance)
    ranking = [(row["vm"], row["objective"]) for row in result.metrics["vms"]]
    assert ranking == [("large", 1095), ("small", 1460), ("tiny", None)]
    assert (result.status, result.objective, result.bound) == ("optimal", 1095, 1095)
    assert result.history[-1][1:] == [1095, 1095] and result.history[0][2] is None
    assert pubsubopt.check(instance, result).metrics["vm"] == "large"
    (tmp_path / "vms.csv").write_text("\n".join([*rows, "huge,3,lots"]))
    with pytest.raises(InputError, match=r"vms.csv, line 5: max_messages is 'lots'"):
        shop(vm="best", catalogue=tmp_path / "vms.csv")
