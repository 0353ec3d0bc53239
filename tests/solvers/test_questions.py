"""Where a default would be a guess, a solve asks."""

import json
import tracemalloc

import pytest

import pubsubopt
from pubsubopt import InputError


def fan_out(rate, subscribers):
    return {
        "topics": {"topic": ["t"], "rate": [rate]},
        "subscriptions": {
            "subscriber": [f"s{number}" for number in range(subscribers)],
            "topic": ["t"] * subscribers,
        },
    }


def folder_of(tmp_path, settings, rate=36_000, subscribers=9):
    folder = tmp_path / "instance"
    pubsubopt.save(pubsubopt.from_tables("mcss", **fan_out(rate, subscribers), capacity=1), folder)
    (folder / "instance.toml").write_text(settings)
    return folder


@pytest.mark.parametrize(
    "problem, given",
    [
        ("mcss", {"max_messages": "100/s"}),
        ("mcss", {"vm": "best", "message_size": 1}),
        ("mcss", {"capacity": 10**6, "vm_price": 1}),
        ("maxdatarcvd", {"machines": 2, "max_messages": "100/s"}),
    ],
)
def test_a_limit_or_price_in_real_time_needs_the_period(problem, given):
    with pytest.raises(InputError, match="--period"):
        pubsubopt.from_tables(problem, **fan_out(36_000, 9), **given)


def test_a_folder_without_a_period_opens_and_its_solve_asks(tmp_path, command):
    folder = folder_of(tmp_path, 'problem = "mcss"\nmax_messages = "100/s"\n')
    assert pubsubopt.load(folder).tables()["subscriptions"].num_rows == 9
    code, _, error = command("solve", folder)
    assert (code, "--period" in error) == (2, True)
    assert pubsubopt.solve(pubsubopt.load(folder, period="1h")).objective == 1


def test_a_released_plan_without_a_period_was_made_for_a_second(tmp_path, command):
    folder = folder_of(tmp_path, 'problem = "mcss"\nmax_messages = "100/s"\n', rate=10)
    pubsubopt.solve(pubsubopt.load(folder, period=1)).save(tmp_path / "plan")
    result = json.loads((tmp_path / "plan/result.json").read_text())
    del result["parameters"]["period"]
    (tmp_path / "plan/result.json").write_text(json.dumps(result))
    assert command("check", folder, tmp_path / "plan")[0] == 0


def test_a_recorded_period_is_not_read_as_another(tmp_path):
    folder = folder_of(tmp_path, 'problem = "mcss"\nperiod = 3600\nmax_messages = "100/s"\n')
    with pytest.raises(InputError, match="rates are for 3600 s"):
        pubsubopt.load(folder, period="1s")
    assert pubsubopt.solve(pubsubopt.load(folder, period="1h")).objective == 1


@pytest.mark.parametrize("vm", ["best", "c7g.large"])
def test_a_bundled_type_does_not_take_millions_of_messages_unasked(vm):
    def instance(**given):
        data = fan_out(3600, 999)
        return pubsubopt.from_tables("mcss", **data, period=1, message_size=10, vm=vm, **given)

    with pytest.raises(InputError, match=r"3,600,000 messages.*--max-messages none"):
        pubsubopt.solve(instance())
    unlimited = pubsubopt.solve(instance(max_messages="none"))
    assert unlimited.metrics["machines"] == 1
    with pytest.raises(InputError, match="--max-messages"):
        pubsubopt.check(instance(), unlimited)
    assert pubsubopt.solve(instance(max_messages="200000/s")).metrics["machines"] == 19


@pytest.mark.parametrize("given, machines", [({}, 1), ({"out_price": 0.09}, 2)])
def test_traffic_with_a_price_is_held_to_what_ec2_lets_out(given, machines):
    """Ten subscribers at 1 Gbit/s each."""
    instance = pubsubopt.from_tables(
        "mcss", **fan_out(125, 10), period=1, message_size="1 MB", vm="c6in.2xlarge", **given
    )
    assert pubsubopt.solve(instance).metrics["machines"] == machines


@pytest.mark.parametrize("method", ["auto", "gs", "mkpbs"])
def test_machines_that_no_pair_could_use_take_no_work(method):
    pubsubopt.solve(pubsubopt.example("maxdatarcvd"), method)
    instance = pubsubopt.from_tables("maxdatarcvd", **fan_out(1, 9), machines=10**6, capacity=2)
    tracemalloc.start()
    result = pubsubopt.solve(instance, method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.status, result.objective) == ("optimal", 9)
    assert peak < 40 * 10**6


@pytest.mark.parametrize(
    ("settings", "flag"),
    [
        ('problem = "mcss"\ncapacity = 100', "capacity"),
        ('problem = "maxdatarcvd"\ncapacity = 100\nmachines = 2', "machines"),
    ],
)
def test_a_fleet_that_would_be_ignored(settings, flag, tmp_path, caplog):
    folder = folder_of(tmp_path, settings, rate=1)
    (folder / "machines.csv").write_text("machine,capacity\nm,3\n")
    with pytest.raises(InputError, match=f"this fleet would be ignored.*give --{flag}"):
        pubsubopt.load(folder)
    assert pubsubopt.load(folder, **{flag: 50}).parameters[flag] == 50
    assert "machines.csv is not used" in caplog.text


@pytest.mark.parametrize("column", ["max_out", "Max connections", "bandwidth", "msg_limit"])
def test_a_limit_in_the_machines_table_that_would_not_be_kept(column):
    fleet = {"machine": ["m"], "capacity": [9], "rack": ["a"], column: [1]}
    with pytest.raises(InputError, match=f"'{column}' looks like a limit"):
        pubsubopt.from_tables("maxdatarcvd", **fan_out(1, 2), machines=fleet)


def test_a_limit_in_a_catalogue_that_would_not_be_kept(tmp_path):
    (catalogue := tmp_path / "types.csv").write_text("vm,vm_price,capacity,max_queues\ns,1,9,2\n")
    with pytest.raises(InputError, match="'max_queues' looks like a limit"):
        pubsubopt.from_tables("mcss", **fan_out(1, 2), period=1, vm="s", catalogue=str(catalogue))
