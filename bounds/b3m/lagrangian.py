"""The Lagrangian bound of B3M and F-B3M: price the budget, and share each topic's price.

At a price λ for a unit of cost, a plan within the budget has an objective of at most

    λ × budget + its objective − λ × its cost.

A topic's net price is λ × cost − profit. Where that is negative, count it as gained. Otherwise
split it among the topic's subscribers, in any way. The objective less the prices is then a sum
over subscribers, each term at most that subscriber's best surplus when it chooses alone.

After each sweep the shares of those who bought a topic grow by a factor, and λ moves towards the
value at which the purchases use up the budget.
"""

import math

import numpy as np

from ...core.arrays import Floats
from ...core.deadline import Deadline
from ...formulations.b3m.coverage import Coverage
from .sweep import Sales, SubscriberChoice, sell

_ROUNDING = 1e-12
_RECENCY = 6
"""`demand` averages about the last sixth of the sweeps."""
_LEAST_STRIDE = 0.003


class Lagrangian:
    """Sweeps at prices from `lowest` to `highest`, the range for which `coverage` was settled.

    Attributes
    ----------
    bound, bound_price
        The best bound so far, and its λ.
    demand
        For each topic, the share of its price that was paid, averaged over the latest sweeps. It
        tends to a solution of the relaxation.
    """

    def __init__(self, coverage: Coverage, price: float, lowest: float, highest: float) -> None:
        self.coverage, self.lowest, self.highest = coverage, lowest, highest
        self.price = self.bound_price = price
        self.bound = math.inf
        self.demand = np.zeros(coverage.topics)
        self.sweeps = 0
        self._choice = SubscriberChoice.of(coverage)
        self._shares = np.bincount(coverage.topic, minlength=coverage.topics).astype(np.float64)
        self._stride, self._overspent = math.log(highest / lowest) / 8, False

    def sweep(self, growth: float, deadline: Deadline) -> bool:
        """Let every subscriber choose, then move the prices. False if the deadline came first."""
        coverage = self.coverage
        net = self.price * coverage.cost - coverage.profit
        scale = 1 / np.maximum(self._shares, 1e-100)
        sales = self._sell(np.maximum(net, 0) * scale, scale, growth, deadline)
        if sales is None:
            return False
        surplus, paid, self._shares = sales
        gains = coverage.offset + surplus - float(np.minimum(net, 0).sum())
        allowance = self.price * coverage.budget
        bound = gains + allowance + _ROUNDING * (gains + abs(allowance))
        if bound < self.bound:
            self.bound, self.bound_price = bound, self.price
        paid = np.where(net <= 0, 1.0, paid)
        self.sweeps += 1
        self.demand += (paid - self.demand) * min(1.0, _RECENCY / self.sweeps)
        self._move_price(float(np.sum(paid * coverage.cost)) > coverage.budget, growth)
        return True

    def _sell(
        self, price: Floats, scale: Floats, growth: float, deadline: Deadline
    ) -> Sales | None:
        return sell(self._choice, self.coverage.rate, price, scale, growth, deadline)

    def _move_price(self, overspent: bool, growth: float) -> None:
        """The stride grows while the direction holds, and halves when it turns."""
        self._stride *= 1.2 if overspent == self._overspent else 0.5
        self._stride, self._overspent = (
            min(max(self._stride, growth * _LEAST_STRIDE), 0.5),
            overspent,
        )
        moved = self.price * math.exp(self._stride if overspent else -self._stride)
        self.price = min(max(moved, self.lowest), self.highest)
