"""The Lagrangian bound on chunk weights, and the arcs that it rules out.

Give each weight a price, none negative. Topics pay it for each chunk that they cut, and machines
earn it for each chunk that they pack, so no plan changes its value. Each topic and each machine
then takes its best path alone, and the sum bounds every plan. A plan that uses an arc falls short
of the bound by at least that arc's regret: how much worse the best path through it is.
"""

import math

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...formulations.maxdatarcvd.arcflow import ArcFlowModel
from ...formulations.packing_graph import SLACK
from .merged import capacity_price

_MOST_STEPS, _MOST_ARC_VISITS = 400, 1_000_000
_MOMENTUM = 0.5


class WeightBound:
    """Both of the model's graphs as one, with arcs in the order of the flow. In whole units."""

    def __init__(self, flow: ArcFlowModel) -> None:
        self.flow, graph, shift = flow, flow.graph, flow.cutting.first[-1]
        order = np.append(np.argsort(-flow.tail), len(flow.tail) + np.argsort(graph.tail))
        self._column = np.append(flow.cut, flow.flow)[order]
        self._tail = np.append(flow.tail, shift + graph.tail)[order]
        self._head = np.append(flow.tail - flow.pairs, shift + graph.head)[order]
        self._item = np.maximum(np.append(flow.item, graph.item), 0)[order]
        self._earns = np.append(np.full(len(flow.cut), -1.0), graph.item != SLACK)[order]
        self._value = np.rint(flow.model.cost / flow.demand.unit)[self._column]
        sources = np.append(flow.cutting.node, shift + graph.entry[flow.packing.kind])
        self._supply = np.bincount(sources, minlength=shift + graph.nodes)

    def at(self, prices: Floats, allowed: Flags) -> tuple[float, Floats]:
        """A bound on the plans that use only `allowed` columns, and the regret of each column.

        Slack is given no regret, as the model needs it before a smaller machine's entry.
        """
        gain = self._value + self._earns * np.maximum(prices, 0)[self._item]
        gain[~allowed[self._column]] = -np.inf
        bound, lost, _ = _best_paths(self._tail, self._head, gain, self._supply)
        regret = np.zeros(len(allowed))
        regret[self._column] = np.where(self._earns == 0, 0, lost)
        return bound * (1 + 1e-12), regret

    def quick_prices(self, best: float) -> Floats:
        """Prices from a moment's subgradient descent, which ends if it proves `best` optimal.

        It starts from the merged knapsack's prices, which are in proportion to the weights.
        """
        prices = kept = capacity_price(self.flow.demand) * self.flow.packing.weights
        lowest, direction = math.inf, np.zeros(len(prices))
        for _ in range(min(_MOST_STEPS, _MOST_ARC_VISITS // len(self._tail))):
            gain = self._value + self._earns * prices[self._item]
            bound, _, used = _best_paths(self._tail, self._head, gain, self._supply)
            if bound < lowest:
                lowest, kept = bound, prices
            surplus = np.bincount(self._item, used * self._earns, len(prices))
            direction = _MOMENTUM * direction + np.where(
                prices > 0, surplus, np.minimum(surplus, 0)
            )
            if lowest < best + 0.99 or not direction.any():
                break
            prices = np.maximum(prices - (bound - best) / (direction @ direction) * direction, 0)
        return np.asarray(kept, np.float64)


@njit(cache=True)
def _best_paths(tail: Ints, head: Ints, gain: Floats, supply: Ints) -> tuple[float, Floats, Ints]:
    """The gain of the best paths of the nodes' `supply`, each arc's regret, and the paths on it.

    A path may end anywhere. All arcs into a node come before those out of it.
    """
    best, lost, waiting = np.zeros(len(supply)), np.full(len(supply), np.inf), supply.copy()
    regret, used = np.empty(len(tail)), np.zeros(len(tail), np.int64)
    for arc in range(len(tail) - 1, -1, -1):
        best[tail[arc]] = max(best[tail[arc]], gain[arc] + best[head[arc]])
    total = 0.0
    for node in range(len(supply)):
        if supply[node]:
            total, lost[node] = total + supply[node] * best[node], 0.0
    for arc in range(len(tail)):
        detour = best[tail[arc]] - (gain[arc] + best[head[arc]])
        regret[arc] = lost[tail[arc]] + detour
        lost[head[arc]] = min(lost[head[arc]], regret[arc])
        if detour == 0:
            used[arc], waiting[tail[arc]] = waiting[tail[arc]], 0
            waiting[head[arc]] += used[arc]
    return total, regret, used
