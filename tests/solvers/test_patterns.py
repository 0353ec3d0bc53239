"""`--formulation patterns`, and patterns as a stage of `auto` and `ilp`."""

import subprocess
import sys

import highspy
import numpy as np
import pytest

import pubsubopt
from pubsubopt.core.deadline import Deadline
from pubsubopt.problems.placement import Chunks
from pubsubopt.solvers import patterns
from pubsubopt.solvers.backends.choice import BACKENDS
from pubsubopt.solvers.maxdatarcvd import stages as fleet_stages
from pubsubopt.solvers.mcss import stages
from pubsubopt.solvers.search import Search
from support import shared_file
from support.brute_force import optimum
from support.soak import assert_sound
from support.tiny import RATE_KINDS, random_maxdatarcvd, random_mcss, tables, with_several_limits


@pytest.fixture
def no_heuristics(monkeypatch):
    """Tiny instances would be settled before any pattern is made."""

    def begin(search):
        own = fleet_stages.Stages(search)
        search.bound_quickly()
        own.offer(Chunks.from_rows(np.empty((0, 3), np.int64)), "nothing")
        return own

    monkeypatch.setattr(sys.modules["pubsubopt.solvers.maxdatarcvd.ilp"], "begin", begin)
    monkeypatch.setattr(fleet_stages.Stages, "complete", lambda *_: None)
    monkeypatch.setattr(stages.Stages, "improve", lambda *_: None)


def tiny(problem, seed, kind):
    if problem == "maxdatarcvd":
        return random_maxdatarcvd(seed, kind, topics=5, pairs=10)
    instance = random_mcss(seed, kind)
    return with_several_limits(instance, seed) if seed % 2 and kind != "wide" else instance


@pytest.mark.usefixtures("no_heuristics")
@pytest.mark.parametrize("kind", RATE_KINDS)
@pytest.mark.parametrize("problem", ["mcss", "maxdatarcvd"])
def test_against_brute_force(problem, kind):
    for seed in range(20):
        instance = tiny(problem, seed, kind)
        result = pubsubopt.solve(instance, "ilp", formulation="patterns")
        assert_sound(instance, result, optimum(instance))
        assert result.status in ("optimal", "infeasible") or kind == "wide"


@pytest.mark.usefixtures("no_heuristics")
@pytest.mark.parametrize("name", BACKENDS)
@pytest.mark.parametrize("problem", ["mcss", "maxdatarcvd"])
def test_the_listed_patterns_alone_reach_the_optimum(problem, name, monkeypatch):
    """With no dive, a listing that missed a pattern of the optimum would show."""
    monkeypatch.setattr(patterns.PatternSearch, "dive", lambda *_: None)
    sources = set()
    for seed in range(9):
        instance = tiny(problem, seed, RATE_KINDS[seed % 3])
        result = pubsubopt.solve(instance, "ilp", formulation="patterns", backend=name)
        assert_sound(instance, result, optimum(instance))
        assert result.status in ("optimal", "infeasible")
        sources.add(result.bound_source)
    assert sources & {"prices of patterns", f"patterns model on {name}"}


def bin_packing(sizes, capacity):
    data = tables(dict(enumerate(sizes)), {item: [item] for item in range(len(sizes))})
    return pubsubopt.from_tables("mcss", **data, capacity=2 * capacity)


@pytest.mark.parametrize("name", BACKENDS)
def test_one_machine_more_than_the_lp_is_proven(name):
    """The LP needs 13.9999 bins, and BPPLIB's optimum is 15."""
    text = shared_file("data/bpplib/Waescher_TEST0022.txt").read_text()
    _, capacity, *sizes = map(int, text.split())
    instance = bin_packing(sizes, capacity)
    result = pubsubopt.solve(instance, "ilp", formulation="patterns", backend=name)
    assert (result.status, result.objective) == ("optimal", 15)
    assert result.bound_source == f"patterns model on {name}"


