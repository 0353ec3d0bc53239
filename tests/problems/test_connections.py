"""The cluster's checker against the formula in plain Python, and against broken plans."""

import random

import numpy as np
import pytest

import pubsubopt
from pubsubopt.instances.memory import as_tables
from pubsubopt.problems.cluster.failures import Failures
from pubsubopt.problems.cluster.traffic import traffic
from support.clusters import COUNTS, Formula, random_cluster
from support.tiny import RATE_KINDS

PLACES = {"feed": "a", "board": "a", "shop": "b", "audit": "b", "worker-1": "b", "worker-2": "a"}


def plan(places=PLACES, backups=None, **fleet):
    columns = {"client": list(places), "machine": list(places.values())}
    columns |= {"backup": [backups.get(client) for client in places]} if backups else {}
    return {"connections": columns} | ({"fleet": fleet} if fleet else {})


def tiny(**changes):
    instance = pubsubopt.example("cluster-tiny")
    return pubsubopt.from_tables("cluster", **instance.tables() | instance.settings() | changes)


def reported(instance, own):
    return pubsubopt.gap(instance, ["auto"], plans={"own": own}, timeout=0).results[1]


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_loads_and_routes_are_those_of_the_formula(kind):
    for seed in range(25):
        instance = random_cluster(
            seed, kind, 4, 8, 14, survive=None, machines=4, zones=None, cross_zone_price=None
        )
        formula, rng = Formula(instance), random.Random(seed)
        where = {row["client"]: rng.choice("wxyz") for row in formula.clients}
        own, _ = instance.read_plan(as_tables(plan(where), instance.plan_schema))
        (load, routes, _), tables = formula.flows(where), instance.plan_tables(own)
        for row in tables["loads"].to_pylist():
            amount = sum(load[row["machine"]][part] for part in COUNTS[row["limit"]])
            assert row["load"] == pytest.approx(
                amount * (8 if row["unit"] == "bit/s" else 1), rel=1e-9
            )
        found = {(row["from"], row["to"]): row for row in tables["routes"].to_pylist()}
        for unit in ("messages", "bytes"):
            expected = {ends: route[unit] for ends, route in routes.items() if route["messages"]}
            assert {ends: row[unit] for ends, row in found.items()} == pytest.approx(
                expected, rel=1e-9
            )


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_each_failure_carries_what_the_clients_on_their_backups_would(kind):
    """Two machines fail together, one alone and two never. Some clients have no backup."""
    failure = np.array([0, 1, 0, -1, -1])
    for seed in range(12):
        instance, rng = random_cluster(seed, kind, 6, 14, 40), np.random.default_rng(seed)
        own, size = instance.messaging, instance.size
        machine, backup = rng.integers(-1, 5, (2, own.clients))
        unit = np.append(failure, -1)
        backup[unit[machine] == unit[backup]] = -1

        def carried(places, own=own, size=size):
            flows = traffic(own, size, places, 5)
            return np.column_stack([way for flow in flows for way in (flow.received, flow.sent)])

        failures, before = Failures(machine, backup, failure), carried(machine)
        for down, found in enumerate(failures.carried(own, size)):
            places = np.where(unit[machine] == down, backup, machine)
            then = carried(places)
            assert (abs(found - then) <= 1e-14 * np.maximum(before, then)).all()
            assert [*failures.clients[down]] == [*np.bincount(places + 1, minlength=6)[1:]]


def test_a_worked_plan_with_its_failure():
    """Half of the orders go to worker-2 on a. With b down, a has all 30 in and 40 out."""
    backups = {client: "ba"[machine == "b"] for client, machine in PLACES.items()}
    result = reported(tiny(survive="machine"), plan(backups=backups))
    loads = [
        (row["load"], row["worst_load"], row["worst_failure"])
        for row in result.tables()["loads"].to_pylist()
    ]
    assert loads == [(50, 70, "b"), (30, 70, "a")]
    assert result.objective == 0.7 and result.metrics["forwarded"] == 5
    assert result.metrics["growth"] == pytest.approx(100 / 70)


def test_the_bill_has_the_bytes_between_zones_with_their_framing():
    clients = {"client": ["board", "audit"], "zone": ["west", "west"]}
    prices = {"vm_price": 0.1, "cross_zone_price": 0.02, "out_price": 0.05, "minimise": "cost"}
    instance = tiny(
        clients=clients, zones="east,west", period="1s", message_size=900, framing=100, **prices
    )
    verdict = pubsubopt.check(instance, plan(machine=["a", "b"], zone=["east", "west"]))
    gigabytes = 1000 * 730 * 3600 / 1e9
    bill = {"machines": 146, "inbound": 0, "outbound": 40 * gigabytes * 0.05}
    bill["cross_zone"] = (5 + 20) * gigabytes * 0.02
    assert verdict.metrics["monthly_cost"] == pytest.approx(bill | {"total": sum(bill.values())})
    assert verdict.objective == pytest.approx(sum(bill.values()))


