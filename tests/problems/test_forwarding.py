"""Each topic's forwarding tree, and its check."""

import itertools

import pytest

import pubsubopt
from pubsubopt.problems.wtco.instance import Wtco
from support.overlays import overlay_instance, pieces_of, random_wtco

OVERLAY = {"a": ["x", "y", "x", "z"], "b": ["y", "z", "z", "w"]}
TREES = [("t", "x", "y"), ("t", "y", "z"), ("u", "w", "z"), ("u", "x", "z")]


@pytest.mark.parametrize("seed", range(12))
def test_each_tree_is_the_lightest_within_the_overlay(seed):
    plain = random_wtco(seed, listed=1.0)
    instance = Wtco.from_parts(plain.workload, plain.network, {"trees": "yes", "diameters": "no"})
    result = pubsubopt.solve(instance, "gm")
    given, plan = (
        {k: t.to_pylist() for k, t in each.tables().items()} for each in (instance, result)
    )
    weight = {(row["a"], row["b"]): row["weight"] for row in given.get("links", [])}
    for topic in {row["topic"] for row in given["subscriptions"]}:
        members = {row["subscriber"] for row in given["subscriptions"] if row["topic"] == topic}
        usable = [(row["a"], row["b"]) for row in plan["overlay"] if set(row.values()) <= members]
        trees = {
            frozenset(links): sum(weight.get(link, 1) for link in links)
            for links in itertools.combinations(usable, len(members) - 1)
            if len(pieces_of(members, links)) == 1
        }
        own = frozenset((row["a"], row["b"]) for row in plan["trees"] if row["topic"] == topic)
        assert trees[own] == min(trees.values())
    assert pubsubopt.check(instance, result).valid


@pytest.mark.parametrize(
    ("rows", "violation"),
    [
        (TREES, None),
        ([*TREES, ("t", "z", "x")], "the tree of topic 't' has a cycle"),
        ([*TREES, ("t", "y", "x")], "the tree of topic 't' has a cycle"),
        (TREES[:3], "the tree of topic 'u' is in 2 pieces"),
        ([*TREES, ("u", "x", "w")], "trees, row 5: the overlay does not link 'x' and 'w'"),
        ([*TREES, ("u", "x", "y")], "trees, row 5: 'x' and 'y' do not both subscribe to 'u'"),
        ([*TREES, ("v", "x", "q")], "trees, row 5: 'x' and 'q' do not both subscribe to 'v'"),
    ],
)
def test_the_check_names_each_fault(rows, violation):
    instance = overlay_instance({"x": "tu", "y": "t", "z": "tu", "w": "u"})
    trees = dict(zip(("topic", "a", "b"), zip(*rows, strict=True), strict=True))
    verdict = pubsubopt.check(instance, {"overlay": OVERLAY, "trees": trees})
    assert verdict.violations == ([violation] if violation else [])


def test_an_overlay_without_links(tmp_path):
    instance = overlay_instance({"x": "t", "y": "u"}, trees=True)
    pubsubopt.solve(instance, "grmaw").save(tmp_path / "plan")
    assert (tmp_path / "plan" / "trees.csv").read_text() == "topic,a,b\n"
    assert pubsubopt.check(instance, tmp_path / "plan").valid
