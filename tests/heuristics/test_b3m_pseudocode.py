"""The greedy kernels and the paper's bounds against a plain reading of Setty et al."""

import numpy as np
import pytest

import pubsubopt
from pubsubopt.core.deadline import Deadline
from pubsubopt.solvers.b3m.paper import greedy_runs
from support.brute_force import allowance, optimum, pairs_of, satisfaction
from support.tiny import random_instance, tables


def interests(instance):
    rate, follows = instance.workload.rate.tolist(), {}
    for subscriber, topic in pairs_of(instance.workload):
        follows.setdefault(subscriber, []).append(topic)
    need = {
        v: min(instance.tau.item(), sum(rate[t] for t in topics)) for v, topics in follows.items()
    }
    return rate, follows, need


def greedy(instance, per_cost):
    """Algorithms 1 and 2, or 4 to 6, with every score worked out afresh at every step."""
    rate, follows, need = interests(instance)
    cost, binary = instance.cost.tolist(), instance.problem == "b3m"
    remaining = {
        v: need[v] * (1 - binary * allowance(instance.tau.item(), *rate) / 2) for v in need
    }
    audience = [[v for v in follows if t in follows[v]] for t in range(len(rate))]

    def score(t):
        h = 0.0
        for v in audience[t]:
            if (rem := remaining[v]) > 0:
                h += min(1, rate[t] / rem) if binary else 1 / need[v] * min(rem, rate[t])
        return h / max(cost[t], 1e-290) if per_cost else h

    left, chosen, spent = list(range(len(rate))), [], 0.0
    while left and score(t := max(left, key=score)) > 0:
        left.remove(t)
        if spent + cost[t] <= instance.budget * (1 + allowance(instance.budget, *cost) / 2):
            chosen.append(t)
            spent += cost[t]
            for v in audience[t]:
                remaining[v] -= rate[t]
    return chosen


def upper_bound(instance):
    """Algorithm 3, and the one more of Theorem V.4."""
    rate, follows, need = interests(instance)
    least = {v: min((rate[t] for t in follows[v] if rate[t]), default=0) for v in follows}
    spent = np.cumsum(sorted(max(need[v], least[v]) if need[v] else 0 for v in follows))
    return np.count_nonzero(spent <= instance.budget) + (instance.problem == "fb3m")


@pytest.mark.parametrize("kind", ["whole", "decimal", "irrational", "wide"])
@pytest.mark.parametrize("problem", ["b3m", "fb3m"])
def test_the_same_topics_in_the_same_order(problem, kind):
    for seed in range(60):
        size = {"topics": 200, "subscribers": 150, "pairs": 700} if seed < 4 else {}
        instance = random_instance(problem, seed, kind, **size)
        expected = [greedy(instance, True), greedy(instance, False)][: 1 + instance.fractional]
        for eager in (False, True):
            runs = greedy_runs(instance, Deadline(), eager=eager)
            assert [run.order.tolist() for run in runs] == expected
        best = max(satisfaction(instance, set(chosen)) for chosen in expected)
        assert pubsubopt.solve(instance, "greedy").objective == pytest.approx(best)


@pytest.mark.parametrize("problem", ["b3m", "fb3m"])
def test_the_papers_bound_is_given_for_normalized_costs_alone(problem):
    for seed in range(60):
        instance = random_instance(problem, seed)
        own_costs = "cost" in instance.tables()["topics"].column_names
        reported = pubsubopt.solve(instance, "greedy").metrics["paper_bound"]
        assert reported == (None if own_costs else upper_bound(instance))


def test_the_guarantee_of_theorem_v3():
    for seed in range(40):
        instance = random_instance("fb3m", seed)
        assert pubsubopt.solve(instance, "greedy").objective >= 0.316 * optimum(instance)


def test_type_r_alone_can_be_arbitrarily_poor():
    """The example of section V-A, with x = 9."""
    data = tables({"t1": 1, "t2": 1}, {"s": ["t1"], **{f"s{v}": ["t2"] for v in range(9)}})
    data["topics"]["cost"] = [1, 10]
    instance = pubsubopt.from_tables("fb3m", **data, tau=1, budget=10)
    found = {
        kind: pubsubopt.solve(instance, "greedy", options={"type": kind}).objective
        for kind in ("r", "g", "both")
    }
    assert found == {"r": 1, "g": 9, "both": 9}


@pytest.mark.parametrize("problem", ["b3m", "fb3m"])
def test_each_point_of_the_curve_is_a_plan(problem):
    instance = pubsubopt.generate("spotify", problem, scale=0.0001, tau=276)
    result = pubsubopt.solve(instance, "greedy")
    curve = result.metrics["curve"]
    assert curve[0] == [0, 0]
    assert curve[-1] == pytest.approx([result.metrics["cost"], result.objective])
    assert len(curve) > 10 and np.all(np.diff(curve, axis=0) >= 0)
    orders = [run.order.tolist() for run in greedy_runs(instance, Deadline())]
    prefixes = [order[:n] for order in orders for n in range(len(order) + 1)]
    for cost, objective in curve:
        plans = [set(prefix) for prefix in prefixes if instance.cost[prefix].sum() == cost]
        assert pytest.approx(objective) in [satisfaction(instance, plan) for plan in plans]
