"""Subscriber assignment: the exact models alone, SLP, the search, and plans that break a limit."""

import time
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from scipy.optimize import linprog

import pubsubopt
from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.sa import exact
from pubsubopt.formulations.sa.relaxation import filter_relaxation
from pubsubopt.formulations.sifting import sift
from pubsubopt.problems.sa.loads import load_limits
from pubsubopt.solvers.backends.choice import BACKENDS
from pubsubopt.solvers.sa import stages
from support import check_plan, methods_of
from support.content import random_sa, sa_optimum, sa_tables

pytestmark = pytest.mark.usefixtures("no_shortcut")


def exact_model(instance, cells=False):
    limits = load_limits(instance.fair, instance.load_cap)
    return exact.ExactModel(instance, limits, cells, 1e9, Deadline())


@pytest.mark.parametrize("cells", [False, True])
@pytest.mark.parametrize("kind", ["whole", "irrational"])
def test_each_model_has_the_optimum(backend, kind, cells):
    for seed in range(14):
        instance = random_sa(seed, kind)
        if (best := sa_optimum(instance)) is not None:
            built = exact_model(instance, cells)
            outcome = backend.solve(built.model, Deadline(60))
            verdict = check_plan(instance, built.read(outcome.values))
            assert verdict.strict
            assert verdict.objective == pytest.approx(best, rel=1e-6)
            assert best * (1 - 1e-6) <= outcome.bound <= best * (1 + 1e-12)


def test_a_broker_with_too_many_filters_gets_cells(monkeypatch):
    monkeypatch.setattr(exact, "_MOST_FILTERS", 1)
    instance = random_sa(3, subscribers=6, brokers=2)
    instance = pubsubopt.from_tables("sa", **instance.tables(), alpha=2, max_delay=9, lbf=2)
    assert exact_model(instance).name == "paper"
    assert pubsubopt.solve(instance, "ilp").objective == sa_optimum(instance)


def test_sifting_gives_the_lps_value_and_spares_the_optimums_columns(backend):
    built = exact_model(pubsubopt.example("sa"))
    model = built.model
    bound, reduced = sift(model, built.composite, backend, Deadline())
    linear = backend.solve(replace(model, integer=~model.integer), Deadline())
    assert bound == pytest.approx(model.objective(linear.values))
    best = pubsubopt.solve(pubsubopt.example("sa"), "ilp").objective
    dropped = bound + reduced > best * (1 + 1e-9)
    assert dropped.mean() > 0.5
    assert backend.solve(model.without_columns(dropped), Deadline()).bound == pytest.approx(best)


@pytest.mark.parametrize(
    ("count", "unit", "apart"), [(5, 1, 1e5), (10, 1e7, 10)], ids=["far apart", "large units"]
)
def test_ilp_proves_the_same_optimum_at_any_scale(count, unit, apart):
    """Two clusters of interests, which two rectangles never have to span."""

    def solved(unit, apart):
        low, width = np.random.default_rng(1).uniform(1, 3, (2, count, 3))
        low += apart * (np.arange(count) % 2)[:, None]
        boxes = unit * np.stack([low, low + width], axis=2)
        tree = {"root": (None, (0,)), "a": ("root", (1,)), "b": ("root", (1,))}
        data = sa_tables(tree, {f"s{v}": ((2,), box) for v, box in enumerate(boxes)})
        return pubsubopt.solve(pubsubopt.from_tables("sa", **data, alpha=2, lbf=1), "ilp")

    result = solved(unit, apart)
    assert (result.status, result.notes) == ("optimal", [])
    assert result.objective / unit**3 == pytest.approx(solved(1, 10).objective)


