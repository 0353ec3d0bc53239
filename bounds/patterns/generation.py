"""Column generation: solve the LP over the patterns so far, and add those its duals ask for."""

import math
from collections.abc import Callable, Iterable
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from ...core.arrays import Floats
from ...core.deadline import Deadline
from ...core.warm_lp import Vertex, WarmLp
from ...formulations.patterns import Cuts, Machines, Pattern, PatternModel
from .bound import Node, price
from .pricing import Pricing

_SMOOTHING = 0.5
"""The LP's duals swing widely, so pricing first tries a point this near to the best ones so far."""
_PATTERNS_PER_TOPIC = 6

Separator = Callable[[Floats], Cuts]
"""Gives cuts that a point breaks. The point has a value for each column of the whole model."""


class Fractional(NamedTuple):
    """A solution of the LP: the `ordinary` columns' values, and the patterns in use."""

    cost: float
    ordinary: Floats
    patterns: list[Pattern]
    amounts: Floats


class ColumnGeneration:
    """`priced` has the best bound at the present node, and `solution` the LP's last solution."""

    def __init__(
        self,
        model: PatternModel,
        patterns: Iterable[Pattern],
        separate: Separator | None,
        deadline: Deadline,
    ) -> None:
        self.model, self.pricing, self._separate = model, Pricing(model.packing, deadline), separate
        self.node = Node.root(model)
        self.solution: Fractional | None = None
        self.patterns: list[Pattern] = []
        self._known: set[Pattern] = set()
        self._parts: Any = model.parts_of([])
        whole, own = model.whole, model.ordinary
        self.unit = float(np.abs(whole.cost).max()) or 1.0
        self._used = np.zeros(whole.columns)  # the parts of the fixed patterns
        self._upper = whole.upper[:own].copy()
        if model.rented:
            self._upper[0] = np.inf
        self._lp = WarmLp(self.unit)
        self._lp.add_rows(whole.row_lower, whole.row_upper, csr_array((whole.rows, 1)))
        self._lp.add_columns(whole.cost[:own], self._upper, model.by_column[:own])
        self.add(self._fallbacks())
        self._permanent = len(self.patterns)
        self.add(patterns)
        self.priced = price(model, model.guess, self.pricing, self.node)

    def add(self, patterns: Iterable[Pattern]) -> None:
        new = [pattern for pattern in dict.fromkeys(patterns) if pattern not in self._known]
        if new:
            model, parts = self.model, self.model.parts_of(new)
            upper = np.full(len(new), np.inf)
            self._lp.add_columns(parts @ model.whole.cost, upper, parts @ model.by_column)
            self._parts = vstack([self._parts, parts], format="csr")
            self._known.update(new)
            self.patterns += new

    def move_to(self, fixed: Machines, lower: Floats, duals: Floats) -> None:
        """Go to the node with these patterns fixed, and `lower` limits on the ordinary columns."""
        model, whole, packing = self.model, self.model.whole, self.model.packing
        self._used = used = np.array(list(fixed.values()), np.float64) @ model.parts_of(list(fixed))
        chunks, filled = slice(model.ordinary, -model.kinds), model.matrix @ used
        served = np.bincount(packing.topic, used[chunks] * packing.pairs, len(packing.count))
        usable = packing.pairs <= (packing.count - served)[packing.topic]
        cost = whole.offset + float(whole.cost @ used)
        self.node = Node(
            cost, whole.row_lower - filled, whole.row_upper - filled, lower.copy(), usable
        )
        barred = np.zeros(whole.columns)
        barred[chunks] = ~usable
        upper = np.where(self._parts @ barred > 0, 0.0, np.inf)
        self._lp.limit_rows(self.node.row_lower, self.node.row_upper)
        self._lp.limit_columns(np.pad(lower, (0, len(upper))), np.concatenate([self._upper, upper]))
        duals = np.pad(duals, (0, whole.rows - len(duals)))
        self.priced, self.solution = price(model, duals, self.pricing, self.node), None

    def solve(
        self,
        deadline: Deadline,
        cutoff: float = math.inf,
        share: float = 0.0,
        on_bound: Callable[[float], object] = bool,
    ) -> bool:
        """Go on until the LP has all it needs, or is above the bound by less than this `share` of
        what the cutoff is, or of a machine's cost.

        False if the bound passes the `cutoff` first, or the time is up.
        """
        while self.priced.bound <= cutoff and (vertex := self._lp.solve(deadline)):
            self._take(vertex)
            open_by = vertex.objective + self.node.cost - self.priced.bound
            slack = share * min(cutoff - self.priced.bound, self.unit) + 1e-7 * self.unit
            patterns = self._improving(vertex) if open_by > slack else []
            on_bound(self.priced.bound)
            if patterns:
                self._forget(vertex)
                self.add(patterns)
            elif not self._cut(vertex):
                return self.priced.bound <= cutoff
        return False

    def _improving(self, vertex: Vertex) -> list[Pattern]:
        model = self.model
        reduced = (model.whole.cost - model.by_column @ vertex.duals)[model.ordinary :]
        for nearness in (_SMOOTHING, 0.0):
            duals = vertex.duals + nearness * (self.priced.duals - vertex.duals)
            priced = price(model, duals, self.pricing, self.node, thorough=nearness == 0)
            if priced.bound > self.priced.bound:
                self.priced = priced
            patterns = [
                pattern
                for pattern in priced.patterns
                if pattern not in self._known and reduced[list(pattern)].sum() < -1e-9 * self.unit
            ]
            if patterns:
                return patterns
        return []

    def _take(self, vertex: Vertex) -> None:
        ordinary, amounts = np.split(vertex.values, [self.model.ordinary])
        used = np.flatnonzero(amounts > 1e-6)
        patterns = [self.patterns[column] for column in used.tolist()]
        self.solution = Fractional(
            vertex.objective + self.node.cost, ordinary, patterns, amounts[used]
        )

    def _cut(self, vertex: Vertex) -> bool:
        if self._separate is None:
            return False
        own = self.model.ordinary
        point = vertex.values[own:] @ self._parts + self._used
        point[:own] = vertex.values[:own]
        cuts = self._separate(point)
        if len(cuts.least) == 0:
            return False
        before, self.model = self.model.whole.rows, self.model.with_cuts(cuts)
        least = cuts.least - cuts.matrix @ self._used
        rows = hstack([cuts.matrix[:, :own], cuts.matrix @ self._parts.T], format="csr")
        self._lp.add_rows(least, np.full(len(least), np.inf), rows)
        self.node = self.node._replace(
            row_lower=np.concatenate([self.node.row_lower, least]),
            row_upper=np.concatenate([self.node.row_upper, self.model.whole.row_upper[before:]]),
        )
        self.priced = self.priced._replace(duals=np.pad(self.priced.duals, (0, len(least))))
        return True

    def _forget(self, vertex: Vertex) -> None:
        """Where the patterns have become many, drop the half that the duals like the least."""
        model = self.model
        most = _PATTERNS_PER_TOPIC * len(model.packing.count) + 200
        if len(self.patterns) - self._permanent <= most:
            return
        reduced = self._parts @ (model.whole.cost - model.by_column @ vertex.duals)
        reduced[: self._permanent] = -np.inf
        kept = reduced <= 1e-9 * self.unit
        kept[np.argsort(reduced, kind="stable")[: self._permanent + most // 2]] = True
        self._lp.delete_columns(model.ordinary + np.flatnonzero(~kept))
        self.patterns = list(compress(self.patterns, kept.tolist()))
        self._known, self._parts = set(self.patterns), self._parts[np.flatnonzero(kept)]

    def _fallbacks(self) -> list[Pattern]:
        """A rented machine for each pair, or an idle one, keeps the LP feasible at any node."""
        packing = self.model.packing
        if self.model.rented:
            return [(chunk, packing.chunks) for chunk in packing.start[:-1].tolist()]
        return [(packing.chunks,)]
