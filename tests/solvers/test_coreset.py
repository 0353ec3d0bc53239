"""The mathematics of `coreset`, on shards in this process."""

from contextlib import nullcontext

import numpy as np
import pytest

import pubsubopt
from pubsubopt.formulations.b3m.coverage import transposed
from pubsubopt.heuristics.cores import Graph, followers_of_any, grow_cores
from pubsubopt.problems.registry import PROBLEMS
from pubsubopt.solvers.problem import find_problem
from pubsubopt.solvers.spark.coreset import sa
from pubsubopt.solvers.spark.instance import OnSpark
from support import check_plan, methods_of
from support.brute_force import optimum
from support.shards import InProcess, in_shards
from support.tiny import RATE_KINDS, random_instance

WITH_TOPICS = ["mcss", "maxdatarcvd", "b3m", "fb3m"]


def checked(instance, result):
    if instance.problem in ("b3m", "fb3m"):
        return check_plan(instance, result._plan)
    return pubsubopt.check(instance, result)


def test_it_runs_only_by_name():
    assert not any("coreset" in methods_of(problem) for problem in PROBLEMS)
    assert {p for p in PROBLEMS if find_problem(p).methods[-1].name != "coreset"} == {
        "wtco",
        "cluster",
    }
    with pytest.raises(pubsubopt.InputError, match="dcmaw"):
        pubsubopt.solve(pubsubopt.example("wtco"), "coreset")
    with pytest.raises(pubsubopt.InputError, match="--start needs auto or ilp"):
        pubsubopt.solve(pubsubopt.example("b3m"), "coreset", start={})


@pytest.mark.parametrize("problem", WITH_TOPICS)
def test_no_core_gives_a_bound(problem):
    """The cores are far too small to hold an optimum, or else hold the whole instance."""
    for seed in range(6):
        instance = random_instance(problem, seed, RATE_KINDS[seed % 4])
        options = {"size": (1, 3, 1000)[seed % 3], "rounds": 2}
        options |= {} if problem == "maxdatarcvd" else {"sweeps": 3}
        result = pubsubopt.solve(in_shards(instance, 1 + seed % 6), "coreset", options=options)
        if (best := optimum(instance)) is None:
            assert result.status == "infeasible"
            continue
        sign, slack = -1 if instance.maximize else 1, 1e-12 * best
        assert sign * result.bound - slack <= sign * best <= sign * result.objective + slack
        assert "model" not in result.bound_source and not result.notes
        verdict = checked(instance, result)
        assert verdict.valid and verdict.objective == pytest.approx(result.objective, rel=1e-12)


@pytest.mark.parametrize("backend", ["highs", "ortools"])
@pytest.mark.parametrize("problem", ["maxdatarcvd", "b3m", "fb3m"])
def test_a_core_that_holds_everything_gives_the_optimum(problem, backend):
    instance = random_instance(problem, 1, topics=12, subscribers=14, pairs=50)
    instance = pubsubopt.example("b3m") if problem == "b3m" else instance
    options = {"rounds": 1} | ({} if problem == "maxdatarcvd" else {"sweeps": 1})
    result = pubsubopt.solve(in_shards(instance, 5), "coreset", backend=backend, options=options)
    assert result.metrics["cores"] >= 1
    assert result.objective == pytest.approx(pubsubopt.solve(instance, "ilp").objective, rel=1e-4)


@pytest.mark.parametrize("problem", ["mcss", "b3m", "fb3m"])
def test_small_cores_improve_on_the_prices_alone(problem):
    family, tau = {"mcss": ("cover", 100), "b3m": ("quorum", 2), "fb3m": ("quorum", 1)}[problem]
    sizes = {"topics": 300, "subscribers": 600, "per_subscriber": 4}
    given = {"capacity": 2000, "traffic_cost": 0.001} if problem == "mcss" else {"budget": "20%"}
    instance = pubsubopt.generate(family, problem, tau=tau, **sizes, **given)
    options = {"size": 100, "rounds": 3, "sweeps": 3}
    result = pubsubopt.solve(in_shards(instance, 5), "coreset", options=options)
    assert result.metrics["cores"] > 3
    assert (result.objective - result.metrics["before_cores"]) * (
        1 if instance.maximize else -1
    ) > 0
    assert checked(instance, result).valid and result.bound_rests_on == "pubsubopt"


