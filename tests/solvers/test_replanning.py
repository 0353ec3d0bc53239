"""Solving from a start: mending, the limit on moves, drains, and what a result says of them."""

import re
from collections import Counter
from functools import cache

import pytest

import pubsubopt
from pubsubopt.core.deadline import Deadline
from pubsubopt.problems.registry import PROBLEMS
from pubsubopt.solvers.backends import process
from pubsubopt.solvers.backends.choice import BACKENDS
from pubsubopt.solvers.check import read_plan
from pubsubopt.solvers.incumbent import Incumbent
from pubsubopt.solvers.problem import find_problem
from pubsubopt.solvers.replan import placement
from support import METHODS, ROOT, check_plan, infeasibility_of
from support.replanning import (
    InProcess,
    as_rows,
    as_tables,
    assert_sound,
    best_by_moves,
    leaving,
    random_terms,
)
from support.tiny import RATE_KINDS, random_instance, random_mcss, tables, with_several_limits

PLACING = ["mcss", "maxdatarcvd"]
AUDIENCES = {f"s{v}": [f"t{v // 4}"] for v in range(16)}
SPREAD = {(v, topic): f"m{int(topic[1]) + 1}" for v, (topic,) in AUDIENCES.items()}


@pytest.fixture(autouse=True)
def no_child_process(monkeypatch):
    monkeypatch.setattr(process, "Child", InProcess)


def four_machines(problem, **rates):
    """Under `SPREAD`, each has a topic of rate 10 with four pairs, and is half full."""
    data = tables({f"t{t}": 10 for t in range(4)} | rates, AUDIENCES)
    own = {"vm_cost": 10, "traffic_cost": 1} if problem == "mcss" else {"machines": 4}
    return pubsubopt.from_tables(problem, **data, capacity=100, **own)


@cache
def tiny_case(family, kind, seed):
    if family == "units":
        instance = with_several_limits(random_mcss(seed, kind, pairs=5), seed)
    else:
        instance = random_instance(family, seed, kind, pairs=5)
    start, drain, most = random_terms(instance, f"{family} {kind} {seed}")
    return instance, start, drain, most, best_by_moves(instance, start, drain)


@pytest.mark.parametrize("kind", RATE_KINDS)
@pytest.mark.parametrize("family", [*PLACING, "units"])
def test_against_brute_force(family, kind):
    for seed in range(6):
        instance, start, drain, _, by_moves = case = tiny_case(family, kind, seed)
        result = assert_sound(*case, method=("auto", "ilp")[seed % 2])
        if kind == "whole" and result.status != "infeasible":
            assert result.status == "optimal"
            as_good = [n for n in by_moves if by_moves[n] == pytest.approx(result.objective)]
            assert leaving(instance, start, drain, result) == min(as_good)


@pytest.fixture
def model_alone(monkeypatch):
    def prove(best, bound, source):
        if source.startswith("moves model"):
            Incumbent.prove(best, bound, source)

    monkeypatch.setattr(placement.FewestMoves, "prove", prove)
    monkeypatch.setattr(placement._Steps, "_descend", lambda *_: None)
    monkeypatch.setattr(placement.Unlimited, "run", lambda self, _: self._moves.plan)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("family", [*PLACING, "units"])
def test_the_model_alone_finds_the_optimum(family, backend, model_alone):
    for seed in range(6 if backend == "highs" else 3):
        instance, start, drain, _, by_moves = tiny_case(family, "whole", seed)
        most = min(by_moves, default=0) + seed % 2
        result = assert_sound(instance, start, drain, most, by_moves, method="ilp", backend=backend)
        assert result.status == ("optimal" if by_moves else "infeasible")


@pytest.mark.parametrize("method", ["auto", "ilp"])
@pytest.mark.parametrize("name", ["mcss-tiny", "maxdatarcvd-tiny", "maxdatarcvd-fractions"])
def test_an_optimal_plan_of_an_unchanged_instance_moves_nothing(name, method):
    instance = pubsubopt.example(name)
    first = pubsubopt.solve(instance, "ilp", formulation="paper")
    again = pubsubopt.solve(instance, method, start=first, seed=5)
    assert (first.status, again.status, again.metrics["moves"]) == ("optimal", "optimal", 0)
    assert as_rows(again) == as_rows(first)
    assert again.metrics["before"] == again.metrics["after"]