FLEET = {"machine": ["a", "b"], "zone": ["east", "east"], "capacity": [45, None]}
OTHER = dict.fromkeys(PLACES, "c")


@pytest.mark.parametrize(
    ("changes", "broken", "message"),
    [
        ({}, plan({**PLACES, "stranger": "a"}), "row 7: client 'stranger' is not in the instance"),
        ({}, plan(dict([*PLACES.items()][1:])), "client 'feed' has no machine"),
        (
            {},
            {"connections": {k: v * 2 for k, v in plan()["connections"].items()}},
            "is listed again",
        ),
        ({}, plan(PLACES | {"audit": "c"}), "number 3, and the fleet has 2"),
        ({"capacity": 49.99}, plan(), "'a' carries 50, over its capacity of 49.99"),
        ({"capacity": 55, "headroom": "10%"}, plan(), "capacity of 49.5 after headroom"),
        ({"max_connections": 2}, plan(), "carries 3 connections, over its max_connections of 2"),
        ({"machines": FLEET}, plan(), "'a' carries 50, over its capacity of 45"),
        ({"machines": FLEET}, plan(OTHER), "machine 'c' is not in the machines table"),
        ({"machines": 3, "min_machines": 3}, plan(), "under the min_machines of 3"),
        (
            {"clients": {"client": ["feed"], "machine": ["b"]}},
            plan(),
            "pinned to another machine, 'b'",
        ),
        ({"survive": "machine"}, plan(), "no client has a backup"),
        ({"survive": "machine"}, plan(backups={"feed": "b"}), "client 'board' has no backup"),
        ({"survive": "machine"}, plan(backups=PLACES), "has its backup in its own machine"),
        (
            {"survive": "machine", "machines": 3, "capacity": 50},
            plan(PLACES, {**OTHER, "shop": "a"}),
            "with machine 'b' down",
        ),
        (
            {"survive": "zone", "zones": 2, "machines": 3},
            plan(PLACES, OTHER),
            "backup in its own zone",
        ),
        ({"zones": 2}, plan(machine=["a", "b"], zone=["z1", "z1"]), "not spread evenly"),
    ],
)
def test_a_broken_plan(changes, broken, message):
    assert any(message in it for it in pubsubopt.check(tiny(**changes), broken).violations)


def test_moves_are_counted_beside_a_drain():
    instance, moved = tiny(machines=3), plan(PLACES | {"worker-2": "b", "audit": "a"})
    assert pubsubopt.check(instance, moved, start=plan(), max_moves=2).metrics["moves"] == 2
    assert (
        "over the max_moves of 1"
        in pubsubopt.check(instance, moved, start=plan(), max_moves=1).violations[0]
    )
    assert "is drained" in pubsubopt.check(instance, moved, start=plan(), drain="b").violations[0]
    assert pubsubopt.check(
        instance, plan(dict.fromkeys(PLACES, "a")), start=plan(), drain="b", max_moves=0
    ).valid


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"publications": {"publisher": ["p"], "topic": ["orders"], "rate": [11]}},
            "row 1: the publishers of 'orders' send 11",
        ),
        (
            {"publications": {"publisher": ["p"], "topic": ["x"]}},
            "row 1: topic 'x' is not in topics",
        ),
        (
            {"subscriptions": {"subscriber": ["s"], "topic": ["orders"], "copies": [1.5]}},
            "row 1: copies is 1.5",
        ),
        (
            {
                "subscriptions": {
                    "subscriber": ["s", "s"],
                    "topic": ["orders"] * 2,
                    "copies": [1, 2],
                }
            },
            "row 2: repeats",
        ),
        (
            {"machines": FLEET, "clients": {"client": ["feed"], "machine": ["c"]}},
            "machine 'c' is not in machines",
        ),
        ({"machines": FLEET | {"zone": ["east", None]}}, "row 2: zone is empty"),
        ({"machines": FLEET | {"max_out": ["fast", None]}}, "row 1: max_out is 'fast'"),
        (
            {"machines": FLEET | {"max_out": ["1 Gbit/s", None]}, "period": 1},
            "needs the size of a message",
        ),
        ({"machines": FLEET | {"max_messages": ["9/s", None]}}, "needs the period"),
        ({"machines": None, "capacity": None}, "needs --machines"),
        ({"survive": "zone"}, "needs the zones of the machines"),
        ({"vm": "mixed"}, "needs --minimise cost"),
        ({"zones": "a,A"}, "differ only in case"),
        ({"machines": FLEET | {"vm": ["a", "b"]}}, "cannot have a column vm"),
        ({"clients": {"client": ["feed"], "backup": ["b"]}}, "cannot have a column backup"),
        (
            {"subscriptions": {"subscriber": ["s"], "topic": ["orders"], "group": ["-"]}},
            "leave the cell empty",
        ),
        ({"zones": "a,a"}, "different names"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(pubsubopt.InputError, match=message):
        tiny(**changes)
