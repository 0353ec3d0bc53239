"""WTCO's input, checker, metrics and infeasibility."""

import math
from itertools import product

import pytest

import pubsubopt
from pubsubopt import InputError
from support.overlays import links_of, overlay_instance, plain_form

OPTIMAL = [("paris", "london"), ("dublin", "paris"), ("london", "boston")]
TWO = {"u": ["t"], "v": ["t"]}


def check(links, instance=None):
    overlay = {"a": [a for a, _ in links], "b": [b for _, b in links]}
    return pubsubopt.check(instance or pubsubopt.example("wtco-tiny"), {"overlay": overlay})


def test_the_metrics_of_a_plan():
    verdict = check(OPTIMAL)
    assert (verdict.valid, verdict.objective) == (True, 14)
    assert verdict.metrics == {
        "links": 3,
        "average_weighted_degree": 7,
        "average_degree": 1.5,
        "largest_degree": 2,
        "average_weighted_diameter": (6 + 9 + 5) / 3,
        "average_diameter": (2 + 2 + 1) / 3,
        "largest_weighted_diameter": 9,
        "largest_diameter": 2,
    }


@pytest.mark.parametrize(
    ("links", "violation"),
    [
        (OPTIMAL[:2], "topic 'prices' is in 2 pieces: {'boston'}, {'paris', 'london'}"),
        (
            [("paris", "london"), ("london", "dublin"), ("london", "boston")],
            "topic 'alerts' is in 2 pieces: {'paris'}, {'dublin'}",  # london does not relay it
        ),
        ([*OPTIMAL, ("rome", "paris")], "overlay, row 4: unknown node 'rome'"),
        ([*OPTIMAL, ("paris", "rome")], "overlay, row 4: unknown node 'rome'"),
        ([*OPTIMAL, ("paris", "paris")], "overlay, row 4: links 'paris' to itself"),
        (
            [*OPTIMAL, ("london", "paris")],
            "overlay, row 4: links 'london' and 'paris' a second time",
        ),
    ],
)
def test_a_broken_plan(links, violation):
    assert check(links).violations == [violation]


def test_a_link_that_is_not_listed_connects_nothing():
    instance = overlay_instance(TWO | {"w": ["t"]}, {("u", "v"): 1, ("v", "w"): 2})
    assert check([("u", "v"), ("u", "w")], instance).violations == [
        "there is no link between 'u' and 'w'",
        "topic 't' is in 2 pieces: {'w'}, {'u', 'v'}",
    ]


def test_infeasibility_names_the_topic_and_its_pieces():
    follows = {"u": ["t"], "relay": ["s"], "v": ["t"], "w": ["t"]}
    instance = overlay_instance(follows, {("u", "relay"): 1, ("relay", "v"): 1, ("v", "w"): 1})
    result = pubsubopt.solve(instance)
    assert result.status == "infeasible"
    assert "topic 't' is in 2 pieces: {'u'}, {'v', 'w'}" in result.notes[-1]
    facts = {"topic": "t", "pieces": [["u"], ["v", "w"]], "topics": ["t"]}
    assert result.metrics["infeasibility"] == facts


def test_diameters_against_floyd_and_warshall():
    sizes = {"nodes": 70, "topics": 4, "min_topics": 2, "max_topics": 3}
    instance = pubsubopt.generate("overlay", **sizes)
    result, (members, weight) = pubsubopt.solve(instance, "grmaw"), plain_form(instance)
    for name, length in (("weighted_diameter", weight), ("diameter", dict.fromkeys(weight, 1))):
        diameters = []
        for nodes in members.values():
            far = {(a, b): 0 if a == b else math.inf for a, b in product(nodes, nodes)}
            for a, b in links_of(result) & far.keys():
                far[a, b] = far[b, a] = length[a, b]
            for via, a, b in product(nodes, repeat=3):
                far[a, b] = min(far[a, b], far[a, via] + far[via, b])
            diameters.append(max(far.values()))
        assert result.metrics[f"largest_{name}"] == pytest.approx(max(diameters))
        assert result.metrics[f"average_{name}"] == pytest.approx(sum(diameters) / 4)


def test_costly_diameters_are_on_request():
    for wanted in ("auto", "yes"):
        result = pubsubopt.solve(pubsubopt.generate("overlay", nodes=250, diameters=wanted), "gm")
        assert ("average_diameter" in result.metrics) == (wanted == "yes")


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"weights": {("u", "u"): 1}}, "links, row 1: links 'u' to itself"),
        ({"weights": {("u", "v"): -1}}, "links, row 1: weight -1 is negative"),
        ({"weights": {("u", "v"): 1e200}}, "links, row 1: the weight is above"),
        ({"weights": {("u", "v"): 1, ("v", "u"): 2}}, "row 2: weight 2, .* 1 at links, row 1"),
        ({"nodes": {"node": ["u"], "x0": [0]}}, "has no row for the subscriber 'v'"),
        ({"nodes": {"node": ["u", "v", "u"], "x0": [0, 1, 2]}}, "row 3: node 'u' is already"),
        ({"nodes": {"node": ["u", "v"], "y": [0, 1]}}, "needs coordinates x0"),
        ({"nodes": {"node": ["u", "v"], "x1": [0, 1]}}, "has no column 'x0'"),
        ({"nodes": {"node": ["u", "v"], "x0": [0, math.nan]}}, "row 2: x0 nan is not finite"),
        (
            {"weights": {("u", "w"): 1}, "nodes": {"node": ["u", "v"], "site": ["a", "b"]}},
            "links, row 1: node 'w' is not in nodes",
        ),
        ({"diameters": "maybe"}, "must be one of yes, no, auto"),
    ],
)
def test_bad_input(tables, message):
    with pytest.raises(InputError, match=message):
        overlay_instance(TWO, **tables)


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("tables", "objective"),
    [
        ({}, 1),
        ({"weights": {("v", "u"): 2.5, ("u", "v"): 2.5, ("idle", "u"): 1}}, 2.5),
        ({"nodes": {"node": ["v", "idle", "u"], "x0": [-3, 9, 0], "x1": [4, 9, 0]}}, 5),
        ({"weights": {("u", "v"): 7}, "nodes": {"node": ["v", "u"], "site": ["007", "7"]}}, 7),
    ],
)
def test_each_kind_of_weights_survives_a_folder(tables, objective, format, tmp_path):
    instance = overlay_instance(TWO, **tables)
    pubsubopt.save(instance, tmp_path / "instance", format)
    loaded = pubsubopt.load(tmp_path / "instance")
    assert loaded.tables() == instance.tables()
    pubsubopt.solve(loaded).save(tmp_path / "plan", format)
    verdict = pubsubopt.check(instance, tmp_path / "plan")
    assert (verdict.valid, verdict.objective) == (True, objective)


@pytest.mark.parametrize("follows", [{}, {"u": ["t"]}, {"u": ["s"], "v": ["t"]}])
def test_nothing_to_connect(follows):
    instance = overlay_instance(follows)
    for result in pubsubopt.gap(instance, "auto,ilp,grmaw,trmaw,gm,pdmaw,pdrdmaw,dcmaw").results:
        assert (result.status, result.objective) == ("optimal", 0)
    assert pubsubopt.solve(instance, "ilp", formulation="paper").status == "optimal"
