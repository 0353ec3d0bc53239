"""The recheck of MCSS: bounds on totals over a plan's chunks, and from those on its cost.

Let a chunk of j pairs of topic t weigh host[t] + j · pair[t] + w(t, j). Charge each served pair any
amount, and refund it to its topic. The total weight is then at least what the subscribers pay for
their cheapest covers, plus for each topic the least that its chunks can weigh after the refunds.
"""

import math
from functools import partial
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints, offsets
from ..certificate import (
    Layout,
    Multipliers,
    OnePart,
    Parts,
    best_fillings,
    cheapest_covers,
    chunk_values,
    needs,
    pairs_fitting,
    rounding,
    terms_of,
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


def recheck(instance: "Mcss", multipliers: Multipliers, parts: Parts | None = None) -> float:
    totals, prices = _Totals(instance, parts or OnePart((instance, multipliers))), instance.prices
    none, machines = np.zeros(instance.workload.topics), float(totals.anyone)
    for host, pair, ceiling in totals.limits:
        machines = max(machines, _machines(totals.linear(host, pair), ceiling))
    start, value, fullest = totals.chunks(multipliers["fleet_chunks"])
    if fullest > 0:
        weight = totals.least(none, none, "fleet_charges", start, value)
        machines = max(machines, _machines(weight, fullest))
    if machines == math.inf:
        return math.inf
    cost = prices.machine * machines + totals.linear(prices.host, prices.pair)
    start, value, fullest = totals.chunks(multipliers["cost_chunks"])
    if fullest > 0:
        value *= min(prices.machine / fullest, 1.0)
        weight = totals.least(prices.host, prices.pair, "cost_charges", start, value)
        cost = max(cost, weight + max(prices.machine - fullest, 0) * machines)
    return cost * (1 - rounding(0))


def _machines(total: float, each: float) -> float:
    return np.ceil(total / each * (1 - rounding(0))) if each > 0 else 0.0


class _Subscribers:
    """Those of one part. A pair that is `forced` is so by definition."""

    def __init__(self, largest: Ints, part: "tuple[Mcss, Multipliers]") -> None:
        instance, self.multipliers = part
        self.workload = workload = instance.workload
        topic, rate = workload.topic, workload.rate[workload.topic]
        self.need = needs(workload, rate, instance.tau) * (1 - 2 * instance.need_tolerance)
        wants_all = np.broadcast_to(instance.tau == math.inf, len(self.need))
        self.forced = np.repeat(wants_all, np.diff(workload.start)) & (rate > 0)
        if workload.required is not None:
            self.forced |= workload.must_serve[topic]
        self.rate = rate * (largest > 0)[topic]

    def in_need(self) -> int:
        return int(np.count_nonzero(self.need > 0))

    def paid(self, host: Floats, pair: Floats, charges: str) -> float:
        workload, fine = self.workload, np.full(len(self.need), np.inf)
        price = pair[workload.topic] + self._charge(host, charges)
        certain, price[self.forced] = price[self.forced].sum(), 0
        return certain + cheapest_covers(workload.start, self.rate, price, self.need, fine).sum()

    def charged(self, host: Floats, charges: str) -> tuple[Indices, Floats]:
        charge = self._charge(host, charges)
        some = np.flatnonzero(charge)
        return self.workload.topic[some], charge[some]

    def _charge(self, host: Floats, charges: str) -> Floats:
        own = self.multipliers[charges]
        return host[self.workload.topic] * own if charges == "shares" else own


class _Totals:
    """`largest` is each topic's largest chunk."""

    def __init__(self, instance: "Mcss", parts: Parts) -> None:
        self.workload, limits = instance.workload, instance.limits
        ceilings = limits.capacity * (1 + 2 * limits.tolerance)
        self.limits = list(zip(limits.host_load.T, limits.pair_load.T, ceilings, strict=True))
        fitting = [pairs_fitting(*own, self.workload.audience) for own in self.limits]
        self.largest = np.min(fitting, 0)
        self.subscribers = parts.map(partial(_Subscribers, self.largest))
        self.anyone = bool(self.subscribers.total(_Subscribers.in_need))

    def chunks(self, rows: Floats) -> tuple[Ints, Floats, float]:
        """The chunks' values w, and no less than the most that one machine can hold of them."""
        start, value = chunk_values(rows, self.largest)
        fullest = (
            best_fillings(start, value, host, pair, np.array([ceiling]))[0]
            for host, pair, ceiling in self.limits
        )
        return start, value, min(fullest) if len(value) else 0.0

    def linear(self, host: Floats, pair: Floats) -> float:
        """With no w, and each pair charged its share of a copy."""
        if not (host.any() or pair.any()):
            return 0.0
        return self.least(host, pair, "shares", np.zeros(len(host) + 1, np.int64), np.zeros(0))

    def least(self, host: Floats, pair: Floats, charges: str, start: Ints, w: Floats) -> float:
        paid = self.subscribers.total(methodcaller("paid", host, pair, charges))
        net, refunds = self.subscribers.by_topic(
            methodcaller("charged", host, charges),
            partial(_refunded, (host, self.largest, start, w, self.workload.audience)),
        )
        error = rounding(terms_of(self.workload))
        return max(paid * (1 - error) + net - 2 * error * refunds, 0.0)


def _refunded(topics: tuple[Any, ...], topic: Indices, charge: Floats) -> Floats:
    """The sum of the net weights, and that of the charges. A topic without charges adds 0."""
    first = offsets(np.bincount(topic, minlength=len(topics[0])))
    net = _net_weights(first, _grouped(first, topic, charge), *topics)
    return np.array([net.sum(), charge.sum()])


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
