"""Starts for tiny placements, and re-planning by trying every plan."""

import random
from collections import Counter
from itertools import product

import pytest

import pubsubopt
from support.brute_force import allowance, fits, pairs_of, satisfies


def as_tables(rows):
    """From {(subscriber, topic): machine}."""
    columns = {"subscriber": [v for v, _ in rows], "topic": [t for _, t in rows]}
    return {"assignments": columns | {"machine": list(rows.values())}}


def as_rows(result):
    table = result.tables()["assignments"].to_pylist()
    return {(row["subscriber"], row["topic"]): row["machine"] for row in table}


def named_pairs(instance):
    workload = instance.workload
    return [(workload.subscriber_id(v), workload.topic_id(t)) for v, t in pairs_of(workload)]


def random_terms(instance, seed):
    """A start with no regard to any limit, the machines to drain, and the most moves."""
    rng = random.Random(seed)
    names = ["m1", "old", "m7"][: rng.randint(1, 3)]
    if instance.problem == "maxdatarcvd":
        names = instance.machine_ids.to_pylist() + ["gone"] * (rng.random() < 0.2)
    start = {pair: rng.choice(names) for pair in named_pairs(instance) if rng.random() < 0.8}
    start["nobody", "t0"] = names[0]
    used = sorted(set(start.values()))
    return start, [rng.choice(used)] * (rng.random() < 0.4), rng.choice([0, 0, 1, 1, 2, 3, None])


def best_by_moves(instance, start, drain):
    """The best objective for each exact number of pairs that leave a machine that stays open."""
    pairs, was = pairs_of(instance.workload), [start.get(pair) for pair in named_pairs(instance)]
    elastic = instance.problem == "mcss"
    names = sorted(set(start.values())) if elastic else instance.machine_ids.to_pylist()
    machines = [name for name in names if name not in drain]
    value, better = (_cost(instance, pairs), min) if elastic else (_received(instance), max)
    best = {}
    for plan in _plans(len(pairs), machines, elastic):
        chunks = Counter((t, m) for (_, t), m in zip(pairs, plan, strict=True) if m is not None)
        if (objective := value(plan, chunks)) is not None:
            moves = sum(old in machines and old != new for old, new in zip(was, plan, strict=True))
            best[moves] = better(objective, best.get(moves, objective))
    return best


def _plans(pairs, machines, elastic):
    """New machines are whole numbers, in the order of their first use."""
    if pairs == 0:
        yield []
        return
    for plan in _plans(pairs - 1, machines, elastic):
        new = len({machine for machine in plan if isinstance(machine, int)}) + 1
        for machine in [None, *machines, *range(new * elastic)]:
            yield [*plan, machine]


def _cost(instance, pairs):
    limits, prices = instance.limits, instance.prices
    ceilings = (limits.capacity * (1 + limits.tolerance)).tolist()
    loads = list(
        zip(limits.host_load.T.tolist(), limits.pair_load.T.tolist(), ceilings, strict=True)
    )
    selections = product([False, True], repeat=len(pairs))
    enough = {served: satisfies(instance, pairs, served) for served in selections}

    def cost(plan, chunks):
        served = tuple(machine is not None for machine in plan)
        if not (enough[served] and all(fits(chunks, *limit) for limit in loads)):
            return None
        traffic = sum(prices.host[t] + count * prices.pair[t] for (t, _), count in chunks.items())
        return float(prices.machine * len({m for _, m in chunks}) + traffic)

    return cost


def _received(instance):
    rate = instance.workload.rate.tolist()
    fleet = zip(instance.machine_ids.to_pylist(), instance.capacity.tolist(), strict=True)
    ceiling = {name: room * (1 + allowance(room, *rate)) for name, room in fleet}

    def received(plan, chunks):
        load = Counter()
        for (t, m), count in chunks.items():
            load[m] += (count + 1) * rate[t]
        if all(load[m] <= ceiling[m] for m in load):
            return sum(count * rate[t] for (t, _), count in chunks.items())
        return None

    return received


def assert_sound(instance, start, drain, most, by_moves, **settings):
    """Re-plan, and hold the result to the table of `best_by_moves`. Returns the result."""
    terms = {"start": as_tables(start), "max_moves": most, "drain": drain}
    result = pubsubopt.solve(instance, **terms, **settings)
    within = {n: value for n, value in by_moves.items() if most is None or n <= most}
    if not within:
        assert result.status == "infeasible"
        facts = result.metrics["infeasibility"]
        if by_moves:
            assert most < facts["moves_at_least"] <= min(by_moves) <= facts["would_do"]["max_moves"]
        return result
    sign = -1 if instance.maximize else 1
    best = sign * min(sign * value for value in within.values())
    assert (
        sign * result.bound - 1e-12 * best <= sign * best <= sign * result.objective + 1e-12 * best
    )
    assert not any("discarded" in note or "failed" in note for note in result.notes)
    if result.status == "optimal":
        assert result.objective == pytest.approx(best, rel=0 if instance.whole_objective else 1e-6)
    assert pubsubopt.check(instance, result, **terms).valid
    rows = as_rows(result)
    assert not set(rows.values()) & set(drain)
    moved = [(*p, start[p], rows[p]) for p in rows if p in start and start[p] != rows[p]]
    assert [tuple(row.values()) for row in result.tables()["moves"].to_pylist()] == moved
    assert result.metrics["moves"] == len(moved)
    assert most is None or leaving(instance, start, drain, result) <= most
    return result


def leaving(instance, start, drain, result):
    rows, fleet = as_rows(result), getattr(instance, "machine_ids", None)
    staying = set(start.values() if fleet is None else fleet.to_pylist()) - set(drain)
    return sum(start.get(p) in staying and start[p] != rows.get(p) for p in named_pairs(instance))