@pytest.mark.parametrize("problem", PLACING)
def test_draining_one_of_four_half_full_machines_moves_only_its_pairs(problem):
    start = as_tables(SPREAD)
    result = pubsubopt.solve(four_machines(problem), start=start, drain="m2", max_moves=0)
    moves = result.tables()["moves"].to_pydict()
    assert (result.status, result.metrics["moves"], result.metrics["moves_counted"]) == (
        "optimal",
        4,
        0,
    )
    assert (moves["subscriber"], set(moves["from"])) == (["s4", "s5", "s6", "s7"], {"m2"})
    assert as_rows(result) == SPREAD | {(v, "t1"): moves["to"][0] for v in moves["subscriber"]}
    before, after = result.metrics["before"], result.metrics["after"]
    assert (before["machines"], before["peak_load"], after["machines"], after["peak_load"]) == (
        4,
        0.5,
        3,
        1,
    )
    loads = {
        row["machine"]: (row["before"], row["after"])
        for row in result.tables()["loads"].to_pylist()
    }
    assert (loads["m2"], loads[moves["to"][0]]) == ((50, 0), (50, 100))


@pytest.mark.parametrize("problem", PLACING)
def test_an_overload_that_the_moves_cannot_fix_says_how_many_would(problem):
    """At rate 30 a machine holds a copy and two pairs, and at 25 a copy and three."""
    instance, start = four_machines(problem, t0=30, t2=25), as_tables(SPREAD)
    result = pubsubopt.solve(instance, start=start, max_moves=2)
    assert (result.status, result.bound, result.tables()) == ("infeasible", None, {})
    assert result.metrics["infeasibility"]["would_do"] == {"max_moves": 3}
    assert re.search("'m1' carries 150, .* --max-moves 3, which is the fewest", result.notes[-1])
    assert pubsubopt.solve(instance, start=start, max_moves=3).metrics["moves_counted"] == 3


def test_a_number_of_moves_that_is_not_proven_is_called_an_upper_figure():
    """Only two of the light pairs fit, for their copies. The bound takes part of a copy."""
    follows = {"a": ["light"], "b": ["light"], "c": ["heavy"], "d": ["heavy"], "e": ["heavy"]}
    instance = pubsubopt.from_tables(
        "mcss", **tables({"light": 3, "heavy": 4}, follows), capacity=15
    )
    start = as_tables({(v, topic): "m1" for v, (topic,) in follows.items()})
    hasty = pubsubopt.solve(instance, start=start, max_moves=2, timeout=0)
    assert (hasty.status, hasty.stopped) == ("unknown", "timeout")
    assert "--max-moves 3, which is enough, though 2 may be enough too" in hasty.notes[-1]
    patient = pubsubopt.solve(instance, start=start, max_moves=2)
    assert (patient.status, patient.metrics["infeasibility"]["moves_at_least"]) == ("infeasible", 3)


def test_the_pair_that_leaves_is_no_heavier_than_it_has_to_be():
    data = tables({"huge": 40, "small": 6, "tiny": 1}, {"a": ["huge", "small", "tiny"]})
    instance = pubsubopt.from_tables("mcss", **data, capacity=90)
    start = as_tables({("a", topic): "m1" for topic in ("huge", "small", "tiny")})
    result = pubsubopt.solve(instance, start=start, max_moves=1)
    assert result.tables()["moves"]["topic"].to_pylist() == ["small"]


def test_the_status_is_that_within_the_limit():
    instance, start = four_machines("mcss"), as_tables(SPREAD)
    for most, machines in ((3, 4), (4, 3), (7, 3), (8, 2), (None, 2)):
        result = pubsubopt.solve(instance, start=start, max_moves=most)
        assert (result.status, result.bound) == ("optimal", 200 + 10 * machines)
        assert result.metrics["moves"] == 4 * (4 - machines)
        assert (most is not None) == any("within --max-moves" in note for note in result.notes)


def test_machines_keep_their_names_and_new_ones_take_none_that_was_in_use():
    names = {"m1": "east", "m2": "007", "m3": "m9", "m4": "m3"}
    start = {pair: names[machine] for pair, machine in SPREAD.items()}
    instance = four_machines("mcss", **{f"t{t}": 20 for t in range(4)})
    result = pubsubopt.solve(instance, start=as_tables(start), drain=["m9"])
    assert as_rows(result) == {pair: m.replace("m9", "m10") for pair, m in start.items()}


