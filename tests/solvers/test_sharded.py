"""The Spark engine on shards in this process, against the local engine and brute force."""

import random
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import pubsubopt
from pubsubopt.bounds.mcss.lagrangian import Lagrangian
from pubsubopt.core.arrow import numbered
from pubsubopt.core.deadline import Deadline
from pubsubopt.core.pieces import whole
from pubsubopt.core.table import Table
from pubsubopt.formulations.mcss.choices import presolve
from pubsubopt.problems.certificate import read_multipliers, tables_of
from pubsubopt.problems.placement import Chunks
from pubsubopt.solvers.certifying import rechecked
from pubsubopt.solvers.problem import find_problem
from pubsubopt.solvers.spark import ordered
from pubsubopt.solvers.spark.assigning import assign_pairs
from pubsubopt.solvers.spark.certificates import rechecked_in_shards
from pubsubopt.solvers.spark.instance import EachTypeOnSpark
from pubsubopt.solvers.spark.mcss_shards import ShardedChoices, ShardedLagrangian
from support import check_plan, infeasibility_of
from support.brute_force import optimum
from support.shards import InProcess, in_shards
from support.tiny import (
    RATE_KINDS,
    random_instance,
    tables,
    with_own_subscribers,
    with_several_limits,
)

LARGER = {"topics": 12, "subscribers": 40, "pairs": 160}


def checked(instance, result):
    """What the local checker says of the rows that the shards would write."""
    if instance.problem in ("b3m", "fb3m"):
        return check_plan(instance, result._plan)
    return pubsubopt.check(instance, result)


@pytest.mark.parametrize("kind", RATE_KINDS)
@pytest.mark.parametrize(
    ("problem", "method"), [("mcss", "gsp-cbp"), ("maxdatarcvd", "gs"), ("maxdatarcvd", "mkpbs")]
)
def test_the_papers_methods_give_the_local_result_for_any_number_of_shards(problem, method, kind):
    for seed in range(20):
        instance = random_instance(problem, seed, kind, **LARGER)
        options = {"steps": "bcde"[seed % 4]} if problem == "mcss" else {}
        local = pubsubopt.solve(instance, method, options=options)
        result = pubsubopt.solve(in_shards(instance, 1 + seed % 10), method, options=options)
        assert result.objective == local.objective
        if local.status == "infeasible":
            facts, expected = (r.metrics["infeasibility"] for r in (result, local))
            assert facts["would_do"] == expected["would_do"]
            assert facts["subscribers_short"] == expected["subscribers_short"]
            continue
        verdict, losses = checked(instance, result), ("subscribers_losing", "largest_losses")
        others = {name: value for name, value in result.metrics.items() if name not in losses}
        assert others == pytest.approx({name: local.metrics[name] for name in others})
        assert [*map(result.metrics.get, losses)] == [*map(verdict.metrics.get, losses)]
        assert len(result.tables().get("dropped", ())) == local.metrics["pairs_dropped"]
        assert verdict.valid and verdict.objective == pytest.approx(local.objective, rel=1e-14)


@pytest.mark.parametrize("kind", RATE_KINDS)
@pytest.mark.parametrize("problem", ["mcss", "maxdatarcvd", "b3m", "fb3m"])
def test_bound_optimum_and_plan_stand_in_order(problem, kind):
    for seed in range(6):
        instance = random_instance(problem, seed, kind)
        best, result = optimum(instance), pubsubopt.solve(in_shards(instance, 1 + seed % 6))
        if best is None:
            assert result.status == "infeasible"
            continue
        sign, slack = -1 if instance.maximize else 1, 1e-12 * best
        assert sign * result.bound - slack <= sign * best <= sign * result.objective + slack
        assert not any("discarded" in note for note in result.notes)
        verdict = checked(instance, result)
        assert verdict.valid and verdict.objective == pytest.approx(result.objective, rel=1e-12)


def test_shards_honour_real_units_and_required_topics():
    for seed in range(20):
        instance = with_several_limits(random_instance("mcss", seed), seed)
        best, sharded = optimum(instance), in_shards(instance, 1 + seed % 4)
        paper, result = (pubsubopt.solve(sharded, method) for method in ("gsp-cbp", "auto"))
        assert paper.objective == pubsubopt.solve(instance, "gsp-cbp").objective
        if best is not None:
            assert result.bound <= best * (1 + 1e-12) and checked(instance, result).valid


def sized(problem, topics, follows, **parameters):
    """From {topic: (rate, size)}."""
    data = tables({topic: rate for topic, (rate, _) in topics.items()}, follows)
    data["topics"]["size"] = [size for _, size in topics.values()]
    return pubsubopt.from_tables(problem, **data, **parameters)