@pytest.mark.parametrize(
    ("problem", "given"),
    [
        ("mcss", {"tau": "all"}),
        ("mcss", {"tau": 30_000}),
        ("mcss", {"tau": 50_000, "traffic_cost": 1e-5}),
        ("maxdatarcvd", {"capacity": 10**8}),
    ],
)
def test_auto_closes_in_on_heavy_topics(problem, given):
    instance = pubsubopt.generate("heavy-topics", problem, topics=60, subscribers=200, **given)
    result = pubsubopt.solve(instance, gap=0.005)
    assert result.gap <= 0.005
    assert result.bound_source == "prices of patterns"


def test_auto_gives_up_a_wide_gap_only_without_a_timeout(monkeypatch):
    def stalled(search, share=1.0):
        return Deadline(share * search.deadline.remaining, search.deadline, lambda: True)

    monkeypatch.setattr(Search, "while_improving", stalled)
    instance = pubsubopt.generate("heavy-topics", "mcss", topics=60, subscribers=200, tau=100)
    assert pubsubopt.solve(instance, timeout=60).gap <= 0.03 < pubsubopt.solve(instance).gap


def test_rates_need_no_common_unit():
    sizes = np.random.default_rng(0).uniform(0.2, 0.35, 60) * np.pi
    result = pubsubopt.solve(bin_packing(sizes.tolist(), np.pi))
    assert (result.status, result.metrics["formulation"]) == ("optimal", "patterns")


def optimum_of(path):
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    highs.setOptionValue("mip_rel_gap", 0.0)
    highs.run()
    return highs.getObjectiveValue()


@pytest.mark.parametrize("problem", ["mcss", "maxdatarcvd"])
def test_the_written_model_has_the_optimum_of_the_instance(problem, tmp_path):
    for seed in range(8):
        instance, path = tiny(problem, seed, "decimal"), tmp_path / f"{seed}.lp"
        if best := optimum(instance):
            timeout = 1e-9 if seed % 2 else None
            options = {"formulation": "patterns", "write_model": path, "timeout": timeout}
            notes = pubsubopt.solve(instance, "ilp", **options).notes
            assert not any("written" in note for note in notes)
            assert optimum_of(path) == pytest.approx(best)


@pytest.mark.parametrize("problem", ["mcss", "maxdatarcvd"])
def test_a_model_is_written_where_there_is_nothing_to_serve(problem, tmp_path):
    fleet = {"machines": 2} if problem == "maxdatarcvd" else {}
    data = tables({"silent": 0}, {"desk": ["silent"]})
    instance, path = pubsubopt.from_tables(problem, **data, capacity=5, **fleet), tmp_path / "m.lp"
    assert pubsubopt.solve(instance, "ilp", formulation="patterns", write_model=path).objective == 0
    assert optimum_of(path) == 0


def test_a_written_model_that_lacks_patterns_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(patterns, "_MOST_WRITTEN", 5)
    instance, path = pubsubopt.generate("bin-packing", topics=20), tmp_path / "model.lp"
    result = pubsubopt.solve(instance, "ilp", formulation="patterns", write_model=path)
    assert "Its optimum is a plan, but no bound" in result.notes[0]
    assert optimum_of(path) == pytest.approx(result.objective)


def test_small_instances_do_not_load_patterns():
    program = (
        "import sys, pubsubopt\n"
        "for problem in ('mcss', 'maxdatarcvd'):\n"
        "    pubsubopt.solve(pubsubopt.example(problem))\n"
        "sys.exit('pubsubopt.core.pattern_search' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-P", "-c", program], check=False).returncode == 0


@pytest.mark.parametrize("method", ["auto", "ilp"])
def test_no_patterns_are_priced_where_the_lagrangian_closes_the_gap(method, monkeypatch):
    monkeypatch.delattr("pubsubopt.solvers.mcss.patterns.PatternStage.run")
    result = pubsubopt.solve(pubsubopt.generate("spotify", scale=0.0001), method, gap=0.001)
    assert result.gap <= 0.001 and result.bound_source == "Lagrangian"
