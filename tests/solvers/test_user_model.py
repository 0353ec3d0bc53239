"""`model`: side constraints against brute force, and additions that cannot work."""

import itertools
import random

import highspy
import pulp
import pytest

import pubsubopt
from pubsubopt.problems.registry import PROBLEMS
from pubsubopt.solvers.backends.choice import BACKENDS
from support.brute_force import optimum
from support.tiny import random_instance, tables

PLAN_VARIABLES = {
    "mcss": ("serve", "assignments", ("subscriber", "topic", "machine")),
    "maxdatarcvd": ("serve", "assignments", ("subscriber", "topic", "machine")),
    "b3m": ("select", "selected", ("topic",)),
    "fb3m": ("select", "selected", ("topic",)),
    "wtco": ("link", "overlay", ("a", "b")),
    "sa": ("attach", "attachments", ("subscriber", "broker")),
    "cluster": ("connect", "connections", ("client", "machine")),
}
SMALL = {
    "mcss": {"topics": 3, "subscribers": 2, "pairs": 4},
    "maxdatarcvd": {"topics": 3, "subscribers": 2, "pairs": 4},
}


def chosen_in(result):
    _, table, columns = PLAN_VARIABLES[result.problem]
    rows = result.tables()[table].select(columns).to_pylist()
    return {row[columns[0]] if len(columns) == 1 else tuple(row.values()) for row in rows}


def candidate_plans(problem, keys):
    """Every set of the variables that could be a plan."""
    if problem in ("b3m", "fb3m", "wtco"):
        options = [[None, key] for key in keys]
    else:
        groups = itertools.groupby(sorted(keys), lambda key: key[:-1])
        options = [[None, *own] for _, own in groups]
    return ({*picked} - {None} for picked in itertools.product(*options))


def objective_of(instance, chosen):
    _, table, columns = PLAN_VARIABLES[instance.problem]
    rows = [key if isinstance(key, tuple) else (key,) for key in chosen]
    plan = {name: [row[at] for row in rows] for at, name in enumerate(columns)}
    verdict = pubsubopt.check(instance, {table: plan})
    return verdict.objective if verdict.valid else None


@pytest.mark.parametrize("problem", ["mcss", "maxdatarcvd", "b3m", "fb3m", "wtco"])
def test_random_side_constraints_against_brute_force(problem):
    outcomes = set()
    for seed in range(12):
        rng, instance = (
            random.Random(seed),
            random_instance(problem, seed, **SMALL.get(problem, {})),
        )
        model = pubsubopt.model(instance, **{"machines": 4} if problem == "mcss" else {})
        variables = model.variables[PLAN_VARIABLES[problem][0]]
        if not 0 < len(variables) <= (16 if problem in SMALL else 10):
            continue
        sides = []
        for _ in range(2):
            terms = {key: rng.choice([-1, 1, 2, 0.5]) for key in rng.choices(list(variables), k=3)}
            sides.append((terms, rng.choice([-1, 0, 1, 1.5])))
            model.problem += (
                pulp.lpSum(a * variables[key] for key, a in terms.items()) >= sides[-1][1]
            )

        def keeps(chosen, sides=sides):
            return all(sum(terms.get(key, 0) for key in chosen) >= least for terms, least in sides)

        plans = filter(keeps, candidate_plans(problem, variables))
        found = [it for plan in plans if (it := objective_of(instance, plan)) is not None]
        result = model.solve(backend=list(BACKENDS)[seed % 3])
        outcomes.add(result.status)
        assert result.status == ("optimal" if found else "infeasible"), seed
        if found:
            assert result.objective == pytest.approx((max if instance.maximize else min)(found))
            assert keeps(chosen_in(result))
    assert "optimal" in outcomes


@pytest.mark.parametrize("problem", PROBLEMS)
def test_without_additions_it_has_the_optimum_and_a_barred_choice_is_not_made(problem):
    instance = pubsubopt.example(f"{problem}-tiny")
    model = pubsubopt.model(instance)
    result = model.solve()
    assert (result.status, result.objective) == ("optimal", pytest.approx(optimum(instance)))
    barred = max(chosen_in(result))
    model.variables[PLAN_VARIABLES[problem][0]][barred].upBound = 0
    again = model.solve()
    assert again.status == "infeasible" or barred not in chosen_in(again)


def two_topics(**parameters):
    data = tables({"a b/=(é)": 5, "x" * 200: 4}, {"ann": ["a b/=(é)"], "bo-b": ["x" * 200]})
    return pubsubopt.from_tables(parameters.pop("problem", "mcss"), **data, **parameters)


def test_a_fleet_that_is_too_small_proves_nothing_beyond_it():
    model = pubsubopt.model(two_topics(capacity=100), machines=1)
    host = model.variables["host"]
    model.problem += host["a b/=(é)", "m1"] + host["x" * 200, "m1"] <= 1
    result = model.solve()
    assert (result.status, result.bound) == ("unknown", 2)
    assert any("on up to 1 machines" in note for note in result.notes)