@pytest.mark.parametrize("heavy", [20, 30, 40])
def test_what_would_do_serves_every_shard(heavy):
    """One shard needs more bytes, and another more messages."""
    topics, follows = {"heavy": (1, heavy), "busy": (15, 0)}, {"a": ["heavy"], "d": ["busy"]}
    limits = {"max_out": "10 B/s", "max_messages": "10/s", "period": 1}
    instance = sized("mcss", topics, follows, **limits)
    sharded = in_shards(instance, 2)
    found = infeasibility_of(sharded)
    assert len(sharded.shards.collect()) == 2 and found == infeasibility_of(instance)
    assert (
        infeasibility_of(sized("mcss", topics, follows, **limits | found.facts["would_do"])) is None
    )


def test_an_open_need_takes_a_machine_though_its_pairs_weigh_nothing():
    instance = sized(
        "mcss", {"a": (1, 1), "b": (1, 1)}, {"s": "ab"}, tau=1, max_in="9 B/s", period=1
    )
    result = pubsubopt.solve(in_shards(instance, 1), "gsp-cbp")
    assert (result.status, result.bound) == ("optimal", 1)


def test_many_equal_shares_pay_for_one_copy_at_the_most():
    """With a limit on hosting alone, no pair's own load hides the rounding of their sum."""
    follows = {f"s{v}": "ab" for v in range(100_000)}
    instance = sized(
        "mcss", {"a": (1, 1e8), "b": (1, 2e8)}, follows, tau=1, max_in="1 GB/s", period=1
    )
    choices = ShardedChoices.of(in_shards(instance, 1))
    spread = ShardedLagrangian(choices, *choices.measures)
    local = Lagrangian(presolve(instance), *choices.measures)
    for _ in range(6):
        spread.sweep(exact=False)
        local.sweep(Deadline(), exact=False)
    assert all(0.999e8 < lagrangian.bound <= 1e8 for lagrangian in (spread, local))


def test_a_fleet_in_real_units_names_the_limit_that_binds():
    fleet = {"machines": 2, "max_bandwidth": "60 B/s", "max_messages": "9/s", "period": 1}
    instance = sized("maxdatarcvd", {"a": (1, 10)}, {"s": "a"}, **fleet)
    assert pubsubopt.solve(in_shards(instance, 1), "gs").metrics["binding_limit"] == "max_bandwidth"


@pytest.mark.parametrize("problem", ["mcss", "maxdatarcvd", "b3m"])
def test_progress_has_whole_plans_and_time_runs_forward(problem):
    instance, heard = pubsubopt.example(problem), []
    result = pubsubopt.solve(in_shards(instance, 2), gap=0.05, on_progress=heard.append)
    for own in (heard[0], heard[-1]):
        verdict = checked(instance, own)
        assert verdict.valid and verdict.objective == own.objective
    times = [moment[0] for moment in result.history]
    assert times == sorted(times)


@pytest.mark.parametrize("kind", RATE_KINDS)
@pytest.mark.parametrize("problem", ["b3m", "fb3m"])
def test_the_quick_bounds_of_b3m_need_no_sort(problem, kind):
    from pubsubopt.bounds.b3m import quick
    from pubsubopt.solvers.spark import b3m_shards as b3m

    for seed in range(25):
        instance = random_instance(problem, seed, kind, **LARGER)
        found = b3m.quick_bounds(in_shards(instance, 1 + seed % 7))
        assert found == pytest.approx(quick.quick_bounds(instance), rel=1e-9)


@pytest.mark.parametrize("problem", ["mcss", "b3m", "fb3m"])
def test_auto_closes_most_of_the_gap_that_the_paper_leaves(problem):
    instance = pubsubopt.generate("spotify", problem, scale=0.001)
    paper = pubsubopt.solve(instance, "gsp-cbp" if problem == "mcss" else "greedy")
    result = pubsubopt.solve(in_shards(instance, 5), gap=paper.gap / 3)
    assert result.gap <= paper.gap / 3 and result.bound_source == "Lagrangian"


def test_one_fraction_gives_every_shard_the_tolerance():
    follows = {f"s{v}": ["whole"] for v in range(9)} | {"odd": ["half"]}
    data = tables({"whole": 3, "half": 0.5}, follows)
    sharded = in_shards(pubsubopt.from_tables("mcss", **data, capacity=9), 4)
    assert all(0.5 in shard.rate for shard in sharded.shards.collect())