def test_auto_goes_on_after_the_bound_has_used_up_its_share(monkeypatch):
    shares, runs = [], []

    def slow_bound(instance, limits, cells, deadline):
        shares.append(deadline.remaining)
        if len(shares) == 1:
            deadline.stop()
        return 0.0

    monkeypatch.setattr(stages, "regions_bound", slow_bound)
    monkeypatch.setattr(
        stages.Stages, "search_prices", lambda _, sweeps, *__: runs.append(sweeps) or 0
    )
    result = pubsubopt.solve(workload(subscribers=300, jitter=True), timeout=1000)
    assert (result.stopped, runs) == ("done", [12, 500, 1500])
    assert shares[1] > 10 * shares[0]


def test_the_reduced_lp_has_the_value_of_the_papers(backend):
    rng = np.random.default_rng(0)
    allowed, inside = rng.random((12, 3)) < 0.7, rng.random((12, 9)) < 0.4
    allowed[:, 0] = inside[:, 0] = True
    allowed[6:9], inside[6:9] = allowed[:3], inside[:3]
    load, volume, alpha, room = np.arange(12) < 8, np.r_[9, rng.random(8)], [2] * 3, [3.5] * 3
    eye, x, y = np.eye(3), np.zeros((3, 36)), np.zeros((3, 27))
    rows = [
        [x, np.kron(eye, np.ones(9))],
        [-np.kron(np.ones(3), np.eye(12)), np.zeros((12, 27))],
        [np.kron(eye, load), y],
        [np.eye(36), -np.kron(eye, inside)],
    ]
    limits = np.r_[alpha, -np.ones(12), room, np.zeros(36)]
    upper = [(0, float(may)) for may in allowed.T.ravel()] + [(0, 1)] * 27
    paper = linprog(np.r_[np.zeros(36), np.tile(volume, 3)], np.block(rows), limits, bounds=upper)
    ours = filter_relaxation(
        allowed,
        inside,
        load * 1.0,
        volume,
        np.array(alpha),
        np.array(room),
        Deadline(),
        np.arange(12),
        np.arange(3),
    )
    share = backend.solve(ours.model, Deadline()).values[: len(ours.broker)]
    assert volume[ours.rectangle] @ share == pytest.approx(paper.fun, rel=0.02)


def workload(family="hot-spots", **knobs):
    return pubsubopt.generate(family, **{"subscribers": 2000, "brokers": 12, "lbf": 2.5, **knobs})


@pytest.mark.parametrize(
    ("backend_name", "knobs"),
    [
        *((name, {}) for name in BACKENDS),
        ("highs", {"out_degree": 3, "max_delay": 1, "jitter": True}),
        ("highs", {"family": "rss"}),
        ("highs", {"family": "groups"}),
    ],
)
def test_the_papers_slp_covers_everyone_from_a_small_coreset(backend_name, knobs):
    instance = workload(**knobs)
    result = pubsubopt.solve(instance, "slp", backend=backend_name, options={"steps": "paper"})
    assert (result.status, result.stopped, result.backend) == ("feasible", "done", backend_name)
    assert result.metrics["filters_cover_all"]
    assert 0 < result.metrics["coreset_size"] < 500
    assert 0 < result.metrics["lp_estimate"] < result.objective
    assert result.objective < pubsubopt.solve(instance, "balance").objective


@pytest.mark.parametrize("steps", ["mended", "no-lp"])
@pytest.mark.parametrize("knobs", [{"jitter": True}, {"out_degree": 3, "max_delay": 1}])
def test_slp_keeps_the_cap_and_beats_the_best_greedy(knobs, steps):
    instance = workload(**knobs | {"lbf": 1.5, "max_lbf": 3})
    result = pubsubopt.solve(instance, "slp", options={"steps": steps})
    assert pubsubopt.check(instance, result).strict and result.stopped == "done"
    assert (result.metrics["rounds"] > 0) == (steps == "mended")
    assert result.objective < 0.9 * pubsubopt.solve(instance, "gr-star").objective


