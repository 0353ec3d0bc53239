"""The Lagrangian bound on chunk weights, and the arcs that it rules out.

Give each weight a price, none negative. Topics pay it for each chunk that they cut, and machines
earn it for each chunk that they pack, so no plan changes its value. Each topic and each machine
then takes its best path alone, and the sum bounds every plan. A plan that uses an arc falls short
of the bound by at least that arc's regret: how much worse the best path through it is.
"""

import numpy as np
from numba import njit

from ...core.arrays import Flags, Floats, Ints
from ...formulations.maxdatarcvd.arcflow import ArcFlowModel
from ...formulations.packing_graph import SLACK
from .merged import capacity_price


def linear_prices(flow: ArcFlowModel) -> Floats:
    """Prices in proportion to the weights, as in the merged knapsack. They need no solver."""
    return capacity_price(flow.demand) * flow.packing.weights


def weight_bound(flow: ArcFlowModel, prices: Floats, allowed: Flags) -> tuple[float, Floats]:
    """A bound on the plans that use only `allowed` columns, and the regret of each column.

    The prices and the results are in the demand's unit. Slack has no regret.
    """
    graph, prices = flow.graph, np.maximum(prices, 0)
    gain = np.rint(flow.model.cost / flow.demand.unit)
    gain[flow.cut] -= prices[flow.item]
    gain[flow.flow] = np.append(prices, 0.0)[graph.item]
    gain[~allowed] = -np.inf
    entries = graph.entry[flow.packing.kind]
    bound, regret = 0.0, np.zeros(len(gain))
    for columns, tail, head, order, sources in (
        (flow.cut, flow.tail, flow.tail - flow.pairs, np.argsort(-flow.tail), flow.cutting.node),
        (flow.flow, graph.tail, graph.head, np.argsort(graph.tail), entries),
    ):
        value, regret[columns[order]] = _best_paths(
            tail[order], head[order], gain[columns[order]], sources
        )
        bound += value
    regret[flow.flow[graph.item == SLACK]] = 0
    return bound * (1 + 1e-12), regret


@njit(cache=True)
def _best_paths(tail: Ints, head: Ints, gain: Floats, sources: Ints) -> tuple[float, Floats]:
    """The gain of the best path from each source, summed, and each arc's regret.

    A path may end anywhere. All arcs into a node come before those out of it.
    """
    nodes = 1
    for numbers in (tail, head, sources):
        for node in numbers:
            nodes = max(nodes, node + 1)
    best, lost, regret = np.zeros(nodes), np.full(nodes, np.inf), np.empty(len(tail))
    for arc in range(len(tail) - 1, -1, -1):
        best[tail[arc]] = max(best[tail[arc]], gain[arc] + best[head[arc]])
    total = 0.0
    for node in sources:
        total, lost[node] = total + best[node], 0.0
    for arc in range(len(tail)):
        regret[arc] = lost[tail[arc]] + best[tail[arc]] - gain[arc] - best[head[arc]]
        lost[head[arc]] = min(lost[head[arc]], regret[arc])
    return total, regret
