"""The optimum by trying every plan, straight from the definitions. None means infeasible."""

import math
from collections import Counter
from itertools import product

from support.clusters import cluster_optimum  # noqa: F401
from support.content import sa_optimum  # noqa: F401
from support.overlays import wtco_optimum  # noqa: F401


def optimum(instance):
    return globals()[f"{instance.problem}_optimum"](instance)


def pairs_of(workload):
    return list(zip(workload.subscriber_of_pairs().tolist(), workload.topic.tolist(), strict=True))


def allowance(*amounts):
    return 0 if all(amount == math.inf or amount == int(amount) for amount in amounts) else 1e-9


def for_each(instance, values):
    return values.tolist() * (instance.workload.subscribers if len(values) == 1 else 1)


def taus(instance):
    return for_each(instance, instance.tau)


def placements(pairs):
    """Each pair unserved (None) or on a machine, with machines numbered by first use."""
    if pairs == 0:
        yield []
        return
    for plan in placements(pairs - 1):
        used = len(set(plan) - {None})
        for machine in [None, *range(used + 1)]:
            yield [*plan, machine]


def satisfies(instance, pairs, served):
    rate = instance.workload.rate.tolist()
    wants, gets, required, tau = Counter(), Counter(), instance.workload.required, taus(instance)
    for (subscriber, topic), on in zip(pairs, served, strict=True):
        must = tau[subscriber] == math.inf or (required is not None and required[topic])
        if must and rate[topic] and not on:
            return False
        wants[subscriber] += rate[topic]
        gets[subscriber] += rate[topic] * on
    keep = 1 - allowance(*instance.tau, *rate)
    return all(gets[v] >= min(tau[v], wants[v]) * keep for v in wants)


def mcss_optimum(instance):
    pairs, limits, prices = pairs_of(instance.workload), instance.limits, instance.prices
    enough = {
        served: satisfies(instance, pairs, served)
        for served in product([False, True], repeat=len(pairs))
    }
    loads = [
        (host, pair, capacity * (1 + allowance(capacity, *host, *pair)))
        for host, pair, capacity in zip(
            limits.host_load.T.tolist(), limits.pair_load.T.tolist(), limits.capacity, strict=True
        )
    ]
    best = None
    for plan in placements(len(pairs)):
        if not enough[tuple(machine is not None for machine in plan)]:
            continue
        chunks = Counter((t, m) for (_, t), m in zip(pairs, plan, strict=True) if m is not None)
        cost = prices.machine * len({m for _, m in chunks})
        cost += sum(prices.host[t] + count * prices.pair[t] for (t, _), count in chunks.items())
        if (best is None or cost < best) and all(fits(chunks, *limit) for limit in loads):
            best = float(cost)
    return best


def fits(chunks, host, pair, ceiling):
    load = Counter()
    for (topic, machine), count in chunks.items():
        load[machine] += host[topic] + count * pair[topic]
    return all(total <= ceiling for total in load.values())


def maxdatarcvd_optimum(instance):
    """Topic by topic, every way to deal up to all of its pairs to the machines."""
    rates, audience = instance.workload.rate.tolist(), instance.workload.audience.tolist()

    def best(topic, free):
        if topic == len(rates):
            return 0.0
        values = []
        for counts in product(range(audience[topic] + 1), repeat=len(free)):
            left = [
                room - (n + (n > 0)) * rates[topic] for room, n in zip(free, counts, strict=True)
            ]
            if sum(counts) <= audience[topic] and min(left, default=0) >= 0:
                values.append(sum(counts) * rates[topic] + best(topic + 1, left))
        return max(values)

    return best(0, [room * (1 + allowance(room, *rates)) for room in instance.capacity.tolist()])


def satisfaction(instance, selected):
    """The objective of B3M or F-B3M for a set of topics."""
    rate, wants, gets = instance.workload.rate.tolist(), Counter(), Counter()
    for subscriber, topic in pairs_of(instance.workload):
        wants[subscriber] += rate[topic]
        gets[subscriber] += rate[topic] * (topic in selected)
    needs = {v: min(taus(instance)[v], wants[v]) for v in wants}
    weight = for_each(instance, instance.workload.traits.weight)
    if instance.problem == "fb3m":
        return sum(weight[v] * (min(1, gets[v] / need) if need else 1) for v, need in needs.items())
    return sum(
        weight[v] * (gets[v] >= need * (1 - allowance(*instance.tau, *rate)))
        for v, need in needs.items()
    )


def affordable_selections(instance):
    cost = instance.cost.tolist()
    ceiling = instance.budget * (1 + allowance(instance.budget, *cost))
    for flags in product([False, True], repeat=len(cost)):
        selected = {topic for topic, on in enumerate(flags) if on}
        if sum(cost[topic] for topic in selected) <= ceiling:
            yield selected


def b3m_optimum(instance):
    return max(satisfaction(instance, selected) for selected in affordable_selections(instance))


fb3m_optimum = b3m_optimum
