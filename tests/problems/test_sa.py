"""Subscriber assignment: bad input, broken plans, and instances without a plan."""

import random
from copy import deepcopy

import numpy as np
import pytest

import pubsubopt
from pubsubopt.problems.sa.checker import union_volume
from support import content
from support.content import random_sa, sa_tables

BROKERS = {"root": (None, (0, 0)), "hub": ("root", (0, 1)), "a": ("hub", (1, 1))}
BROKERS |= {"b": ("hub", (-1, 1))}
INTERESTS = {
    "near a": ((2, 1), ((0, 2), (0, 2))),
    "between": ((0, 2), ((1, 3), (1, 3))),
    "near b": ((-2, 1), ((5, 6), (5, 6))),
}
PLAN = {
    "attachments": {"subscriber": list(INTERESTS), "broker": ["a", "a", "b"]},
    "filters": {
        "broker": ["a", "a", "b", "hub", "hub"],
        "lo0": [0, 1, 5, 0, 5],
        "hi0": [2, 3, 6, 3, 6],
        "lo1": [0, 1, 5, 0, 5],
        "hi1": [2, 3, 6, 3, 6],
    },
}


def instance_with(changes=(), **parameters):
    data = sa_tables(BROKERS, INTERESTS)
    for (table, column), values in dict(changes).items():
        data[table][column] = values
        data[table] = {name: cells for name, cells in data[table].items() if cells is not None}
    return pubsubopt.from_tables("sa", **data, **{"alpha": 2, **parameters})


def test_a_sound_plan_and_its_measures():
    verdict = pubsubopt.check(instance_with(), PLAN)
    assert (verdict.violations, verdict.concessions) == ([], [])
    assert verdict.objective == (4 + 4 - 1) + 1 + (9 + 1)
    assert verdict.metrics["load_balance_factor"] == 2 / 1.5
    assert (verdict.metrics["load_deviation"], verdict.metrics["rms_delay"]) == (0.5, 0)


@pytest.mark.parametrize(
    ("table", "column", "row", "value", "message"),
    [
        ("attachments", "broker", 0, "hub", "'near a' joins 'hub', which is no leaf"),
        ("attachments", "broker", 0, "c", "row 1: unknown broker 'c'"),
        (
            "attachments",
            "broker",
            0,
            "b",
            "'near a' has a latency of 5 by 'b', over its limit of 3.9",
        ),
        ("attachments", "broker", 2, "a", "'a' has 3 subscribers, over the 2"),
        ("attachments", "subscriber", 0, "nobody", "'near a' has no broker"),
        ("attachments", "subscriber", 1, "near a", "row 2: 'near a' is attached a second time"),
        ("filters", "hi1", 1, 2.999999999999, "'between' wants events in no one rectangle of 'a'"),
        ("filters", "hi0", 2, 7, "broker 'b' is in no one rectangle of its parent 'hub'"),
        ("filters", "broker", 2, "a", "'a' has 3 rectangles, over its alpha of 2"),
        ("filters", "broker", 4, "root", "the publisher has a filter"),
    ],
)
def test_each_way_to_break_a_plan(table, column, row, value, message):
    plan = deepcopy(PLAN)
    plan[table][column][row] = value
    assert any(message in fault for fault in pubsubopt.check(instance_with(), plan).violations)


def test_an_interest_must_lie_in_one_rectangle_and_not_only_in_their_union():
    plan = deepcopy(PLAN)
    plan["filters"] |= {"lo0": [0, 2, 5, 0, 5], "lo1": [0, 0, 5, 0, 5], "hi1": [3, 3, 6, 3, 6]}
    assert "'between' wants events" in pubsubopt.check(instance_with(), plan).violations[0]


def test_the_union_volume_is_exact():
    rng = random.Random(0)
    for _ in range(200):
        dimensions = rng.randint(1, 4)
        boxes = [
            tuple(tuple(sorted(rng.choices(range(6), k=2))) for _ in range(dimensions))
            for _ in range(rng.randint(0, 6))
        ]
        faces = [[-lo for lo, _ in box] + [hi for _, hi in box] for box in boxes]
        faces = np.reshape(faces, (-1, 2 * dimensions))
        assert union_volume(faces) == content.union_volume(tuple(boxes))


