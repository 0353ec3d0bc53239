"""What a sample keeps. None of this needs Spark."""

import numpy as np
import pytest

import pubsubopt
from pubsubopt.problems.registry import PROBLEMS
from support import infeasibility_of
from support.shards import in_shards
from support.tiny import RATE_KINDS, random_instance, tables


def same(first, second):
    return (first.tables(), first.settings()) == (second.tables(), second.settings())


@pytest.fixture(scope="module")
def songs():
    return pubsubopt.generate("spotify", scale=0.02)


@pytest.mark.parametrize("problem", ["mcss", "maxdatarcvd", "b3m", "fb3m"])
def test_neither_shards_nor_the_order_of_rows_matter(problem):
    instance = pubsubopt.generate("spotify", problem, scale=0.0005)
    drawn = pubsubopt.sample(instance, 50, seed=3)
    for count in (1, 7):
        assert same(pubsubopt.sample(in_shards(instance, count), 50, seed=3), drawn)
    backwards = {name: table[::-1] for name, table in instance.tables().items()}
    reordered = pubsubopt.from_tables(problem, **backwards, **instance.settings())
    assert same(pubsubopt.sample(reordered, 50, seed=3), drawn)
    assert not same(pubsubopt.sample(instance, 50, seed=4), drawn)


def test_everyone_is_as_likely_to_be_drawn():
    names = [f"subscriber number {v}" if v % 2 else str(v) for v in range(20)]
    instance = pubsubopt.from_tables("b3m", **tables({"t": 1}, dict.fromkeys(names, "t")), budget=1)
    samples = (pubsubopt.sample(instance, 5, seed=seed) for seed in range(400))
    drawn = [id for own in samples for id in own.workload.subscriber_ids.to_pylist()]
    assert all(70 < drawn.count(name) < 130 for name in names)


def test_topics_stay_shared_and_subscribers_keep_their_number_of_topics(songs):
    whole, drawn = songs.workload, pubsubopt.sample(songs, 1000).workload
    follows = dict(zip(whole.subscriber_ids.to_pylist(), np.diff(whole.start), strict=True))
    ids = drawn.subscriber_ids.to_pylist()
    assert np.diff(drawn.start).tolist() == [follows[id] for id in ids] and len(ids) == 1000
    sharing = whole.pairs / np.count_nonzero(whole.audience)
    assert drawn.pairs / drawn.topics == pytest.approx(sharing, rel=0.15)
    pairs = songs.tables()["subscriptions"]
    uniform = pairs.filter(np.isin(pairs["subscriber"].to_pylist(), ids))
    assert len(uniform) / len(uniform["topic"].unique()) < sharing / 5


def test_a_machine_shrinks_with_its_price(songs):
    drawn = pubsubopt.sample(songs, 1000)
    before, after = songs.parameters, drawn.parameters
    assert after["capacity"] <= before["capacity"] and infeasibility_of(drawn) is None
    assert after["vm_cost"] / after["capacity"] == pytest.approx(36 / before["capacity"])


def test_real_units_shrink_alike_and_topics_keep_their_columns(songs):
    data, ids = songs.tables(), np.arange(songs.workload.topics)
    columns = {"size": 100.0 + ids % 7, "required": ids % 50 == 0}
    data["topics"] = data["topics"].to_pydict() | columns
    whole = pubsubopt.from_tables(
        "mcss", **data, tau=100, period=1, vm="c6in.2xlarge", headroom="20%"
    )
    drawn = pubsubopt.sample(whole, 1000)
    factor = drawn.prices.machine / whole.prices.machine
    assert factor < 1 and infeasibility_of(drawn) is None
    assert drawn.limits.capacity == pytest.approx(factor * whole.limits.capacity)
    origin = [data["topics"]["topic"].index(id) for id in drawn.workload.topic_ids.to_pylist()[:99]]
    assert drawn.workload.size[:99].tolist() == columns["size"][origin].tolist()
    assert drawn.workload.required[:99].tolist() == columns["required"][origin].tolist()


@pytest.mark.parametrize(
    ("problem", "parameters"),
    [("b3m", {"budget": 3}), ("maxdatarcvd", {"machines": 2, "capacity": 9})],
)
def test_sizes_stay_for_another_problem_on_the_same_workload(problem, parameters):
    data = tables({"b": 1, "a": 2}, {"s": "ab", "t": "ab"})
    data["topics"]["size"] = [10, 20]
    drawn = pubsubopt.sample(pubsubopt.from_tables(problem, **data, **parameters), 1)
    assert drawn.tables()["topics"].to_pydict()["size"] == [20, 10]


@pytest.mark.parametrize("unequal", [False, True])
def test_a_fleet_keeps_its_share_of_the_load(unequal):
    whole = pubsubopt.generate("spotify", "maxdatarcvd", scale=0.002, unequal=unequal)
    drawn = pubsubopt.sample(whole, 490)
    assert drawn.capacity.sum() / drawn.workload.full_cost == pytest.approx(0.5, rel=1e-3)
    assert len(drawn.capacity) == 50 and (np.ptp(drawn.capacity) > 0) == unequal


@pytest.mark.parametrize("own_costs", [False, True])
@pytest.mark.parametrize("budget", ["25%", 50_000])
def test_a_budget_keeps_its_share_of_the_cost(budget, own_costs):
    data = pubsubopt.generate("spotify", scale=0.002).tables()
    if own_costs:
        data["topics"] = data["topics"].append_column("cost", [[100] * len(data["topics"])])
    whole = pubsubopt.from_tables("b3m", **data, budget=budget)
    drawn, followed = pubsubopt.sample(whole, 500), whole.cost[whole.workload.audience > 0]
    assert drawn.budget / drawn.cost.sum() == pytest.approx(whole.budget / followed.sum(), rel=1e-3)
    assert drawn.normalized != own_costs


def test_a_tree_is_thinned_and_stays_feasible():
    whole = pubsubopt.generate("groups", subscribers=3000, brokers=40, out_degree=5)
    drawn = pubsubopt.sample(whole, 30)
    assert (len(drawn.interests), len(drawn.tree.leaves)) == (30, 6)
    assert infeasibility_of(drawn) is None


def test_the_drawn_nodes_keep_their_links():
    whole = pubsubopt.generate("overlay", nodes=200, weights="clustered")
    listed, kept = (
        {
            (frozenset([row["a"], row["b"]]), row["weight"])
            for row in own.tables()["links"].to_pylist()
        }
        for own in (whole, pubsubopt.sample(whole, 12))
    )
    assert kept < listed and len(kept) == 12 * 11 / 2


def count_subscribers(whole):
    if whole.problem == "cluster":
        return whole.messaging.clients
    return len(whole.interests) if whole.problem == "sa" else whole.workload.subscribers


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_sample_of_everyone_is_the_instance(name):
    whole = pubsubopt.example(name)
    everyone = count_subscribers(whole)
    drawn = pubsubopt.sample(whole, everyone)
    assert drawn.describe() == whole.describe() and drawn.settings() == whole.settings()
    with pytest.raises(pubsubopt.InputError, match=f"more than the {everyone} there are"):
        pubsubopt.sample(whole, everyone + 1)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_any_sample_can_be_saved_and_read_again(problem, tmp_path):
    for seed in range(24):
        whole = random_instance(problem, seed, RATE_KINDS[seed % 4])
        everyone = count_subscribers(whole)
        if everyone:
            drawn = pubsubopt.sample(whole, 1 + seed % everyone, seed=seed)
            pubsubopt.save(drawn, tmp_path / "sample")
            assert same(pubsubopt.load(tmp_path / "sample"), drawn)
