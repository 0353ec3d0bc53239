"""Instances and plans of B3M and F-B3M, sound and broken."""

import pytest

import pubsubopt
from support.tiny import tables


def build(problem="b3m", rates=(1, 6, 5, 0), cost=None, **parameters):
    follows = {"s1": ["a", "b"], "s2": ["b"], "s3": ["a", "c"], "idle": ["d"]}
    data = tables(dict(zip("abcd", rates, strict=True)), follows)
    data["topics"] |= {} if cost is None else {"cost": cost}
    return pubsubopt.from_tables(problem, **data, **{"tau": 6, "budget": 12} | parameters)


def check(instance, topics):
    return pubsubopt.check(instance, {"selected": {"topic": list(topics)}})


@pytest.mark.parametrize(
    ("topics", "satisfied", "fractions"),
    [("", 1, 1), ("a", 1, 4 / 3), ("b", 3, 3), ("ac", 2, 13 / 6)],
)
def test_the_objectives(topics, satisfied, fractions):
    assert check(build(), topics).objective == satisfied
    verdict = check(build("fb3m"), topics)
    assert verdict.valid and verdict.objective == pytest.approx(fractions)
    assert verdict.metrics["share_satisfied"] == satisfied / 4


@pytest.mark.parametrize(
    ("topics", "violation"),
    [
        ("ab", "the selected topics cost 14, over the budget of 12"),
        ("ax", "selected, row 2: unknown topic 'x'"),
        ("aca", "selected, row 3: topic 'a' is selected a second time"),
    ],
)
def test_a_broken_plan(topics, violation):
    assert check(build(), topics).violations == [violation]


def test_whole_amounts_are_exact_and_fractions_have_an_allowance():
    assert not check(build(cost=[10**12, 1, 0, 0], budget=10**12), "ab").valid
    assert check(build(cost=[0.1, 0.2, 0, 0], budget=0.3), "ab").valid
    assert not check(build(cost=[0.1, 0.2000001, 0, 0], budget=0.3), "ab").valid
    assert check(build(rates=(1, 10**12, 0, 0), tau="all"), "b").objective == 2
    assert check(build(rates=(0.1, 0.7, 0, 0), tau=0.8), "ab").objective == 4


@pytest.mark.parametrize(
    ("budget", "cost", "amount"),
    [("50%", None, 9), (" 29 % ", [100, 0, 0, 0], 29), ("12.5%", [1.5, 0.5, 0, 0], 0.25)],
)
def test_a_percentage_is_of_the_full_cost(budget, cost, amount):
    assert check(build(cost=cost, budget=budget), "").metrics["budget"] == amount


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"budget": None}, "b3m needs budget: give --budget"),
        ({"budget": "ten%"}, "or a percentage"),
        ({"budget": "-1%"}, "or a percentage"),
        ({"cost": [1, -1, 1, 1]}, "topics, row 2: cost -1 is negative"),
        ({"cost": [1, 1, None, 1]}, "topics, row 3: cost is empty"),
        ({"cost": [1, 1e16, 1, 1]}, "topics, row 2: .* cannot be summed exactly"),
        ({"cost": [1, 1e-200, 1, 1]}, "topics, row 2: cost 1e-200 is too small"),
        ({"capacity": 3}, "--capacity has no effect"),
    ],
)
def test_bad_input(wrong, message):
    with pytest.raises(pubsubopt.InputError, match=message):
        build(**wrong)


def test_costs_and_plans_survive_their_folders(tmp_path):
    pubsubopt.save(build("fb3m", cost=[1, 9, 1.5, 0], budget="25%"), tmp_path / "instance")
    instance = pubsubopt.load(tmp_path / "instance")
    pubsubopt.solve(instance, "greedy").save(tmp_path / "plan")
    verdict = pubsubopt.check(instance, tmp_path / "plan")
    assert verdict.valid
    assert (verdict.metrics["cost"], verdict.metrics["budget"]) == (2.5, 2.875)
