"""The algorithms of Yu, Agarwal and Yang, each beside a plain reading of the paper."""

import math
from collections import Counter

import numpy as np
import pytest

import pubsubopt
from pubsubopt.formulations.sa.enumeration import containment, volumes
from pubsubopt.heuristics.sa import candidates
from support.content import Plain, boxes_of, contains, hull, random_sa, union_volume


def enlarged(plain, filters, leaf, box):
    """The cost of nesting `box` from a leaf up, and the filters that result."""
    cost, filters = 0, dict(filters)
    for broker in plain.path(leaf):
        own = filters[broker]
        if any(contains(rectangle, box) for rectangle in own):
            break
        options = [(*own[:at], hull([own[at], box]), *own[at + 1 :]) for at in range(len(own))]
        options += [(*own, box)] if len(own) < plain.alpha[broker] else []
        at = min(range(len(options)), key=lambda at: union_volume(options[at]))
        cost += union_volume(options[at]) - union_volume(own)
        filters[broker], box = options[at], options[at][at]
    return cost, filters


def greedy(plain, sort, latency):
    filters, load, joined = dict.fromkeys(plain.parent, ()), Counter(), {}

    def open_to(v, factor):
        leaves = plain.candidates[v] if latency else plain.leaves
        return [leaf for leaf in leaves if load[leaf] < plain.limit(leaf, factor)]

    lbf, most = plain.parameters["lbf"], plain.parameters["max_lbf"]
    while waiting := [v for v in range(len(plain.boxes)) if v not in joined]:
        v = min(waiting, key=lambda v: len(open_to(v, lbf)) if sort else 0)
        leaf = min(
            open_to(v, lbf) or open_to(v, most) or open_to(v, 10**6),
            key=lambda b: (enlarged(plain, filters, b, plain.boxes[v])[0], load[b] / plain.fair[b]),
        )
        filters, joined[v] = enlarged(plain, filters, leaf, plain.boxes[v])[1], leaf
        load[leaf] += 1
    return [joined[v] for v in sorted(joined)], {b: own for b, own in filters.items() if own}


def closest(plain, factor):
    joined = []
    for home in plain.homes:
        room = [leaf for leaf in plain.leaves if joined.count(leaf) < plain.limit(leaf, factor)]
        joined.append(min(room, key=lambda leaf: math.dist(home, plain.place[leaf])))
    return joined


def solved(method):
    for seed in range(60):
        instance = random_sa(seed, subscribers=16, brokers=6)
        if (result := pubsubopt.solve(instance, method)).status != "infeasible":
            tables = result.tables()
            rows, filters = tables["filters"].to_pylist(), {}
            for row, box in zip(rows, boxes_of(rows), strict=True):
                filters[row["broker"]] = (*filters.get(row["broker"], ()), box)
            yield Plain(instance), tables["attachments"]["broker"].to_pylist(), filters


@pytest.mark.parametrize(
    ("method", "sort", "latency"),
    [("gr", False, True), ("gr-star", True, True), ("gr-no-latency", False, False)],
)
def test_the_greedy_algorithms(method, sort, latency):
    for plain, *plan in solved(method):
        assert tuple(plan) == greedy(plain, sort, latency)


@pytest.mark.parametrize("method", ["closest", "closest-no-balance"])
def test_closest(method):
    for plain, joined, _ in solved(method):
        assert joined == closest(plain, plain.parameters["max_lbf"] if method == "closest" else 1e6)


def plain_intervals(given):
    """Section 4.1.3, with one more level."""
    span = max(hi for _, hi in given) - min(lo for lo, _ in given)
    shortest, found = min(hi - lo for lo, hi in given), set()
    for level in range(1, math.ceil(math.log2(span / shortest)) + 2):
        length = 2**level * shortest
        short = [(lo, hi) for lo, hi in given if hi - lo <= length / 2]
        lefts = sorted(lo for lo, _ in short)
        while lefts:
            inside = [((lo, hi),) for lo, hi in short if lefts[0] <= lo and hi <= lefts[0] + length]
            found.add(hull(inside)[0])
            lefts = [left for left in lefts if left > lefts[0] + length / 2]
    return sorted(found)


def test_filter_gens_intervals():
    rng = np.random.default_rng(0)
    for _ in range(100):
        low = rng.integers(0, 200, 12).astype(float)
        high = low + rng.integers(1, 60, 12)
        assert candidates.intervals(low, high) == plain_intervals(list(zip(low, high, strict=True)))


def test_lemma_2_each_bounding_box_has_a_candidate_of_bounded_volume():
    rng = np.random.default_rng(0)
    low = rng.random((30, 2))
    faces = np.hstack([-low, low + rng.uniform(0.01, 0.3, (30, 2))])
    rectangles = candidates.candidate_rectangles(low, faces, 30, rng)
    boxes = np.array([faces[rng.choice(30, rng.integers(1, 5))].max(axis=0) for _ in range(300)])
    around = np.where(containment(rectangles, boxes).T, volumes(rectangles), np.inf).min(axis=1)
    assert np.all(around <= 4**2 * volumes(boxes))


def test_in_many_dimensions_the_candidates_stay_few_and_cover_everyone():
    rng = np.random.default_rng(0)
    low = rng.random((60, 9))
    faces = np.hstack([-low, low + rng.uniform(0, 0.3, low.shape)])
    rectangles = candidates.candidate_rectangles(low, faces, 40, rng)
    assert 40 <= len(rectangles) < 1000
    assert containment(rectangles, faces).any(axis=0).all()
