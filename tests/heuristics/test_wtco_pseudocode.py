"""The algorithms of Chen et al. against plain readings of their pseudocode, and the lemmas."""

import random
from fractions import Fraction
from itertools import combinations

import pytest

import pubsubopt
from pubsubopt.heuristics.wtco import division, growth, reverse_delete
from support import infeasibility_of
from support.overlays import (
    links_of,
    missing_joins,
    overlay_instance,
    pieces_of,
    plain_form,
    random_wtco,
    wtco_optimum,
)


def contributions(members, weight, taken):
    """Of the links that have one."""
    pieces = [pieces_of(nodes, taken) for nodes in members.values()]
    found = {
        link: sum(sum(not piece.isdisjoint(link) for piece in topic) == 2 for topic in pieces)
        for link in weight
    }
    return {link: joins for link, joins in found.items() if joins}


def trmaw(members, weight):
    overlay = []
    for nodes in members.values():
        tree = []
        for link in sorted(weight, key=weight.get):
            tree += contributions({"topic": nodes}, [link], tree)
        overlay += tree
    return overlay


def grmaw(members, weight, taken=()):
    taken = list(taken)
    while joins := contributions(members, weight, taken):
        taken.append(min(joins, key=lambda link: weight[link] / joins[link]))
    return taken


def gm(members, weight):
    return grmaw(members, dict.fromkeys(weight, 1))


def primal_dual(members, weight):
    taken, unpaid, dual = [], {link: Fraction(weight[link]) for link in weight}, 0
    while joins := contributions(members, weight, taken):
        tight = min(joins, key=lambda link: unpaid[link] / joins[link])
        y = unpaid[tight] / joins[tight]
        dual += y * missing_joins(members, taken)
        for link in joins:
            unpaid[link] -= y * joins[link]
        taken.append(tight)
    return taken, dual


def pdmaw(members, weight):
    return primal_dual(members, weight)[0]


def pdrdmaw(members, weight):
    taken = pdmaw(members, weight)
    for link in taken[::-1]:
        if not missing_joins(members, [other for other in taken if other != link]):
            taken.remove(link)
    return taken


def dcmaw(members, weight, parts):
    def among(nodes):
        return {link: weight[link] for link in weight if set(link) <= set(nodes)}

    taken, leaders = [], []
    for part in parts:
        taken = grmaw(members, among(part), taken)
        left = {topic for topic in members if members[topic] & set(part)}
        while left:
            leaders.append(max(part, key=lambda node: sum(node in members[t] for t in left)))
            left = {topic for topic in left if leaders[-1] not in members[topic]}
    return grmaw(members, among(leaders), taken)


@pytest.mark.parametrize(
    ("reading", "kind"),
    [(reading, kind) for reading in (trmaw, grmaw, gm) for kind in ("whole", "irrational")]
    + [(pdmaw, "irrational"), (pdrdmaw, "irrational")],
)
def test_the_kernel_returns_the_same_plan(reading, kind, monkeypatch):
    monkeypatch.setattr(reverse_delete, "_SLICE", 5)
    for seed in range(16):
        monkeypatch.setattr(growth, "_TABLE_CELLS", 1000 * (seed % 3))
        instance = random_wtco(seed, kind, nodes=13, topics=3 + seed)
        result = pubsubopt.solve(instance, reading.__name__)
        if result.status != "infeasible":
            assert links_of(result) == set(reading(*plain_form(instance)))


def test_only_nodes_that_share_a_topic_are_weighed():
    rng = random.Random(0)
    instance = overlay_instance({f"n{v}": rng.sample(range(40), 2) for v in range(30)})
    assert links_of(pubsubopt.solve(instance, "gm")) == set(gm(*plain_form(instance)))


@pytest.mark.parametrize("method", ["pdmaw", "gm"])
def test_the_papers_bound_is_the_dual_of_pdmaw(method):
    for seed in range(1, 12, 2):
        instance = random_wtco(seed, "irrational", nodes=10)
        dual = primal_dual(*plain_form(instance))[1]
        assert pubsubopt.solve(instance, method).metrics["paper_bound"] == pytest.approx(dual)


def test_dcmaw_by_sites():
    for seed in range(8):
        rng, nodes = random.Random(seed), [f"n{node}" for node in range(18)]
        table = {"node": nodes, "x0": [rng.random() for _ in nodes], "site": ["a", "b", "c"] * 6}
        instance = overlay_instance({node: rng.sample(range(8), 3) for node in nodes}, nodes=table)
        expected = dcmaw(*plain_form(instance), [nodes[site::3] for site in range(3)])
        assert links_of(pubsubopt.solve(instance, "dcmaw")) == set(expected)