@pytest.mark.parametrize(("relay", "weight"), [({}, 22), ({"relay": 0.5}, 21.5)])
def test_a_constraint_can_call_for_a_link_that_carries_no_topic(relay, weight):
    places = {"a": 0, "b": 10, "e": 20, "c": -1, "d": -2} | relay
    instance = pubsubopt.from_tables(
        "wtco",
        subscriptions={"subscriber": list("abecd"), "topic": list("tttss")},
        nodes={"node": list(places), "x0": list(places.values())},
    )
    model = pubsubopt.model(instance)
    model.problem += sum(x for ends, x in model.variables["link"].items() if "a" in ends) >= 2
    result = model.solve()
    assert (result.status, result.objective) == ("optimal", weight)
    assert pubsubopt.check(instance, result).valid


@pytest.mark.parametrize(("problem", "given"), [("mcss", {}), ("maxdatarcvd", {"machines": 1})])
def test_a_constraint_can_call_for_a_topic_without_messages(problem, given):
    data = tables({"busy": 1, "quiet": 0}, {"ann": ["busy", "quiet"]})
    model = pubsubopt.model(pubsubopt.from_tables(problem, **data, capacity=9, **given))
    model.problem += sum(model.variables["serve"].values()) >= 2
    result = model.solve()
    assert (result.status, len(chosen_in(result))) == ("optimal", 2)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_machine_with_a_very_light_topic_counts_as_used(backend):
    data = tables({"big": 4e8, "light": 1}, {"ann": ["big"], "bo": ["light"]})
    model = pubsubopt.model(pubsubopt.from_tables("mcss", **data, capacity=8e8, traffic_cost=0.01))
    model.problem += sum(model.variables["used"].values()) <= 1
    assert model.solve(backend).objective is None


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("through_a_variable", [False, True])
def test_large_numbers_do_not_hide_a_broken_constraint(backend, through_a_variable):
    model = pubsubopt.model(two_topics(problem="b3m", budget=9))
    one, other = model.variables["select"].values()
    if through_a_variable:
        both = model.problem.add_variable("both", -1e8, 1e8)
        model.problem += both == one + other
        model.problem += both <= 1
    else:
        model.problem += 1e9 * one + 10 * other <= 1e9 + 9
    result = model.solve(backend)
    assert result.objective in (None, 0, 1) and result.bound >= 1


@pytest.mark.parametrize("problem", ["b3m", "fb3m"])
def test_a_subscriber_who_needs_nothing_is_satisfied(problem):
    data = tables({"busy": 1, "quiet": 0}, {"ann": ["busy"], "idle": ["quiet"]})
    for value, status in ((1, "optimal"), (0, "infeasible")):
        model = pubsubopt.model(pubsubopt.from_tables(problem, **data, budget=1))
        model.problem += model.variables["satisfy"]["idle"] == value
        assert model.solve().status == status


def test_what_cannot_be_passed_on_is_refused():
    model = pubsubopt.model(two_topics(problem="fb3m", budget=9))
    model.variables["satisfy"]["ann"].cat = "Integer"
    with pytest.raises(pubsubopt.InputError, match="category"):
        model.solve()
    model.problem.sos1["one"] = {x: at for at, x in enumerate(model.variables["select"].values())}
    with pytest.raises(pubsubopt.InputError, match="special ordered sets"):
        model.solve()


def test_a_subscriber_cannot_be_kept_unsatisfied_on_paper_alone():
    model = pubsubopt.model(two_topics(problem="b3m", budget=9))
    model.problem += model.variables["satisfy"]["ann"] == 0
    result = model.solve()
    assert (result.status, result.objective, chosen_in(result)) == ("optimal", 1, {"x" * 200})


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_variable_of_ones_own(backend):
    model = pubsubopt.model(two_topics(problem="b3m", budget=9))
    spare = model.problem.add_variable("spare", -3, -1.5)
    model.problem += pulp.lpSum(model.variables["select"].values()) - spare == 3.25
    assert model.solve(backend).objective == 1


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        (lambda model, x: x + 1, "objective was changed"),
        (lambda model, x: x <= model.problem.add_variable("free"), "'free' needs a lower and"),
        (lambda model, x: x <= model.problem.add_variable(x.name, 0, 1), "the same name"),
    ],
)
@pytest.mark.filterwarnings("ignore:Overwriting")
def test_a_malformed_addition_is_named(addition, message):
    model = pubsubopt.model(two_topics(problem="b3m", budget=9))
    model.problem += addition(model, model.variables["select"]["x" * 200])
    with pytest.raises(pubsubopt.InputError, match=message):
        model.solve()


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
def test_a_written_model_names_any_id(suffix, tmp_path):
    path, highs = tmp_path / f"model{suffix}", highspy.Highs()
    pubsubopt.solve(two_topics(capacity=100), "ilp", formulation="paper", write_model=path)
    highs.silent()
    highs.readModel(str(path))
    read = highs.getLp()
    assert {"serve(ann)(a%20b%2F%3D%28%C3%A9%29)(m1)", "serve(bo%2Db)(#2)(m1)"} < {*read.col_names_}
    assert {"need(ann)", "limit(capacity)(m1)"} < {*read.row_names_}
