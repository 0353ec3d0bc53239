"""An infeasible instance says who is short, by how much, and what would do."""

import pubsubopt
from support import infeasibility_of
from support.brute_force import optimum
from support.tiny import random_mcss, tables


def test_the_explanation():
    data = tables(
        {"small": 2, "big": 8, "huge": 50}, {"ann": ["small", "big", "huge"], "bo": ["small"]}
    )
    result = pubsubopt.solve(pubsubopt.from_tables("mcss", **data, tau=7, capacity=10), "gsp-cbp")
    assert (result.status, result.objective, result.bound) == ("infeasible", None, None)
    assert result.metrics["infeasibility"] == {
        "subscriber": "ann",
        "topic": "big",
        "shortfall": 5,
        "subscribers_short": 1,
        "would_do": {"capacity": 16},
    }
    assert all(part in result.notes[0] for part in ("'ann'", "'big'", "5 short", "capacity 16"))


def test_an_oversized_topic_that_nobody_needs_is_avoided():
    data = tables({"small": 2, "huge": 50}, {"ann": ["small", "huge"]})
    result = pubsubopt.solve(pubsubopt.from_tables("mcss", **data, tau=2, capacity=10), "rsp-ffbp")
    assert result.tables()["assignments"]["topic"].to_pylist() == ["small"]


def test_the_named_capacity_is_the_least_that_does():
    explained = 0
    for seed in range(60):
        instance = random_mcss(seed)

        def with_capacity(capacity, base=instance):
            return type(base).from_workload(base.workload, base.parameters | {"capacity": capacity})

        found = infeasibility_of(with_capacity(5))
        assert (found is None) == (optimum(with_capacity(5)) is not None)
        if found is not None:
            explained += 1
            enough = found.facts["would_do"]["capacity"]
            assert optimum(with_capacity(enough)) is not None
            assert optimum(with_capacity(enough - 1)) is None
    assert explained > 20
