"""WTCO's models and searches, beyond the sizes at which the first plan is already the optimum."""

from functools import cache, partial

import highspy
import numpy as np
import pytest

import pubsubopt
from pubsubopt.core.deadline import Deadline
from pubsubopt.core.errors import ModelTooLargeError
from pubsubopt.formulations.wtco import branching
from pubsubopt.formulations.wtco.branching import Tree
from pubsubopt.formulations.wtco.cuts import Cuts
from pubsubopt.formulations.wtco.flow import FlowModel
from pubsubopt.formulations.wtco.paper import paper_rows
from pubsubopt.formulations.wtco.partitions import (
    MOST_MEMBERS,
    first_rows,
    rows_against,
    rows_against_fractions,
)
from pubsubopt.heuristics.wtco.annealing import anneal
from pubsubopt.problems.registry import PROBLEMS
from pubsubopt.problems.wtco.candidates import candidates
from pubsubopt.problems.wtco.layers import layers_of
from pubsubopt.solvers.backends.choice import BACKENDS
from pubsubopt.solvers.search import Search
from pubsubopt.solvers.wtco import paper, stages
from support import check_plan, methods_of
from support.overlays import overlay_instance, plain_form, random_wtco, wtco_optimum
from support.tiny import RATE_KINDS


@cache
def feasible(kind, count):
    instances = (random_wtco(seed, kind) for seed in range(count))
    return [(instance, best) for instance in instances if (best := wtco_optimum(instance))]


def layered(instance):
    links = candidates(instance, Deadline())
    return links, layers_of(instance.workload, links)


@pytest.mark.parametrize("kind", ["whole", "irrational"])
def test_each_model_has_the_optimum(backend, kind):
    for instance, best in feasible(kind, 6):
        links, layers = layered(instance)
        flow = FlowModel(instance.workload, links)
        taken = np.isin(links.keys, flow.read(backend.solve(flow.model, Deadline()).values))
        assert check_plan(instance, links.keys[taken]).valid
        assert flow.model.admits(flow.write(taken))
        assert links.weight[taken].sum() == pytest.approx(best)
        for broken_by in (partial(rows_against, layers), partial(paper_rows, layers)):
            taken = np.zeros(len(links), np.bool_)
            rows = broken_by(taken)
            while len(broken := broken_by(taken)):
                assert broken.slack(taken * 1.0).max() < 0
                rows += broken
                taken = backend.solve(rows.model(links.weight), Deadline()).values > 0.5
            assert check_plan(instance, links.keys[taken]).valid
            assert links.weight[taken].sum() == pytest.approx(best)


def test_rows_against_fractions_cut_them_off_and_no_plan():
    instance = random_wtco(1, "irrational", nodes=14, topics=8)
    links, layers = layered(instance)
    x = np.random.default_rng(0).random(len(links)) ** 9
    rows = rows_against_fractions(layers, x)
    assert rows.slack(x).max() < 0
    for method in ("gm", "pdrdmaw"):
        taken = np.isin(links.keys, pubsubopt.solve(instance, method)._plan)
        assert (rows + first_rows(layers)).slack(taken * 1.0).min() >= 0


@pytest.mark.parametrize("backend_name", BACKENDS)
def test_the_cuts_model_finds_what_the_flow_model_does_from_a_poor_start(backend_name, monkeypatch):
    """So that fixing links and adding rows in rounds have work to do."""
    monkeypatch.setattr(stages.Stages, "anneal", lambda *_: None)
    instance = pubsubopt.example("wtco")
    cuts = pubsubopt.solve(instance, "ilp", formulation="cuts", backend=backend_name)
    flow = pubsubopt.solve(instance, "ilp", formulation="flow")
    assert (cuts.status, cuts.metrics["formulation"]) == ("optimal", "cuts")
    assert (flow.status, flow.metrics["formulation"]) == ("optimal", "flow")
    assert cuts.objective == flow.objective < pubsubopt.solve(instance, "grmaw").objective


@pytest.mark.parametrize("weights", ["space", "unit"])
@pytest.mark.usefixtures("no_shortcut")
def test_branch_and_cut_finds_what_the_backend_does_from_a_poor_start(weights, monkeypatch):
    monkeypatch.setattr(stages.Stages, "anneal", lambda *_: None)
    monkeypatch.setattr(stages.Stages, "tighten", lambda *_: None)
    monkeypatch.setattr(branching, "_DIVE", 4)
    sizes = {"nodes": 12, "topics": 20, "min_topics": 5, "max_topics": 9, "diameters": "no"}
    branched = 0
    for seed in range(4):
        instance = pubsubopt.generate("overlay", weights=weights, seed=seed, **sizes)
        own, other = (pubsubopt.solve(instance, "ilp", formulation=f) for f in ("auto", "cuts"))
        assert own.status == other.status == "optimal"
        assert own.objective == pytest.approx(other.objective, rel=1e-6)
        branched += own.metrics["formulation"] == "branch and cut"
    assert branched


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_branch_and_cut_from_all_links(kind):
    for instance, best in feasible(kind, 20):
        links, layers = layered(instance)
        found, bounds = [links.weight.sum()], []
        Tree(
            Cuts(links, layers, first_rows(layers), np.zeros(len(links))),
            lambda found=found: min(found) * (1 - 1e-7),
            lambda taken, found=found, links=links: found.append(links.weight[taken].sum()),
            bounds.append,
        ).search(lambda dives, deadline: [dive(deadline) for dive in dives], Deadline())
        assert max(bounds) <= best == pytest.approx(bounds[-1], rel=1e-6)


