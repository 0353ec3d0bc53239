"""Each bound of WTCO against brute force, and the kernels behind them."""

from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

import pubsubopt
from pubsubopt.bounds.wtco import shares as shares_module
from pubsubopt.bounds.wtco.nearest import nearest_bound
from pubsubopt.bounds.wtco.shares import Shares
from pubsubopt.bounds.wtco.stars import star_rows, star_values, stars_of
from pubsubopt.bounds.wtco.trees import spanning_edges
from pubsubopt.core.deadline import Deadline
from pubsubopt.problems.wtco.candidates import candidates
from pubsubopt.problems.wtco.layers import layers_of
from support.overlays import overlay_instance, random_wtco, wtco_optimum
from support.tiny import RATE_KINDS


def shares_from_greedy(instance):
    """With the least core there can be, so that most links are priced from outside."""
    links, plan = candidates(instance, Deadline()), pubsubopt.solve(instance, "grmaw")._plan
    return Shares(instance.workload, links, np.searchsorted(links.keys, plan))


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_no_bound_passes_the_optimum(kind, monkeypatch):
    monkeypatch.setattr(shares_module, "CORE_PER_NODE", 1)
    reached = []
    for seed in range(25):
        instance = random_wtco(seed, kind)
        if not (best := wtco_optimum(instance)):
            continue
        shares = shares_from_greedy(instance)
        bounds = [nearest_bound(instance, count, Deadline()) for count in (1, 2, 9)]
        bounds += [shares.certify(Deadline()), *shares.ascend(1.5, 0.05, 60, Deadline())]
        shares.add_stars()
        bounds += shares.ascend(0.6, 0.02, 60, Deadline())
        assert all(0 <= bound <= best for bound in bounds)
        reached.append(max(bounds) / best)
    assert np.median(reached) > 0.95


def test_a_light_link_outside_the_core_counts_in_any_unit():
    for unit in (1.0, 1e-250):
        weights = {("a", "b"): 5 * unit, ("a", "c"): 5 * unit, ("b", "c"): unit}
        instance = overlay_instance({node: ["news"] for node in "abc"}, weights)
        shares = Shares(instance.workload, candidates(instance, Deadline()), np.arange(2))
        assert shares.certify(Deadline()) / unit == pytest.approx(6)


def test_stars_beat_trees_which_beat_the_papers_bound():
    instance = pubsubopt.generate("overlay", nodes=30, diameters="no")
    shares, greedy = shares_from_greedy(instance), pubsubopt.solve(instance, "grmaw")
    trees = max(shares.ascend(1.5, 0.02, 500, Deadline()))
    shares.add_stars()
    stars = max(shares.ascend(0.6, 0.02, 300, Deadline()))
    assert 1.1 * greedy.metrics["paper_bound"] < trees < stars / 1.01 < greedy.objective


def test_spanning_trees_against_scipy():
    instance = pubsubopt.generate("overlay", nodes=40, topics=9, min_topics=1, max_topics=4)
    layers = layers_of(instance.workload, candidates(instance, Deadline()))
    cost = np.random.default_rng(0).integers(1, 6, len(layers.tail)).astype(float)
    graph = csr_array((cost, (layers.tail, layers.head)), shape=(len(layers.topic),) * 2)
    tree = spanning_edges(layers, cost)
    assert (len(tree), cost[tree].sum()) == (instance.joins, minimum_spanning_tree(graph).sum())


def test_the_cheapest_stars_by_enumeration():
    """With more than 64 links at a node, and few enough topics that four links cover them."""
    instance = pubsubopt.generate("overlay", nodes=70, topics=5, min_topics=1, max_topics=3)
    workload, keys = instance.workload, candidates(instance, Deadline()).keys
    stars, topics = stars_of(workload, keys), np.split(workload.topic, workload.start[1:-1])
    cost = np.random.default_rng(0).uniform(1, 2, 2 * len(keys))
    cost *= np.diff(workload.start)[stars.node_of_end[np.arange(len(cost)) ^ 1]]
    values = star_values(stars, cost, np.zeros(len(cost), np.bool_), Deadline())
    for node, value in enumerate(values):
        cheapest = {}
        for end in np.flatnonzero(stars.node_of_end == node):
            served = frozenset(topics[node]) & frozenset(topics[stars.node_of_end[end ^ 1]])
            cheapest[served] = min(cost[end], cheapest.get(served, np.inf))
        covers = [
            sum(map(cheapest.get, some))
            for size in (1, 2, 3)
            for some in combinations(cheapest, size)
            if frozenset().union(*some) == set(topics[node])
        ]
        assert value == pytest.approx(min(covers))


def test_star_rows_hold_for_every_plan():
    for seed in range(1, 20, 2):
        instance = random_wtco(seed, "irrational", nodes=10, topics=12)
        keys = candidates(instance, Deadline()).keys
        cost = np.random.default_rng(seed).random((len(keys), 2))
        rows = star_rows(instance.workload, keys, cost, Deadline())
        assert len(rows) == instance.nodes
        for method in ("gm", "pdrdmaw"):
            taken = np.isin(keys, pubsubopt.solve(instance, method)._plan)
            assert rows.slack(taken * 1.0).min() >= 0
