"""The checkers, on plans broken in each possible way."""

import pytest

import pubsubopt
from support.tiny import tables

DATA = tables({"news": 4, "chat": 3, "idle": 0}, {"ann": ["news", "chat", "idle"], "007": ["chat"]})
GOOD = [("ann", "news", "a"), ("ann", "chat", "b"), ("007", "chat", "b")]
FLEET = {"machine": ["a", "b"], "capacity": [8, 9]}


def check(instance, rows):
    columns = {
        name: [row[i] for row in rows] for i, name in enumerate(["subscriber", "topic", "machine"])
    }
    return pubsubopt.check(instance, {"assignments": columns})


def mcss(**parameters):
    settings = {"tau": 5, "capacity": 9, "vm_cost": 10, "traffic_cost": 0.5} | parameters
    return pubsubopt.from_tables("mcss", **DATA, **settings)


def fleet():
    return pubsubopt.from_tables("maxdatarcvd", **DATA, machines=FLEET)


def test_a_sound_plan_is_priced_by_hand():
    verdict = check(mcss(), GOOD)
    assert verdict.valid
    assert verdict.objective == 2 * 10 + 0.5 * (8 + 9)
    assert verdict.metrics == {
        "machines": 2,
        "bandwidth": 17,
        "inbound": 7,
        "outbound": 10,
        "pairs_served": 3,
        "pairs_dropped": 0,
        "idle_cost": pytest.approx(10 / 9),
    }
    assert check(fleet(), GOOD).objective == 10
    assert check(fleet(), GOOD[1:]).metrics["share_received"] == 0.6


def test_a_split_topic_comes_in_twice():
    assert check(mcss(), [*GOOD[:2], ("007", "chat", "c")]).metrics["inbound"] == 10


@pytest.mark.parametrize("instance", [mcss, fleet])
@pytest.mark.parametrize(
    ("row", "violation"),
    [
        (("7", "chat", "b"), "assignments, row 4: unknown subscriber '7'"),
        (("ann", "sport", "b"), "assignments, row 4: unknown topic 'sport'"),
        (("007", "news", "a"), "assignments, row 4: '007' does not follow 'news'"),
        (("ann", "chat", "a"), "assignments, row 4: 'ann' gets 'chat' a second time"),
    ],
)
def test_a_wrong_row_is_named(instance, row, violation):
    assert check(instance(), [*GOOD, row]).violations == [violation]


def test_an_unknown_machine_is_named():
    assert check(fleet(), [("ann", "news", "c")]).violations == [
        "assignments, row 1: unknown machine 'c'"
    ]


def test_an_overload_is_named():
    assert check(mcss(capacity=8), GOOD).violations == [
        "machine 'b' carries 9, over its capacity of 8"
    ]
    rows = [("ann", "chat", "a"), ("007", "chat", "a")]
    assert check(fleet(), rows).violations == ["machine 'a' carries 9, over its capacity of 8"]


def test_each_unsatisfied_subscriber_is_named():
    assert check(mcss(), GOOD[:1]).violations == [
        "subscriber 'ann' gets 4 and needs 5",
        "subscriber '007' gets 0 and needs 3",
    ]


def test_whole_amounts_have_no_tolerance():
    data = tables({"t": 10**12}, {"s": ["t"]})
    instance = pubsubopt.from_tables("mcss", **data, capacity=2 * 10**12 - 1)
    assert not check(instance, [("s", "t", "m")]).valid


@pytest.mark.parametrize(("excess", "valid"), [(0.0, True), (5e-10, True), (2e-9, False)])
def test_fractions_have_a_tolerance(excess, valid):
    data, rows = (
        tables({"a": 0.1, "b": 0.2, "c": 9.5}, {"s": "abc"}),
        [("s", t, "m1") for t in "ab"],
    )
    tight = pubsubopt.from_tables("mcss", **data, tau=0.3, capacity=0.6 / (1 + excess))
    needy = pubsubopt.from_tables("mcss", **data, tau=0.3 * (1 + excess), capacity=1)
    fixed = pubsubopt.from_tables("maxdatarcvd", **data, machines=1, capacity=0.6 / (1 + excess))
    assert [check(instance, rows).valid for instance in (tight, needy, fixed)] == [valid] * 3


def test_all_means_even_the_faintest_topic():
    data = tables({"loud": 1e12, "faint": 1e-6}, {"s": ["loud", "faint"]})
    instance = pubsubopt.from_tables("mcss", **data, capacity=3e12)
    assert not check(instance, [("s", "loud", "m")]).valid


def test_a_flood_of_violations_is_counted():
    instance = pubsubopt.from_tables(
        "mcss", **tables({"t": 1}, dict.fromkeys(range(1500), "t")), capacity=9
    )
    violations = check(instance, []).violations
    assert violations[1000:] == ["and 500 more unsatisfied subscribers"]