@pytest.mark.parametrize("method", ["slp", "auto"])
@pytest.mark.parametrize("timeout", [0, 1])
def test_a_valid_plan_comes_on_time(method, timeout):
    instance = workload(subscribers=50_000, brokers=100, out_degree=15, max_delay=1, jitter=True)
    began = time.monotonic()
    result = pubsubopt.solve(instance, method, timeout=timeout)
    assert time.monotonic() - began - result.seconds["compile"] < timeout + 10
    assert (result.status, result.stopped) == ("feasible", "timeout")


@pytest.mark.parametrize("knobs", [{"jitter": True}, {"out_degree": 3, "max_delay": 1}])
def test_auto_keeps_the_cap_and_beats_the_best_greedy_by_far(knobs):
    instance = workload(**knobs)
    result = pubsubopt.solve(instance, timeout=3)
    assert pubsubopt.check(instance, result).strict
    assert result.objective < 0.85 * pubsubopt.solve(instance, "gr-star").objective


@pytest.mark.parametrize("method", ["auto", "ilp", "slp", "gr-star", "balance"])
def test_five_dimensions_and_interests_without_volume(method):
    rng = np.random.default_rng(0)
    tree = {"root": (None, (0,)), "hub": ("root", (1,)), "a": ("hub", (2,)), "b": ("root", (2,))}
    boxes = np.sort(rng.integers(0, 4, (6, 5, 2))).tolist()
    data = sa_tables(tree, {f"s{v}": ((3,), box) for v, box in enumerate(boxes)})
    result = pubsubopt.solve(pubsubopt.from_tables("sa", **data, alpha=2), method)
    assert result.status == "optimal" if method in ("auto", "ilp") else result.status == "feasible"


def test_a_plan_above_the_cap_is_marked_and_not_ranked():
    instance = pubsubopt.example("sa-tiny")
    above = pubsubopt.solve(instance, "gr")
    assert (above.status, above.objective) == ("feasible", 10)
    assert above.metrics["concessions"] == ["the load-balance factor is 1.5, above the cap of 1"]
    table = pubsubopt.gap(instance, ["gr", "gr-no-latency", "gr-star"]).to_dict()
    assert (table["status"], table["best"]) == ("optimal", 11)
    assert [(row["status"], row["gap_to_best"]) for row in table["methods"]] == [
        ("feasible", None),
        ("violated", None),
        ("feasible", 0),
        ("optimal", 0),
    ]
    started = pubsubopt.solve(instance, "ilp", start=above)
    assert started.objective == 11
    assert "the start needs mending, as the load-balance factor" in started.notes[0]


def test_a_large_instance_is_refused_by_ilp():
    with pytest.raises(pubsubopt.InputError, match=r"non-zeros or more .* auto"):
        pubsubopt.solve(workload(subscribers=20_000, jitter=True), "ilp")


@pytest.mark.parametrize("method", methods_of("sa"))
@pytest.mark.parametrize("brokers", [0, 2])
def test_no_subscribers_are_served_by_the_empty_plan(method, brokers):
    tree = {"root": (None, (0,)), **{f"b{number}": ("root", (1,)) for number in range(brokers)}}
    result = pubsubopt.solve(pubsubopt.from_tables("sa", **sa_tables(tree, {})), method)
    assert (result.status, result.objective, result.bound) == ("optimal", 0, 0)
    assert all(len(table) == 0 for table in result.tables().values())


@pytest.mark.parametrize("knobs", [{}, {"out_degree": 3}])
def test_slp_keeps_the_cap_when_it_prunes_on_a_sample(knobs, monkeypatch):
    monkeypatch.setattr(import_module("pubsubopt.solvers.sa.slp"), "_PRUNED_SAMPLE", 300)
    sizes = {"subscribers": 3000, "brokers": 9, "max_delay": 1}
    instance = pubsubopt.generate("hot-spots", **sizes, **knobs)
    result = pubsubopt.solve(instance, "slp")
    verdict = pubsubopt.check(instance, result)
    assert verdict.valid and not verdict.concessions
    assert result.objective < pubsubopt.solve(instance, "gr-star").objective