@pytest.mark.parametrize("problem", PLACING)
def test_ids_that_have_gone_or_are_new_cost_no_moves(problem):
    start = {pair: m for pair, m in SPREAD.items() if pair[1] != "t3" and pair[0] != "s0"}
    gone = {("left", "t0"): "m1", ("s1", "ended"): "m4", ("s1", "t2"): "m3"}
    result = pubsubopt.solve(four_machines(problem), start=as_tables(start | gone), max_moves=0)
    assert result.status == "optimal"
    assert (result.metrics["moves"], result.metrics["pairs_started"]) == (0, 5)
    assert start.items() <= as_rows(result).items()


@pytest.mark.parametrize("problem", PLACING)
def test_a_drain_moves_the_pairs_of_a_silent_topic_too(problem):
    instance, start = four_machines(problem, t1=0), as_tables(SPREAD)
    result = pubsubopt.solve(instance, start=start, drain="m2", max_moves=0)
    assert (result.metrics["moves"], result.metrics["pairs_stopped"]) == (4, 0)
    assert as_rows(result).keys() == SPREAD.keys()


def test_a_better_plan_from_the_search_stops_no_silent_pair(monkeypatch):
    monkeypatch.setattr(placement, "_LARGEST_TO_MINIMISE", 0)
    monkeypatch.setattr(placement._Steps, "_descend", lambda *_: None)
    result = pubsubopt.solve(four_machines("mcss", t1=0), start=as_tables(SPREAD))
    assert (result.metrics["machines"], result.metrics["pairs_stopped"]) == (2, 0)


def test_a_machine_that_has_left_the_fleet_is_drained():
    start = {pair: machine.replace("m4", "sold") for pair, machine in SPREAD.items()}
    result = pubsubopt.solve(four_machines("maxdatarcvd"), start=as_tables(start), max_moves=0)
    assert (result.metrics["before"]["objective"], result.objective) == (120, 160)
    assert result.tables()["moves"]["from"].to_pylist() == ["sold"] * 4


@pytest.mark.parametrize("problem", PLACING)
def test_without_a_model_the_moves_still_buy_a_better_plan(problem, monkeypatch):
    monkeypatch.setattr(placement, "_LARGEST_MODEL", 0)
    monkeypatch.setattr(placement, "_LARGEST_TO_MINIMISE", 0)
    monkeypatch.setattr(placement.Unlimited, "run", lambda self, _: self._moves.plan)
    own = {"tau": 3000} if problem == "mcss" else {}
    instance = pubsubopt.generate(
        "spotify", problem, scale=0.0002, **own, **{"machines": 20} if not own else {}
    )
    rows = as_rows(pubsubopt.solve(instance, "rsp-ffbp" if own else "gs"))
    results = [pubsubopt.solve(instance, start=as_tables(rows), max_moves=n) for n in (0, 20, 200)]
    objectives = [result.objective for result in results]
    assert objectives == sorted(set(objectives), reverse=not instance.maximize)
    for most, result in zip((0, 20, 200), results, strict=True):
        assert leaving(instance, rows, [], result) == result.metrics["moves_counted"] <= most


def test_the_check_of_moves_finds_each_fault():
    instance, start = four_machines("mcss"), as_tables(SPREAD)
    plan = as_tables(SPREAD | {("s0", "t0"): "m2", ("s4", "t1"): "new", ("s8", "t2"): "m1"})

    def violations(**terms):
        return pubsubopt.check(instance, plan, start=start, **terms).violations

    assert pubsubopt.check(instance, plan, start=start).metrics["moves"] == 3
    assert violations(max_moves=3) == []
    assert violations(max_moves=2) == [
        "the pairs that leave their machines number 3, over the max_moves of 2"
    ]
    assert violations(max_moves=2, drain="m3") == [
        "machine 'm3' is drained, and its pairs number 3"
    ]
    stopped = as_tables({pair: m for pair, m in SPREAD.items() if pair[0] != "s0"})
    verdict = pubsubopt.check(four_machines("maxdatarcvd"), stopped, start=start, max_moves=0)
    assert (verdict.valid, verdict.metrics["moves"], verdict.metrics["pairs_stopped"]) == (
        False,
        0,
        1,
    )