@pytest.mark.usefixtures("no_shortcut")
def test_branch_and_cut_proves_large_whole_weights_to_the_unit():
    branched = 0
    for small, _ in feasible("decimal", 12):
        members, weights = plain_form(small)
        follows = {n: [t for t in members if n in members[t]] for link in weights for n in link}
        large = {
            link: round(10**12 * weight) + at for at, (link, weight) in enumerate(weights.items())
        }
        instance = overlay_instance(follows, large, diameters="no")
        result = pubsubopt.solve(instance, "ilp")
        assert (result.status, result.bound) == ("optimal", wtco_optimum(instance))
        branched += result.bound_source == "branch and cut"
    assert branched


@pytest.mark.usefixtures("no_shortcut")
def test_a_topic_too_large_for_fractional_rows_is_proven_on_the_backend(monkeypatch):
    """A ring, of which the heaviest link goes."""
    for stage in ("share_weights", "_other_algorithms", "anneal"):
        monkeypatch.setattr(stages.Stages, stage, lambda *_, **__: None)
    monkeypatch.setattr(Search, "bound_quickly", lambda *_, **__: None)
    size = MOST_MEMBERS + 1
    ring = {(f"n{at}", f"n{(at + 1) % size}"): 1.0 + at for at in range(size)}
    instance = overlay_instance({a: ["news"] for a, _ in ring}, ring, diameters="no")
    assert not len(rows_against_fractions(layered(instance)[1], np.zeros(size)))
    result = pubsubopt.solve(instance, "ilp")
    assert (result.status, result.objective) == ("optimal", sum(range(size)))
    assert result.metrics["formulation"] == "cuts"


def test_the_written_model_has_the_optimum(tmp_path):
    pubsubopt.solve(pubsubopt.example("wtco-tiny"), "ilp", write_model=tmp_path / "model.mps")
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(tmp_path / "model.mps"))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(14)


@pytest.mark.parametrize("kind", RATE_KINDS)
def test_annealing_from_all_links_keeps_every_topic_connected(kind):
    found = []
    for instance, best in feasible(kind, 20):
        links, layers = layered(instance)
        every, rng = np.ones(len(links), np.bool_), np.random.default_rng(0)
        lightest, last = anneal(layers, every, 0.5, 0.05, 100, rng, Deadline())
        assert check_plan(instance, links.keys[last]).valid
        assert check_plan(instance, links.keys[lightest]).valid
        found.append(links.weight[lightest].sum() <= best * (1 + 1e-6))
    assert np.mean(found) > 0.8


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("regions", [False, True])
def test_auto_beats_every_algorithm_of_the_paper(regions, threads, monkeypatch):
    if regions:
        monkeypatch.setattr(stages, "_REGION_LINKS", (20, 60))
    instance = pubsubopt.generate("overlay", nodes=60, diameters="no")
    result = pubsubopt.solve(instance, timeout=2, threads=threads)
    names = PROBLEMS["wtco"].baselines
    assert result.objective < min(pubsubopt.solve(instance, name).objective for name in names)
    assert result.metrics["paper_bound"] <= result.bound < result.objective
    assert not result.notes


def test_without_room_for_all_candidates(monkeypatch):
    monkeypatch.setattr(paper, "memory_bytes", lambda: 1000)
    monkeypatch.setattr(stages, "_GROWTH_SECONDS", 1.0)
    instance = pubsubopt.generate("overlay", nodes=300)
    with pytest.raises(ModelTooLargeError, match=r"44,850 links.* Use --method dcmaw or auto"):
        pubsubopt.solve(instance, "grmaw")
    result = pubsubopt.solve(instance, timeout=2)
    assert 0 < result.bound < result.objective < pubsubopt.solve(instance, "dcmaw").objective


@pytest.mark.parametrize("weights", ["space", "clustered"])
@pytest.mark.parametrize("method", methods_of("wtco"))
def test_with_no_time_there_is_still_a_plan_and_a_bound(method, weights):
    instance = pubsubopt.generate("overlay", nodes=50, weights=weights, diameters="no")
    result = pubsubopt.solve(instance, method, timeout=0)
    assert (result.status, result.stopped) == ("feasible", "timeout")
    assert pubsubopt.check(instance, result).valid
    assert 0 <= result.bound < result.objective
