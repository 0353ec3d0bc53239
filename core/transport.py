"""Deal units of several kinds to bins of limited size, by OR-Tools' maximum flow."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Flags, Ints


@dataclass(frozen=True)
class Transport:
    """`units[i]` of `kind[i]` go to `bin[i]`, in the order of the kinds.

    Where some are `left` over, the minimum cut says why: the `stuck` kinds may use only the `full`
    bins, and are that many more than these hold.
    """

    kind: Ints
    bin: Ints
    units: Ints
    left: int
    stuck: Flags
    full: Flags

    def bins_of(self, kind: Ints) -> Ints:
        """A bin for each unit, given its kind. Nothing may be left over."""
        return deal(kind, self.bin, self.units)


def deal(kind: Ints, bins: Ints, units: Ints) -> Ints:
    """A bin for each unit, given its `kind` and the `units` for some `bins`, kind by kind."""
    dealt = np.empty(len(kind), np.int64)
    dealt[np.argsort(kind, kind="stable")] = np.repeat(bins, units)
    return dealt


def transport(supply: Ints, allowed: Flags, size: Ints) -> Transport:
    """Place as much as possible of each kind's `supply`, in the bins that it is `allowed`."""
    from ortools.graph.python import max_flow

    (kinds, bins), total = allowed.shape, int(supply.sum())
    kind, to = np.nonzero(allowed)
    source, sink = kinds + bins, kinds + bins + 1
    network: Any = max_flow.SimpleMaxFlow()
    arcs = network.add_arcs_with_capacity(kind, kinds + to, np.full(len(kind), total + 1))
    network.add_arcs_with_capacity(np.full(kinds, source), np.arange(kinds), supply)
    network.add_arcs_with_capacity(kinds + np.arange(bins), np.full(bins, sink), size)
    network.add_arc_with_capacity(source, sink, 0)  # a node on no arc would be unknown
    if network.solve(source, sink) != network.OPTIMAL:
        raise OverflowError("too many units for a maximum flow")
    left, reached = total - network.optimal_flow(), np.zeros(sink + 1, np.bool_)
    if left:
        reached[network.get_source_side_min_cut()] = True
    units = network.flows(arcs)
    used = units > 0
    return Transport(
        kind[used], to[used], units[used], left, reached[:kinds], reached[kinds:source]
    )
