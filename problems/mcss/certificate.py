"""The recheck of MCSS: bounds on totals over a plan's chunks, and from those on its cost.

Let a chunk of j pairs of topic t weigh host[t] + j · pair[t] + w(t, j). Charge each served pair any
amount, and refund it to its topic. The total weight is then at least what the subscribers pay for
their cheapest covers, plus for each topic the least that its chunks can weigh after the refunds.
"""

import math
from typing import TYPE_CHECKING

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints, offsets
from ..certificate import (
    Layout,
    Multipliers,
    best_fillings,
    cheapest_covers,
    chunk_values,
    needs,
    pairs_fitting,
    rounding,
)

if TYPE_CHECKING:
    from .instance import Mcss

LAYOUT: Layout = {
    "shares": "pair",
    "fleet_chunks": "chunk",
    "fleet_charges": "pair",
    "cost_chunks": "chunk",
    "cost_charges": "pair",
}


def recheck(instance: "Mcss", multipliers: Multipliers) -> float:
    totals, prices, shares = _Totals(instance), instance.prices, multipliers["shares"]
    none, machines = np.zeros(instance.workload.topics), float(totals.anyone)
    for host, pair, ceiling in totals.limits:
        machines = max(machines, _machines(totals.linear(host, pair, shares), ceiling))
    start, value, fullest = totals.chunks(multipliers["fleet_chunks"])
    if fullest > 0:
        weight = totals.least(none, none, multipliers["fleet_charges"], start, value)
        machines = max(machines, _machines(weight, fullest))
    if machines == math.inf:
        return math.inf
    cost = prices.machine * machines + totals.linear(prices.host, prices.pair, shares)
    start, value, fullest = totals.chunks(multipliers["cost_chunks"])
    if fullest > 0:
        value *= min(prices.machine / fullest, 1.0)
        weight = totals.least(prices.host, prices.pair, multipliers["cost_charges"], start, value)
        cost = max(cost, weight + max(prices.machine - fullest, 0) * machines)
    return cost * (1 - rounding(0))


def _machines(total: float, each: float) -> float:
    return np.ceil(total / each * (1 - rounding(0))) if each > 0 else 0.0


class _Totals:
    """`largest` is each topic's largest chunk. A pair that is `forced` is so by definition."""

    def __init__(self, instance: "Mcss") -> None:
        self.workload = workload = instance.workload
        limits, topic = instance.limits, workload.topic
        ceilings = limits.capacity * (1 + 2 * limits.tolerance)
        self.limits = list(zip(limits.host_load.T, limits.pair_load.T, ceilings, strict=True))
        self.largest = np.min([pairs_fitting(*own, workload.audience) for own in self.limits], 0)
        rate = workload.rate[topic]
        self.need = needs(workload, rate, instance.tau) * (1 - 2 * instance.need_tolerance)
        self.anyone = bool(np.any(self.need > 0))
        wants_all = np.broadcast_to(instance.tau == math.inf, len(self.need))
        self.forced = np.repeat(wants_all, np.diff(workload.start)) & (rate > 0)
        if workload.required is not None:
            self.forced |= workload.must_serve[topic]
        self.rate = rate * (self.largest > 0)[topic]

    def chunks(self, rows: Floats) -> tuple[Ints, Floats, float]:
        """The chunks' values w, and no less than the most that one machine can hold of them."""
        start, value = chunk_values(rows, self.largest)
        fullest = (
            best_fillings(start, value, host, pair, np.array([ceiling]))[0]
            for host, pair, ceiling in self.limits
        )
        return start, value, min(fullest) if len(value) else 0.0

    def linear(self, host: Floats, pair: Floats, shares: Floats) -> float:
        """With no w, and each pair charged its share of a copy."""
        if not (host.any() or pair.any()):
            return 0.0
        charge = host[self.workload.topic] * shares
        return self.least(host, pair, charge, np.zeros(len(host) + 1, np.int64), np.zeros(0))

    def least(self, host: Floats, pair: Floats, charge: Floats, start: Ints, w: Floats) -> float:
        workload, fine = self.workload, np.full(len(self.need), np.inf)
        price = pair[workload.topic] + charge
        certain, price[self.forced] = price[self.forced].sum(), 0
        paid = certain + cheapest_covers(workload.start, self.rate, price, self.need, fine).sum()
        charged = np.flatnonzero(charge)
        topic = workload.topic[charged]
        first = offsets(np.bincount(topic, minlength=workload.topics))
        net = _net_weights(
            first,
            _grouped(first, topic, charge[charged]),
            host,
            self.largest,
            start,
            w,
            workload.audience,
        )
        error = rounding(workload.pairs + workload.topics)
        return max(paid * (1 - error) + net.sum() - 2 * error * charge.sum(), 0.0)


@njit(cache=True)
def _grouped(first: Ints, topic: Indices, charge: Floats) -> Floats:
    grouped, place = np.empty(len(charge)), first.copy()
    for at, t in enumerate(topic):
        grouped[place[t]] = charge[at]
        place[t] += 1
    return grouped


@njit(cache=True)
def _net_weights(
    first: Ints, charge: Floats, host: Floats, largest: Ints, start: Ints, w: Floats, audience: Ints
) -> Floats:
    """For each topic, the least over n of what chunks for n pairs weigh, less n charges."""
    net = np.zeros(len(host))
    for t in range(len(host)):
        own, values = charge[first[t] : first[t + 1]], w[start[t] : start[t + 1]]
        if len(values) == 0 and len(own) <= largest[t]:
            net[t] = min(host[t] - own.sum(), 0.0)
        elif largest[t] > 0:
            own.sort()
            weight, refund = np.zeros(audience[t] + 1), 0.0
            for n in range(1, audience[t] + 1):
                weight[n] = np.inf if len(values) else host[t] * ((n - 1) // largest[t] + 1)
                for j in range(1, min(n, len(values)) + 1):
                    weight[n] = min(weight[n], weight[n - j] + host[t] + values[j - 1])
                refund += own[-n] if n <= len(own) else 0.0
                net[t] = min(net[t], weight[n] - refund)
    return net