@pytest.mark.parametrize(
    "method",
    [row for row in METHODS if row.name not in ("auto", "ilp")],
    ids=lambda row: f"{row.problem}-{row.name}",
)
def test_every_other_method_and_problem_refuses_by_name(method):
    instance, name = pubsubopt.example(f"{method.problem}-tiny"), method.name
    for terms in ({"max_moves": 1}, {"drain": "m1"}):
        with pytest.raises(
            pubsubopt.InputError,
            match=name if PROBLEMS[method.problem].counts_moves else method.problem,
        ):
            pubsubopt.solve(instance, name, start=as_tables(SPREAD), **terms)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_moves": -1}, "a whole number, 0 or more"),
        ({"max_moves": 1.5}, "a whole number, 0 or more"),
        ({"drain": [None]}, "a machine's name"),
        ({"drain": "m22"}, "unknown machine 'm22'. Did you mean 'm2'"),
        ({"drain": "m1", "start": None}, "--drain needs --start"),
        ({"max_moves": 1, "method": "ilp", "formulation": "arcflow"}, "arcflow model cannot count"),
    ],
)
def test_wrong_terms(arguments, message):
    with pytest.raises(pubsubopt.InputError, match=message):
        pubsubopt.solve(four_machines("mcss"), **{"start": as_tables(SPREAD)} | arguments)


def test_a_choice_of_machine_type_refuses_a_limit():
    data = four_machines("mcss").tables()
    instance = pubsubopt.from_tables("mcss", **data, period=1, vm="best", message_size=100)
    with pytest.raises(pubsubopt.InputError, match="not --vm best"):
        pubsubopt.solve(instance, start=as_tables(SPREAD), max_moves=1)


@pytest.fixture
def two_types(tmp_path):
    """Two of the small type cost as much as a large one, and either fleet takes all the pairs."""
    (tmp_path / "vms.csv").write_text("vm,vm_price,capacity\nlarge,0.2,200\nsmall,0.1,100")
    data = four_machines("mcss").tables()
    return pubsubopt.from_tables(
        "mcss", **data, period=1, vm="best", catalogue=tmp_path / "vms.csv"
    )


def test_of_two_types_that_cost_the_same_the_one_with_fewer_moves_is_best(two_types):
    start = {pair: "east" if pair[1] < "t2" else "west" for pair in SPREAD}
    result = pubsubopt.solve(two_types, start=as_tables(start))
    assert (result.status, result.metrics["vm"], as_rows(result)) == ("optimal", "small", start)
    assert [(row["objective"], row["moves"]) for row in result.metrics["vms"]] == [
        (146, 0),
        (146, 8),
    ]
    assert "priced as if it ran on small" in result.notes[0]


def test_each_type_counts_its_moves_from_the_start_as_it_was(two_types, tmp_path):
    """As with one folder for --start and --out, where the plans are saved on the way."""
    first, folder = pubsubopt.solve(four_machines("mcss"), "gsp-cbp"), tmp_path / "plan"
    first.save(folder)
    result = pubsubopt.solve(
        two_types, start=folder, on_progress=lambda so_far: so_far.save(folder)
    )
    assert (result.metrics["vm"], as_rows(result)) == ("small", as_rows(first))


@pytest.mark.parametrize("problem", ["b3m", "fb3m", "wtco", "sa"])
def test_the_plan_of_another_instance_is_mended(problem):
    """Instances of one family share most ids and nothing else."""
    instances = [random_instance(problem, seed, "whole") for seed in range(25)]
    instances = [instance for instance in instances if infeasibility_of(instance) is None]
    heuristic = {"wtco": "grmaw", "sa": "balance"}.get(problem, "greedy")
    mend, validity = find_problem(problem).start.args[0], Counter()
    for old, new in zip(instances, instances[1:] + instances[:1], strict=True):
        if problem == "sa" and old.interests.faces.shape[1] != new.interests.faces.shape[1]:
            continue
        start, _ = read_plan(new, pubsubopt.solve(old, heuristic))
        validity[check_plan(new, start).strict] += 1
        assert check_plan(new, mend(new, start, 0, Deadline())).strict
    assert validity[False] >= 3


def test_a_mended_start_is_what_the_search_has_to_beat():
    old = pubsubopt.example("wtco")
    start, data = pubsubopt.solve(old, "ilp"), old.tables()
    data["subscriptions"] = data["subscriptions"].slice(3)
    new = pubsubopt.from_tables("wtco", **data)
    warm, cold = (pubsubopt.solve(new, timeout=0, start=plan) for plan in (start, None))
    assert warm.metrics["before"] == {"objective": start.objective, "valid": False}
    assert warm.metrics["after"]["objective"] == warm.objective < cold.objective


def test_the_manual():
    text, names = (ROOT / "docs/replanning.md").read_text(), {}
    for block in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(block, names)
    assert names["result"].metrics["drained"] == ["west"]
