"""The cluster's methods against brute force, and operators' questions."""

import random

import numpy as np
import pytest

import pubsubopt
from pubsubopt.bounds.cluster.loads import Loads
from pubsubopt.core.deadline import Deadline
from pubsubopt.formulations.cluster.slots import most_in_use, pinned_slots
from pubsubopt.heuristics.cluster import mesh
from pubsubopt.heuristics.cluster.annealing import Annealer
from pubsubopt.heuristics.cluster.changes import Choices
from pubsubopt.heuristics.cluster.placing import in_turn
from pubsubopt.heuristics.cluster.score import OBJECTIVE, PEAK
from pubsubopt.problems.replan.baseline import MoveLimits
from pubsubopt.solvers.backends.choice import BACKENDS
from pubsubopt.solvers.check import plan_tables
from pubsubopt.solvers.cluster import quick_bounds
from support import infeasibility_of
from support.clusters import cluster_optimum, random_cluster
from support.soak import assert_sound
from support.tiny import RATE_KINDS

pytestmark = pytest.mark.usefixtures("no_shortcut")


def services(clients=60, **parameters):
    return pubsubopt.generate("services", clients=clients, topics=clients // 3, **parameters)


@pytest.mark.parametrize("survive", [None, "machine", "zone"])
@pytest.mark.parametrize("minimise", ["cost", "peak", "forwarded"])
def test_each_objective_and_failure_on_each_backend(minimise, survive):
    solved = 0
    for seed in range(200, 240):
        instance = random_cluster(seed, RATE_KINDS[seed % 3], minimise=minimise, survive=survive)
        if solved < 3 and (best := cluster_optimum(instance)):
            result = pubsubopt.solve(instance, "ilp", backend=list(BACKENDS)[solved])
            assert_sound(instance, result, best)
            assert result.status == "optimal"
            solved += 1
    assert solved == 3


def started(seed):
    rng, instance = random.Random(seed), random_cluster(seed, RATE_KINDS[seed % 3])
    clients = instance.messaging.client_ids.to_pylist()[rng.random() < 0.2 :]
    machines = [rng.choice(["m1", "m2", "m3"]) for _ in clients]
    limits = {"max_moves": rng.choice([0, 1, 1, 2]), "drain": rng.choice([None, None, machines[0]])}
    start = {"connections": {"client": clients, "machine": machines}}
    moves = MoveLimits.parse("cluster", True, **limits)
    return (
        instance,
        limits | {"start": start},
        instance.started(plan_tables(instance, start), moves)[0],
    )


def test_the_bounds_hold_with_and_without_a_limit_on_moves():
    met = 0
    for seed in range(160):
        instance, _, limited = started(seed)
        own = limited if seed % 3 else instance
        if (best := cluster_optimum(own)) is not None:
            bound = max(quick_bounds(own).values())
            assert infeasibility_of(own) is None and bound <= best * (1 + 1e-12), seed
            met += 0 < bound > 0.999 * best
    assert met > 10


@pytest.mark.parametrize("method", ["auto", "ilp"])
def test_moves_and_drains_against_brute_force(method):
    for seed in range(method == "ilp", 28, 2):
        instance, limits, limited = started(seed)
        result, best = pubsubopt.solve(instance, method, **limits), cluster_optimum(limited)
        assert result.status == ("infeasible" if best is None else "optimal"), seed
        if best is not None:
            assert result.objective == pytest.approx(best, rel=1e-6)
            verdict = pubsubopt.check(instance, result, **limits)
            assert verdict.valid and verdict.metrics["moves"] == len(result.tables()["moves"])


@pytest.fixture
def catalogue(tmp_path):
    types = "vm,vm_price,capacity,max_connections\nsmall,0.02,14,3\nmid,0.05,31,\nlarge,0.12,90,\n"
    (tmp_path / "types.csv").write_text(types)
    return str(tmp_path / "types.csv")


def test_a_mix_against_brute_force(catalogue):
    for seed in range(0, 30, 3):
        tables = random_cluster(seed, survive=None).tables()
        tables.pop("machines", None)
        tables["clients"] = tables["clients"].select(["client"])
        instance = pubsubopt.from_tables(
            "cluster", **tables, vm="mixed", catalogue=catalogue, period=1
        )
        result = pubsubopt.solve(instance, ("auto", "ilp")[seed % 2])
        assert_sound(instance, result, cluster_optimum(instance))
        assert result.status in ("optimal", "infeasible")


def test_a_mix_beats_the_best_type_and_its_folder_passes_the_check(catalogue, command, tmp_path):
    tables = pubsubopt.example("cluster-tiny").tables()
    tables["topics"] = {"topic": ["orders", "prices"], "rate": [3, 15]}
    tables["publications"] = tables["publications"].drop("rate")
    pubsubopt.save(
        pubsubopt.from_tables("cluster", **tables, machines=2, period=1), tmp_path / "shop"
    )
    (tmp_path / "shop" / "instance.toml").write_text('problem = "cluster"\nperiod = 1\n')
    results = [
        pubsubopt.solve(pubsubopt.load(tmp_path / "shop", vm=vm, catalogue=catalogue))
        for vm in ("best", "mixed")
    ]
    assert [it.objective for it in results] == pytest.approx([0.1 * 730, 0.09 * 730])
    results[1].save(tmp_path / "plan")
    assert command("check", tmp_path / "shop", tmp_path / "plan")[0] == 0
    fleet = tmp_path / "plan" / "fleet.csv"
    fleet.write_text(fleet.read_text().replace("mid", "small"))
    assert "over its capacity of 14" in command("check", tmp_path / "shop", tmp_path / "plan")[1]
    with pytest.raises(pubsubopt.InputError, match="cannot keep a type's max_connections"):
        pubsubopt.example("mcss-tiny", vm="small", catalogue=catalogue, period=1)


@pytest.mark.parametrize("counts", [10**9, 30])
def test_the_mesh_follows_the_checker_or_errs_on_the_safe_side(counts, monkeypatch):
    monkeypatch.setattr(mesh, "MOST_COUNTS", counts)
    for seed in range(60):
        instance = random_cluster(seed, RATE_KINDS[seed % 3], 6, 12, 25)
        if infeasibility_of(instance) is not None:
            continue
        slots = pinned_slots(instance)
        slots = slots.grown(instance.fleet, min(most_in_use(instance), 4) - slots.machines)
        kept = mesh.within_memory(
            Loads.of(instance).audiences, mesh.states_of(instance, slots), slots.machines
        )
        choices, at = Choices.of(instance, np.ones(kept.clients)), in_turn(instance, slots)
        annealer = Annealer(instance, mesh.Wiring.of(kept), slots, at, choices, Deadline())
        annealer.improve(600, 1.0, Deadline(), seed)
        verdict = pubsubopt.check(instance, instance.plan_tables(slots.plan(instance, annealer.at)))
        if counts > 30:
            assert annealer.score[OBJECTIVE] + instance.tariff.fixed == pytest.approx(
                verdict.objective, abs=1e-9
            )
        assert annealer.score[PEAK] >= verdict.metrics["peak"] * (1 - 1e-9)


def test_a_drain_spreads_the_load_and_moves_nobody_else():
    tables = {
        "topics": {"topic": range(24), "rate": [10] * 24},
        "subscriptions": {"subscriber": range(24), "topic": range(24)},
        "publications": {"publisher": range(24), "topic": range(24)},
    }
    start = {"connections": {"client": range(24), "machine": list("abcd") * 6}}
    for fleet in ({"machines": 4}, {"min_machines": 3}):
        instance = pubsubopt.from_tables("cluster", **tables, capacity=240, **fleet)
        result = pubsubopt.solve(instance, start=start, drain="d")
        assert result.tables()["loads"]["load"].to_pylist() == [160] * 3
        assert result.metrics["moves"] == 6 and result.metrics["before"]["machines"] == 4
    added = pubsubopt.solve(pubsubopt.from_tables("cluster", **tables, machines=6), start=start)
    assert (added.objective, added.metrics["moves"]) == (80, 8)


def test_few_moves_have_a_bound_of_their_own():
    instance = services(3000)
    today = pubsubopt.solve(instance, "round-robin")
    none, few = (pubsubopt.solve(instance, start=today, max_moves=n, timeout=0) for n in (0, 3))
    few = pubsubopt.solve(instance, start=today, max_moves=3, gap=0.99 * few.gap)
    assert (none.status, none.objective) == ("optimal", today.objective)
    assert few.objective < today.objective and few.bound_source == "limit on moves"


@pytest.mark.parametrize(
    "parameters",
    [
        {"minimise": "forwarded", "max_connections": 130, "machines": 5},
        {"survive": "zone", "zones": 3, "machines": 6},
        {"capacity": 12_000},
    ],
)
def test_the_search_beats_round_robin_by_far(parameters):
    instance = services(600, **parameters)
    baseline = pubsubopt.solve(instance, "round-robin")
    wanted = 0.85 * baseline.objective
    gap = 1 - baseline.bound / wanted if baseline.bound else 0  # else it ends when it stalls
    assert pubsubopt.solve(instance, gap=gap).objective <= wanted


def test_what_cannot_fit_is_explained():
    heavy, small = (
        pubsubopt.solve(pubsubopt.example("cluster-tiny", **own))
        for own in ({"capacity": 39}, {"machines": 1, "capacity": 50})
    )
    assert heavy.status == small.status == "infeasible"
    assert "client 'board' alone puts 40 on its machine" in heavy.notes[0]
    assert "on 1 machine, one carries 139.9% or more" in small.notes[0]


def test_a_sample_is_about_as_full_as_the_whole():
    whole = services(6000, machines=20)
    drawn = pubsubopt.sample(whole, 1500)
    full, small = (pubsubopt.solve(own, "round-robin") for own in (whole, drawn))
    assert drawn.parameters["machines"] == 5 and 0.75 < small.bound / full.bound < 1.25


def test_the_report_has_before_after_the_failure_and_the_routes(command, tmp_path):
    pubsubopt.solve(pubsubopt.example("cluster"), "round-robin").save(tmp_path / "today")
    flags = ("--start", tmp_path / "today", "--survive", "machine", "--drain", "m3")
    assert (
        command(
            "solve",
            "--problem",
            "cluster",
            "--capacity",
            900,
            *flags,
            "--report",
            tmp_path / "r.html",
        )[0]
        == 0
    )
    page = (tmp_path / "r.html").read_text()
    for words in (
        "Before",
        "This plan",
        "In the worst failure",
        "Traffic between machines",
        "clients moved",
    ):
        assert words in page


def pair(**more):
    taken = {"subscriber": ["a", "b"], "topic": ["t", "t"]}
    topics = {"topic": ["t"], "rate": [10], "size": [1000]}
    return pubsubopt.from_tables("cluster", topics=topics, subscriptions=taken, **more)


def test_a_pinned_machine_can_be_in_any_zone_and_keeps_that_of_the_start():
    clients = {"client": ["a", "b"], "zone": ["east", "west"], "machine": [None, "n2"]}
    prices = {"vm_price": 0, "cross_zone_price": 1, "period": 1}
    instance = pair(clients=clients, zones=2, max_connections=1, **prices)
    result = pubsubopt.solve(instance)
    assert (result.status, result.objective) == (
        "optimal",
        pytest.approx(cluster_optimum(instance)),
    )
    assert {"machine": "n2", "zone": "west"} in result.tables()["fleet"].to_pylist()
    assert pubsubopt.solve(instance, start=result, max_moves=0).objective == result.objective


def test_moves_without_a_known_publisher():
    start = {"connections": {"client": ["a", "b"], "machine": ["m1", "m1"]}}
    assert pubsubopt.solve(pair(machines=2), start=start, max_moves=1).objective == 25


def test_the_best_type_is_never_one_that_round_robin_overloads(catalogue):
    instance = pair(vm="best", catalogue=catalogue, period=1, machines=2)
    result = pubsubopt.solve(instance, "round-robin")
    assert result.metrics["vm"] == "mid" and pubsubopt.check(instance, result).valid
    crossed = pubsubopt.example(
        "cluster-tiny", vm="best", catalogue=catalogue, period=1, minimise="cost", capacity=45
    )
    assert pubsubopt.solve(crossed, "round-robin").status == "violated"
