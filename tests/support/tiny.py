"""Seeded random instances, small enough for brute force unless a size is given."""

import math
import random

import pubsubopt
from support.clusters import random_cluster  # noqa: F401
from support.content import random_sa  # noqa: F401
from support.overlays import random_wtco  # noqa: F401

RATE_KINDS = ("whole", "decimal", "irrational", "wide")


def tables(rates, follows):
    """From {topic: rate} and {subscriber: topics}."""
    pairs = [(subscriber, topic) for subscriber, topics in follows.items() for topic in topics]
    return {
        "topics": {"topic": list(rates), "rate": list(rates.values())},
        "subscriptions": {"subscriber": [s for s, _ in pairs], "topic": [t for _, t in pairs]},
    }


def draw_rate(rng, kind):
    if rng.random() < 0.05:
        return 0.0
    if kind == "wide":
        return 10 ** rng.uniform(-6, 12)
    return {
        "whole": float(rng.randint(1, 9)),
        "decimal": rng.randint(1, 90) / 10,
        "irrational": rng.uniform(0.5, 9),
    }[kind]


def random_tables(rng, kind, topics, subscribers, pairs):
    rates = {f"t{t}": draw_rate(rng, kind) for t in range(rng.randint(max(1, topics // 2), topics))}
    every = [(f"s{v}", topic) for v in range(subscribers) for topic in rates]
    follows = {}
    for subscriber, topic in rng.sample(every, min(len(every), rng.randint(pairs // 2, pairs))):
        follows.setdefault(subscriber, []).append(topic)
    return tables(rates, follows), list(rates.values())


def some_sum(rng, rates, kind, terms):
    """Often a sum of rates, so that limits are met exactly."""
    total = sum(rng.choice(rates) for _ in range(terms))
    if rng.random() < 0.5:
        total *= rng.uniform(0.8, 1.3)
    return round(total) if kind == "whole" else round(total, 1) if kind == "decimal" else total


def random_mcss(seed, kind="whole", topics=4, subscribers=4, pairs=7):
    rng = random.Random(f"mcss {seed} {kind}")
    data, rates = random_tables(rng, kind, topics, subscribers, pairs)
    capacity = some_sum(rng, rates, kind, rng.randint(2, 6))
    return pubsubopt.from_tables(
        "mcss",
        **data,
        tau="all" if rng.random() < 0.25 else some_sum(rng, rates, kind, rng.randint(1, 2)),
        capacity=max(capacity, 2 * max(rates)) if rng.random() < 0.85 else capacity,
        vm_cost=rng.choice([0, 0.25, 1, 8, 36]),
        traffic_cost=rng.choice([0, 0.125, 1, 1, 2]),
    )


def with_several_limits(instance, seed):
    """The same workload in real units: sizes, some of the limits, prices and required topics."""
    rng, data = random.Random(f"units {seed}"), instance.tables()
    rates = instance.workload.rate.tolist()
    sizes = [rng.choice([0, 1, 2, 3, 3, None]) for _ in rates]
    data["topics"] = data["topics"].to_pydict() | {
        "size": sizes,
        "required": [rng.random() < 0.2 for _ in rates],
    }
    largest = max(
        rate * (2 if size is None else size) for rate, size in zip(rates, sizes, strict=True)
    )
    needs = {"max_in": largest, "max_out": largest, "max_bandwidth": 2 * largest}
    limits = {
        name: f"{math.ceil(need * rng.uniform(0.9, 3))} B/min" for name, need in needs.items()
    }
    limits["max_messages"] = f"{math.ceil(2 * max(rates) * rng.uniform(1, 3))}/min"
    return pubsubopt.from_tables(
        "mcss",
        **data,
        **dict(rng.sample(sorted(limits.items()), rng.randint(1, 3))),
        tau=instance.parameters["tau"],
        period="1min",
        message_size=2,
        headroom=rng.choice([0, 0, "10%"]),
        vm_price=rng.choice([0, 0.01, 0.085]),
        in_price=rng.choice([0, 2e4]),
        out_price=rng.choice([0, 1e4]),
    )


def with_own_subscribers(instance, seed, kind="whole"):
    """Some subscribers get a tau and a weight of their own, and one gets a twin."""
    rng, data = random.Random(f"subscribers {seed}"), instance.tables()
    rates, ids = instance.workload.rate.tolist(), instance.workload.subscriber_ids.to_pylist()
    rows = data["subscriptions"].to_pylist()
    if instance.problem != "mcss":
        rows += [row | {"subscriber": "twin"} for row in rows if row["subscriber"] == ids[0]]
    data["subscriptions"] = {name: [row[name] for row in rows] for name in ("subscriber", "topic")}
    listed = rng.sample(ids, rng.randint(1, len(ids)))
    data["subscribers"] = {
        "subscriber": listed,
        "tau": [
            rng.choice([None, "all", some_sum(rng, rates, kind, rng.randint(1, 2))]) for _ in listed
        ],
        "weight": [rng.choice([None, draw_rate(rng, kind), draw_rate(rng, kind)]) for _ in listed],
    }
    return pubsubopt.from_tables(instance.problem, **data, **instance.settings())


def random_maxdatarcvd(seed, kind="whole", topics=4, subscribers=4, pairs=7, machines=3):
    rng = random.Random(f"maxdatarcvd {seed} {kind}")
    data, rates = random_tables(rng, kind, topics, subscribers, pairs)
    count, longest = rng.randint(1, machines), max(5, pairs // machines)
    capacity = [some_sum(rng, rates, kind, rng.randint(2, longest)) for _ in range(count)]
    if rng.random() < 0.4:
        capacity = capacity[:1] * count
    fleet = {"machine": [f"vm{m}" for m in range(count)], "capacity": capacity}
    return pubsubopt.from_tables("maxdatarcvd", **data, machines=fleet)


def random_b3m(seed, kind="whole", topics=8, subscribers=8, pairs=24, problem="b3m"):
    rng = random.Random(f"b3m {seed} {kind}")
    data, rates = random_tables(rng, kind, topics, subscribers, pairs)
    costs = rates
    if rng.random() < 0.4:
        costs = data["topics"]["cost"] = [draw_rate(rng, kind) for _ in rates]
    budget = some_sum(rng, costs, kind, rng.randint(1, len(rates)))
    return pubsubopt.from_tables(
        problem,
        **data,
        tau="all" if rng.random() < 0.15 else some_sum(rng, rates, kind, rng.randint(1, 3)),
        budget=f"{rng.randint(5, 70)}%" if rng.random() < 0.5 else budget,
    )


def random_fb3m(seed, kind="whole", **sizes):
    return random_b3m(seed, kind, **sizes, problem="fb3m")


def random_instance(problem, seed, kind="whole", **sizes):
    return globals()[f"random_{problem}"](seed, kind, **sizes)