@pytest.mark.parametrize(
    ("problem", "served", "violation"),
    [
        ("mcss", [9, 1], None),
        ("mcss", [10], "machine 'm1' carries 22, over its capacity of 20"),
        ("mcss", [4, 5], "gets 0 and needs 2"),
        ("maxdatarcvd", [4, 5], None),
        ("maxdatarcvd", [0, 10], "machine 'm2' carries 22, over its capacity of 20"),
    ],
)
def test_the_checker_sees_faults_that_no_shard_shows_alone(problem, served, violation):
    data = tables({"news": 2}, {f"s{v}": ["news"] for v in range(10)})
    fleet = {"machines": 2} if problem == "maxdatarcvd" else {}
    sharded = in_shards(pubsubopt.from_tables(problem, **data, **fleet, capacity=20), 6)
    machine = np.arange(len(served))
    everything = sharded.shards.map(lambda shard: (shard, shard.topic >= 0))
    chunks = Chunks(0 * machine, machine, np.array(served))
    verdict = check_plan(
        sharded, assign_pairs(everything, np.array([10]), chunks, numbered("m", 2))
    )
    assert verdict.metrics["pairs_served"] == sum(served)
    assert len(verdict.violations) == (violation is not None)
    assert all(violation in found for found in verdict.violations)


@pytest.mark.parametrize("tau", [0, 1])
def test_the_checker_sees_a_required_topic_left_out(tau):
    data = tables({"alarm": 2, "news": 2}, {"s": ["alarm", "news"]})
    data["topics"]["required"] = [True, False]
    sharded = in_shards(pubsubopt.from_tables("mcss", **data, tau=tau, capacity=9), 1)
    news = sharded.shards.map(lambda shard: (shard, shard.topic == 1))
    plan = assign_pairs(
        news, np.array([0, 1]), Chunks.from_rows(np.array([1, 0, 1])), numbered("m", 1)
    )
    assert check_plan(sharded, plan).violations == [
        "subscriber 's' does not get the required topic 'alarm'"
    ]


def test_the_checker_sees_a_selection_over_the_budget():
    instance = pubsubopt.example("b3m")
    everything = np.ones(instance.workload.topics, np.bool_)
    verdict = check_plan(in_shards(instance, 3), everything)
    assert verdict == check_plan(instance, everything) and not verdict.valid


def test_no_shard_gathers_a_popular_topic():
    """Its pairs stay where their subscribers are, and are dealt to many machines all the same."""
    data = tables({"star": 1}, {f"s{v}": ["star"] for v in range(8000)})
    instance = pubsubopt.from_tables("mcss", **data, capacity=101)
    result = pubsubopt.solve(in_shards(instance, 8), "gsp-cbp")
    assert max(len(machine) for _, machine in result._plan.shards.collect()) < 1100
    assert checked(instance, result).valid and result.metrics["machines"] == 80


@pytest.mark.parametrize(
    ("problem", "arguments", "message"),
    [
        ("b3m", {"method": "greedy"}, "greedy for b3m does not run on Spark.*--method auto"),
        ("mcss", {"method": "gsp-ffbp"}, "gsp-ffbp for mcss does not run on Spark"),
        ("mcss", {"method": "gsp-cbp", "options": {"steps": "a"}}, "first fit"),
        ("mcss", {"start": {}}, "--start needs --engine local"),
        ("maxdatarcvd", {"method": "ilp", "formulation": "paper"}, "a variable for each pair"),
    ],
)
def test_what_stays_local_is_refused_by_name(problem, arguments, message):
    with pytest.raises(pubsubopt.InputError, match=message):
        pubsubopt.solve(in_shards(pubsubopt.example(problem), 2), **arguments)


def cut(monkeypatch, folder, rows, count):
    """The rows go into three files, whose row groups take no notice of subscribers."""
    monkeypatch.setattr(ordered, "Shards", InProcess)
    monkeypatch.setattr(ordered, "_BATCH", 3)
    table = pa.Table.from_arrays([*map(pa.array, zip(*rows, strict=True))], ["subscriber", "topic"])
    paths, size = [folder / f"{part}.parquet" for part in range(3)], len(rows) // 3 + 1
    for part, path in enumerate(paths):
        parquet.write_table(table[part * size :][:size], path, row_group_size=4)
    topics = pubsubopt.from_tables("mcss", **tables(dict.fromkeys("abcdef", 1), {}), capacity=9)
    return ordered.shard_in_order(None, paths, topics.workload, count)