def test_a_local_instance_gets_local_results_that_name_the_machine_type(monkeypatch):
    def on_spark(spark, tables, problem, **settings):
        return in_shards(pubsubopt.from_tables(problem, **tables, **settings), 2)

    monkeypatch.setattr("pubsubopt.solvers.spark.engine.spark_session", nullcontext)
    monkeypatch.setattr("pubsubopt.solvers.spark.engine.on_spark", on_spark)
    data, heard = pubsubopt.example("mcss").tables(), []
    instance = pubsubopt.from_tables("mcss", **data, message_size=100, period=1, vm="best")
    result = pubsubopt.solve(instance, "coreset", on_progress=heard.append)
    assert result.metrics["vm"] == result.metrics["vms"][0]["vm"]
    assert {type(own._instance).__name__ for own in [*heard, result]} == {"Mcss"}
    assert check_plan(heard[0]._instance, heard[0]._plan).objective == heard[0].objective


def test_cores_are_connected_and_share_no_subscriber():
    workload = pubsubopt.generate("cover").workload
    followers = transposed(workload.start, workload.topic, workload.topics)
    graph = Graph(workload.start, workload.topic, followers, np.ones(workload.subscribers, bool))
    cores = grow_cores(graph, np.arange(workload.topics), 200, 5)
    members = [followers_of_any(followers, topics) for topics in cores]
    assert len(cores) == 5 and all(180 < len(own) <= 200 for own in members)
    assert len(np.unique(np.concatenate(members))) == sum(map(len, members))
    for topics, own in zip(cores, members, strict=True):
        shared = workload.audience[topics].sum() - len(own)
        assert shared >= 0.9 * len(topics)  # a tree on the topics has about as many edges


def test_cores_take_machines_off_a_cover():
    instance = pubsubopt.generate("cover", topics=1000, subscribers=1000, capacity=2000)
    result = pubsubopt.solve(in_shards(instance, 2), "coreset", options={"rounds": 6, "sweeps": 5})
    assert result.objective < result.metrics["before_cores"] and checked(instance, result).valid


def test_cores_beat_the_greedy_on_quorums():
    instance = pubsubopt.generate("quorum", topics=100, subscribers=500, per_subscriber=3, tau=3)
    options = {"rounds": 4, "sweeps": 3, "size": 100}
    result = pubsubopt.solve(in_shards(instance, 2), "coreset", options=options)
    assert result.objective > pubsubopt.solve(instance, "greedy").objective


def test_slp_is_the_same_for_any_number_of_shards(monkeypatch):
    def solved(count):
        def weights(spark, split):
            rows = sa.subscriber_rows(split)
            home = (rows["group"].to_numpy() >> 32) % count
            parts = {n: sa.merge_rows(rows.filter(home == n)) for n in set(home.tolist())}
            return sa.ShardedWeights(InProcess(parts, count), split)

        monkeypatch.setattr("pubsubopt.solvers.spark.coreset.sa.sharded_weights", weights)
        return pubsubopt.solve(OnSpark(None, instance), "coreset", options={"steps": "paper"})

    instance = pubsubopt.generate("groups", subscribers=600, brokers=6, out_degree=3, max_delay=2)
    one, four = solved(1), solved(4)
    assert (one.objective, one.metrics) == (four.objective, four.metrics)
    assert one.metrics["filters_cover_all"] and one.metrics["rounds"] > 3
    assert one.metrics["coreset_size"] < 600 and check_plan(instance, one._plan).valid
