"""`solve` as a program calls it."""

import signal
from dataclasses import replace

import highspy
import pytest

import pubsubopt
from pubsubopt.core import model
from pubsubopt.heuristics.mcss.selection import greedy_selection
from pubsubopt.solvers.problem import Method, find_problem
from support import METHODS
from support.tiny import tables

ALL_FORMULATIONS = [
    (method.problem, name) for method in METHODS if method.searches for name in method.formulations
]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "gsp-cpb"}, "Did you mean 'gsp-cbp'"),
        ({"backend": "cplex"}, "unknown backend"),
        ({"timeout": -1}, "timeout is -1"),
        ({"timeout": float("nan")}, "timeout is nan"),
        ({"gap": 5}, "gap is 5"),
        ({"threads": 0}, "threads is 0"),
        ({"method": "gsp-cbp", "options": {"step": "c"}}, "Did you mean 'steps'"),
        ({"method": "gsp-cbp", "options": {"steps": "z"}}, "must be one of a, b, c, d, e"),
        ({"method": "gsp-cbp", "formulation": "paper"}, "needs --method ilp or lp"),
        ({"method": "ilp", "formulation": "papre"}, "Did you mean 'paper'"),
        ({"method": "ilp", "write_model": "model.txt"}, "must end in .mps or .lp"),
        ({"backend": "pulp", "pulp_solver": "gurobbi"}, "Did you mean 'gurobi'"),
        ({"backend": "pulp", "pulp_solver": "mosek"}, "cannot reach the solver 'mosek'"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(pubsubopt.InputError, match=message):
        pubsubopt.solve(pubsubopt.example("mcss-tiny"), **arguments)


WITH_RATES = {
    "mcss": {"capacity": 5},
    "maxdatarcvd": {"machines": 2, "capacity": 5},
    "b3m": {"budget": 0},
    "fb3m": {"budget": 0},
}


@pytest.mark.parametrize(
    "method",
    [method for method in METHODS if method.problem in WITH_RATES],
    ids=lambda method: f"{method.problem}-{method.name}",
)
@pytest.mark.parametrize("follows", [{}, {"s": ["idle"]}], ids=["no pairs", "rate 0"])
def test_nothing_to_do_is_solved_by_the_empty_plan(method, follows):
    data = tables({"idle": 0, "unheard": 99}, follows)
    instance = pubsubopt.from_tables(method.problem, **data, **WITH_RATES[method.problem])
    result = pubsubopt.solve(instance, method.name)
    best = len(follows) if "budget" in instance.parameters else 0  # who needs 0 is satisfied
    assert (result.status, result.objective, result.bound, result.gap) == ("optimal", best, best, 0)
    assert all(len(result.tables()[name]) == 0 for name in instance.plan_schema)


@pytest.mark.parametrize("suffix", [".mps", ".lp"])
@pytest.mark.parametrize(("problem", "formulation"), ALL_FORMULATIONS)
def test_a_written_model_has_the_instances_optimum(problem, formulation, suffix, tmp_path):
    instance, path = pubsubopt.example(f"{problem}-tiny"), tmp_path / f"model{suffix}"
    pubsubopt.solve(instance, "ilp", formulation=formulation, write_model=path, timeout=0)
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    highs.run()
    sign = -1 if instance.maximize and suffix == ".mps" else 1
    assert sign * highs.getObjectiveValue() == pytest.approx(pubsubopt.solve(instance).objective)


@pytest.mark.parametrize(("problem", "formulation"), ALL_FORMULATIONS)
def test_a_model_too_large_for_memory_is_refused(problem, formulation, monkeypatch):
    monkeypatch.setattr(model, "memory_bytes", lambda: 1000)
    with pytest.raises(pubsubopt.InputError, match=r"about [\d,]+ non-zeros .* auto"):
        pubsubopt.solve(pubsubopt.example(problem), "ilp", formulation=formulation)


@pytest.mark.parametrize("problem", ["mcss", "maxdatarcvd"])
def test_a_start_is_kept_when_there_is_no_time_to_beat_it(problem):
    instance = pubsubopt.example(problem)
    best, hasty = pubsubopt.solve(instance, "ilp"), pubsubopt.solve(instance, "ilp", timeout=0)
    assert (hasty.status, hasty.stopped) == ("feasible", "timeout")
    assert hasty.objective != best.objective
    assert pubsubopt.solve(instance, "ilp", timeout=0, start=best).objective == best.objective


def test_a_start_that_fails_the_check_is_reported():
    start = {"assignments": {"subscriber": [], "topic": [], "machine": []}}
    result = pubsubopt.solve(pubsubopt.example("mcss-tiny"), start=start)
    assert result.status == "optimal"
    assert "the start needs mending" in result.notes[0]


def test_a_search_stops_at_the_gap_asked_for():
    result = pubsubopt.solve(pubsubopt.example("maxdatarcvd"), "ilp", gap=0.2)
    assert (result.status, result.stopped, result.metrics["formulation"]) == (
        "feasible",
        "done",
        "none",
    )
    assert 0 < result.gap <= 0.2


def test_a_bound_past_a_checked_plan_is_no_proof(monkeypatch):
    instance, record = pubsubopt.example("mcss"), find_problem("mcss")
    heuristic = pubsubopt.solve(instance, "rsp-ffbp")

    def faulty(search):
        search.best.prove(heuristic.objective + 1, "a faulty solver")
        search.best.offer(heuristic._plan, "heuristic")

    methods = (Method("faulty", faulty),)
    monkeypatch.setattr("pubsubopt.solvers.mcss.PROBLEM", replace(record, methods=methods))
    result = pubsubopt.solve(instance, "faulty")
    assert (result.status, result.bound) == ("feasible", heuristic.bound)
    assert "a faulty solver was discarded" in result.notes[0]


def test_a_whole_objective_must_meet_its_bound_to_the_last_unit():
    """Two machines do, and first fit takes three: a difference of 1 in 4e14."""
    rates = dict(zip("abcdef", [4e13, 4e13, 3e13, 3e13, 3e13, 3e13], strict=True))
    data = tables(rates, {"s": rates})
    instance = pubsubopt.from_tables("mcss", **data, capacity=20e13, traffic_cost=1)
    result = pubsubopt.solve(instance, "gsp-ffbp")
    assert (result.status, result.objective, result.bound) == ("feasible", 4e14 + 3, 4e14 + 2)


def test_ctrl_c_during_a_heuristic_ends_a_comparison(monkeypatch):
    def interrupted(instance):
        signal.raise_signal(signal.SIGINT)
        return greedy_selection(instance)

    monkeypatch.setattr("pubsubopt.solvers.mcss.paper.greedy_selection", interrupted)
    results = pubsubopt.gap(pubsubopt.example("mcss-tiny")).results
    assert [(result.stopped, result.objective) for result in results] == [("interrupted", 66)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda instance: pubsubopt.check("folder", "plan"), "check takes an instance"),
        (lambda instance: pubsubopt.gap("folder"), "gap takes an instance"),
        (lambda instance: pubsubopt.check(instance, 7), "a dict with its tables: assignments"),
        (lambda instance: pubsubopt.load(None), "the path of a folder"),
        (lambda instance: pubsubopt.solve(instance, options="steps=a"), "must be a dict"),
        (
            lambda instance: pubsubopt.from_tables("mcss", **tables({b"\xff": 1}, {}), capacity=1),
            "'topic' is not text",
        ),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(call, message):
    with pytest.raises(pubsubopt.InputError, match=message):
        call(pubsubopt.example("mcss-tiny"))