@pytest.mark.parametrize("seed", range(18))
def test_ordered_rows_are_cut_between_subscribers_and_no_others_are(monkeypatch, tmp_path, seed):
    rng, key = random.Random(seed), [str, lambda id: (len(id), id)][seed % 2]
    ids = sorted((f"s{v}" for v in rng.sample(range(120), rng.randint(2, 12))), key=key)
    rows = [(id, rng.choice("abcdef")) for id in ids for _ in range(rng.choice([1, 2, 3, 14]))]
    count = rng.choice([1, 2, 3, 5, 9, len(rows) + 2])
    shards, census = cut(monkeypatch, tmp_path, rows, count)
    held = [shard.workload(census.topics.topic_ids) for shard in shards.collect()]
    assert [id for own in held for id in own.subscriber_ids.to_pylist()] == ids
    pairs = [row for own in held for row in own.tables()["subscriptions"].to_pylist()]
    assert [tuple(row.values()) for row in pairs] == sorted({*rows}, key=lambda r: (key(r[0]), r))
    assert census.topics.repeated_rows == len(rows) - len({*rows})
    at = rng.randint(sum(id == ids[0] for id, _ in rows) + 1, len(rows))
    for stray in ((ids[0], "a"), [(rows[at - 1][0], "unknown"), (None, "a"), ("", "a")][seed % 3]):
        assert cut(monkeypatch, tmp_path, [*rows[:at], stray, *rows[at:]], count) is None


def test_shards_that_are_each_in_another_order_are_not_apart(monkeypatch, tmp_path):
    rows = [(id, "a") for id in ("s10", "s9", "s10", "s11")]
    assert cut(monkeypatch, tmp_path, rows, 2) is None


@pytest.mark.parametrize("problem", ["mcss", "b3m", "fb3m"])
def test_any_multipliers_prove_the_local_bound_in_shards(problem):
    rng, layout = np.random.default_rng(0), find_problem(problem).certifier.layout
    for seed in range(8):
        instance = random_instance(problem, seed, RATE_KINDS[seed % 4], **LARGER)
        if problem == "mcss" and seed % 2:
            instance = with_several_limits(instance, seed)
        if seed % 3 == 0:
            instance = with_own_subscribers(instance, seed)
        workload, sharded = instance.workload, in_shards(instance, 1 + 3 * seed)
        chunks = np.argwhere(np.ones((workload.topics, 3))) + np.array([0, 1])
        drawn = {
            "single": rng.random(1) / 50,
            "pair": rng.random(workload.pairs) / 9,
            "chunk": np.c_[chunks, rng.random(len(chunks))],
        }
        given = {name: drawn[kind] for name, kind in layout.items()}
        rows = {n: Table(own, n) for n, own in whole(tables_of(workload, layout, given)).items()}
        small = {name: own for name, own in given.items() if layout[name] != "pair"}

        def with_multipliers(shard, everyone=sharded.on_driver.workload, rows=rows):
            return shard, read_multipliers(shard.within(everyone), layout, rows)

        shards = sharded.shards.map(with_multipliers)
        bound = rechecked_in_shards(sharded.on_driver, layout, small, shards)
        assert bound == pytest.approx(rechecked(instance, given), rel=1e-12)


def test_machine_types_are_ranked_as_on_one_machine():
    data = pubsubopt.example("mcss").tables()
    each = pubsubopt.from_tables("mcss", **data, vm="best", period=1, message_size="2 MB", tau=9)
    sharded = EachTypeOnSpark(each, in_shards(each.first, 3))
    local, result = (pubsubopt.solve(instance, "gsp-cbp") for instance in (each, sharded))
    assert len({row["objective"] for row in local.metrics["vms"]}) > 2
    assert result.metrics["vms"] == [pytest.approx(row) for row in local.metrics["vms"]]
    assert checked(each, result).objective == pytest.approx(local.objective)


@pytest.mark.parametrize("weights", ["space", "clustered", "unit"])
def test_dcmaw_is_the_same_with_its_parts_solved_apart(weights, monkeypatch):
    from pubsubopt.heuristics.wtco import division
    from pubsubopt.solvers.spark import wtco
    from pubsubopt.solvers.spark.instance import OnSpark

    monkeypatch.setattr(wtco, "run_as_tasks", lambda spark, jobs: [job() for job in jobs])
    instance = pubsubopt.generate("overlay", nodes=300, weights=weights)
    instance = replace(instance, parameters={"diameters": "no"})
    for parts, most in ((7, 10**7), (2, 5000)):
        monkeypatch.setattr(division, "MOST_CANDIDATES", most)
        local, apart = (
            pubsubopt.solve(given, "dcmaw", options={"parts": parts})
            for given in (instance, OnSpark(None, instance))
        )
        assert np.array_equal(apart._plan, local._plan)