@pytest.mark.parametrize(
    ("table", "column", "values", "message"),
    [
        (
            "brokers",
            "parent",
            [None, "b", "hub", "a"],
            "row 2: .* cycle: 'hub' -> 'b' -> 'a' -> 'hub'",
        ),
        ("brokers", "parent", [None, "root", "hub", "hug"], "row 4: parent 'hug' is not a broker"),
        (
            "brokers",
            "parent",
            [None, "", "hub", "hub"],
            "row 2: parent is empty, but the publisher",
        ),
        ("brokers", "parent", ["a", "root", "hub", "hub"], "needs one row with an empty parent"),
        ("brokers", "broker", ["root", "hub", "a", "a"], "row 4: broker 'a' is already listed"),
        ("brokers", "share", [None, 1, 1, 1], "row 2: only a leaf"),
        ("brokers", "share", [None, None, 1, None], "row 4: share is empty"),
        ("brokers", "share", [None, None, 0, 0], "are all 0"),
        ("brokers", "share", [None, None, 1, -1], "row 4: share -1 is negative"),
        ("brokers", "alpha", [None, 0, 1, 1], "row 2: alpha must be a whole number"),
        ("brokers", "x1", None, "have 2 dimensions, and those of brokers have 1"),
        ("interests", "lo1", [0, 4, 5], "row 2: lo1 4 is above hi1 3"),
        ("interests", "hi1", None, "has 2 lo columns and 1 hi"),
        ("interests", "hi1", [2, float("inf"), 6], "row 2: hi1 inf is not finite"),
        ("interests", "x0", [0, 1e200, 0], "row 2: x0 1e.200 is too large"),
    ],
)
def test_bad_input_is_named(table, column, values, message):
    with pytest.raises(pubsubopt.InputError, match=message):
        instance_with({(table, column): values})


def test_the_two_factors():
    assert instance_with(lbf=3).parameters["max_lbf"] == 3
    assert instance_with(max_lbf=1.4).parameters["lbf"] == 1.4
    assert instance_with(lbf=1).load_cap == 2 / 1.5
    with pytest.raises(pubsubopt.InputError, match="lbf 2 is above max_lbf 1"):
        instance_with(lbf=2, max_lbf=1)


def test_a_bottleneck_is_named_with_the_least_factor_that_would_do():
    crowded = {("interests", "x0"): [2, 2, 2], ("interests", "x1"): [1, 1, 1]}
    result = pubsubopt.solve(instance_with(crowded))
    facts = result.metrics["infeasibility"]
    assert (result.status, facts["brokers"], facts["subscribers"]) == (
        "infeasible",
        ["a"],
        [*INTERESTS],
    )
    assert "--max-lbf 2" in result.notes[0]
    assert (
        pubsubopt.solve(instance_with(crowded, **facts["would_do"]), "balance").status == "feasible"
    )


def test_the_factor_that_would_do_is_the_least():
    refused = 0
    for seed in range(60):
        tables = random_sa(seed, subscribers=9).tables()

        def status(factor, tables=tables):
            instance = pubsubopt.from_tables("sa", **tables, lbf=1, max_lbf=factor)
            return pubsubopt.solve(instance, "balance")

        least = status(1).metrics.get("infeasibility", {}).get("would_do", {}).get("max_lbf")
        if least:
            refused += 1
            assert status(least).metrics["load_balance_factor"] == least
            assert status(least * (1 - 1e-6)).status == "infeasible"
    assert refused > 20


def test_a_latency_that_no_path_meets():
    result = pubsubopt.solve(instance_with({("interests", "max_latency"): [None, None, 2.5]}))
    assert result.metrics["infeasibility"]["would_do"] == {"max_latency": 3}
    assert "'near b' allows a latency of 2.5" in result.notes[0]


def test_a_leaf_without_a_share_is_no_way_to_meet_a_latency():
    result = pubsubopt.solve(instance_with({("brokers", "share"): [None, None, 1, 0]}))
    assert result.metrics["infeasibility"]["would_do"] == {"max_latency": 5}
    assert "of 3.9, and its shortest path by a leaf with a share is 5" in result.notes[0]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_instances_and_plans_come_back_from_their_folders(format, tmp_path):
    for seed in range(12):
        instance = random_sa(seed, "irrational")
        pubsubopt.save(instance, tmp_path / "instance", format)
        loaded = pubsubopt.load(tmp_path / "instance")
        assert (loaded.tables(), loaded.parameters) == (instance.tables(), instance.parameters)
        if (result := pubsubopt.solve(instance, "balance")).status != "infeasible":
            result.save(tmp_path / "plan", format)
            verdict = pubsubopt.check(loaded, tmp_path / "plan")
            assert (verdict.violations, verdict.objective) == ([], result.objective)