def test_dcmaw_finds_the_clusters_from_their_weights():
    instance = pubsubopt.generate("overlay", nodes=400, weights="clustered")
    divided, whole = (pubsubopt.solve(instance, name).objective for name in ("dcmaw", "grmaw"))
    assert divided < 1.1 * whole


def test_dcmaw_connects_what_its_parts_and_representatives_cannot():
    connected = 0
    for seed in range(40):
        instance = random_wtco(seed, "decimal", nodes=14, topics=4, listed=0.6)
        result = pubsubopt.solve(instance, "dcmaw", options={"parts": 4})
        possible = infeasibility_of(instance) is None
        assert (result.status != "infeasible") == possible
        assert not possible or (pubsubopt.check(instance, result).valid and not result.notes)
        connected += possible
    assert connected >= 10


def test_dcmaw_divides_a_large_part_again(monkeypatch):
    instance = pubsubopt.generate("overlay", nodes=300)
    whole = pubsubopt.solve(instance, "dcmaw", options={"parts": 1})
    monkeypatch.setattr(division, "MOST_CANDIDATES", 3000)
    again = pubsubopt.solve(instance, "dcmaw", options={"parts": 1})
    assert whole.objective == pubsubopt.solve(instance, "grmaw").objective != again.objective
    assert again.objective < 1.5 * whole.objective
    assert not again.notes


def test_the_guarantees_of_lemmas_1_and_3():
    for seed in range(30):
        instance = random_wtco(seed, "decimal")
        if (best := wtco_optimum(instance)) is None:
            continue
        members, weight = plain_form(instance)
        most = max(contributions(members, weight, []).values(), default=1)
        harmonic = sum(1 / k for k in range(1, most + 1))
        assert pubsubopt.solve(instance, "trmaw").objective <= len(members) * best + 1e-9
        assert pubsubopt.solve(instance, "grmaw").objective <= harmonic * best + 1e-9


def test_trees_can_weigh_nearly_the_topics_times_the_optimum():
    """Lemma 1 is tight: each topic has a relay of its own, a hair lighter than the common link."""
    topics, weights = range(12), {("left", "right"): 1000}
    weights |= {(end, f"r{t}"): w for t in topics for end, w in (("left", 0), ("right", 999))}
    follows = {"left": topics, "right": topics} | {f"r{t}": [t] for t in topics}
    instance = overlay_instance(follows, weights)
    assert pubsubopt.solve(instance, "trmaw").objective == 12 * 999
    assert pubsubopt.solve(instance, "ilp").objective == 1000


def test_greedy_can_weigh_the_harmonic_number_times_the_optimum():
    """Lemma 4, as in set cover: topic k's relay costs just under a kth of the common link."""
    topics, weights = range(1, 9), {("left", "right"): 841}
    weights |= {(end, f"r{k}"): w for k in topics for end, w in (("left", 0), ("right", 840 / k))}
    follows = {"left": topics, "right": topics} | {f"r{k}": [k] for k in topics}
    instance = overlay_instance(follows, weights)
    assert pubsubopt.solve(instance, "grmaw").objective == sum(840 / k for k in topics)
    assert pubsubopt.solve(instance, "ilp").objective == 841


@pytest.mark.parametrize("n", [3, 8, 30])
def test_lemma_10_reverse_delete_leaves_a_star_of_a_clique(n):
    spokes, topics = range(1, n + 1), [(p, q) for p in range(1, n + 1) for q in range(1, n + 1)]
    follows = {v: [f"t{p},{q}" for p, q in topics if v in (0, p, q)] for v in range(n + 1)}
    spoke = (2 * n - 1) / 2 + 0.01
    weights = {(0, p): spoke for p in spokes} | dict.fromkeys(combinations(spokes, 2), 1)
    instance = overlay_instance(follows, weights)
    clique, star = (pubsubopt.solve(instance, name) for name in ("pdmaw", "pdrdmaw"))
    assert clique.metrics["links"] == len(weights)
    assert links_of(star) == {("0", str(p)) for p in spokes}
    assert clique.objective / star.objective == pytest.approx(1 + (n - 1) / (2 * spoke))
