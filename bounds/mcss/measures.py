"""From bounds on a plan's total loads to a bound on its cost.

Each limit's total load, and the price of the traffic, is a *measure*: a weight for each copy and
for each pair of a topic. Measures that are multiples of one another are bounded once.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.numbers import common_unit, round_up_to
from ...problems.mcss.instance import Mcss

_ROUNDING = 1e-13


@dataclass
class Measure:
    """A unit of this measure costs `price`, and one machine holds at most `per_machine`."""

    host: Floats
    pair: Floats
    price: float = 0.0
    per_machine: float = math.inf
    step: float | None = field(init=False)

    def __post_init__(self) -> None:
        self.step = common_unit(np.concatenate([self.host, self.pair]))

    def total(self, copies: Ints, pairs: Ints) -> float:
        return float(np.sum(self.host * copies + self.pair * pairs))

    def multiple(self, host: Floats, pair: Floats) -> float | None:
        """The factor that turns this measure into another, if there is one."""
        factor = (host.sum() + pair.sum()) / (self.host.sum() + self.pair.sum())
        pairs = ((host, self.host), (pair, self.pair))
        same = all(np.all(np.abs(own * factor - other) <= 1e-14 * other) for other, own in pairs)
        return float(factor) if same else None


@dataclass(frozen=True)
class CostBound:
    """No plan has fewer `machines`, or pays less than `traffic` for its load."""

    machines: int
    traffic: float
    cost: float


def measures_of(instance: Mcss) -> list[Measure]:
    limits, prices, measures = instance.limits, instance.prices, []

    def find(host: Floats, pair: Floats) -> tuple[Measure, float]:
        for measure in measures:
            if (factor := measure.multiple(host, pair)) is not None:
                return measure, factor
        measures.append(Measure(np.ascontiguousarray(host), np.ascontiguousarray(pair)))
        return measures[-1], 1.0

    for host, pair, ceiling in zip(
        limits.host_load.T, limits.pair_load.T, limits.ceiling, strict=True
    ):
        if host.any() or pair.any():
            measure, factor = find(host, pair)
            slack = 1.0 if factor == 1 else 1 + _ROUNDING
            measure.per_machine = min(measure.per_machine, ceiling / factor * slack)
    if prices.host.any() or prices.pair.any():
        measure, factor = find(prices.host, prices.pair)
        measure.price += factor
    return measures


def topic_costs(instance: Mcss, measures: Sequence[Measure]) -> tuple[Floats, Floats]:
    """What a copy and a pair cost, with their loads' share of a machine."""
    host, pair = np.zeros((2, instance.workload.topics))
    for measure in measures:
        worth = measure.price + instance.prices.machine / max(measure.per_machine, 1e-100)
        host, pair = host + worth * measure.host, pair + worth * measure.pair
    return host, pair


def cost_bound(
    instance: Mcss, measures: Sequence[Measure], least: Sequence[float], machines: int = 0
) -> CostBound:
    """The bound that follows from the `least` total of each measure and a least fleet."""
    traffic = 0.0
    for measure, total in zip(measures, least, strict=True):
        total = round_up_to(total, measure.step)
        traffic += measure.price * total
        if total > 0 and measure.per_machine > 0:
            machines = max(machines, 1, math.ceil(total / measure.per_machine * (1 - _ROUNDING)))
    return CostBound(machines, traffic, instance.prices.machine * machines + traffic)


def most_machines(instance: Mcss, pairs: Ints, bound: CostBound, cost: float) -> int:
    """A fleet size that some optimal plan keeps to, given a plan of this `cost`.

    More machines can cost less, by saving copies, but not more than the budget pays for. And two
    machines that fit into one can be merged for free, so all but one are more than half full.
    """
    limits = instance.limits
    load = pairs @ (limits.host_load + limits.pair_load)
    half_full = 2 * np.sum(load[load > 0] / limits.capacity[load > 0]) + 1
    most = min(float(pairs.sum()), half_full)
    if instance.prices.machine > 0:
        most = min(most, (cost * (1 + 1e-9) - bound.traffic) / instance.prices.machine)
    return max(int(most * (1 + 1e-12)), bound.machines)
