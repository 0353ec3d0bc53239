"""The integer models. x[t] selects a topic, and z[v] is how far subscriber v is satisfied.

    maximise    Σ profit · x + Σ weight · z
    subject to  Σ cost · x ≤ budget
                need[v] · z[v] ≤ Σ rate · x over v's topics

z is binary in B3M and runs from 0 to 1 in F-B3M.
"""

from typing import Any

import numpy as np

from ...core.arrays import Flags, Floats, Ints, offsets
from ...core.model import ModelBuilder
from ...core.numbers import in_whole_units
from ..cover_cuts import cover_cuts
from .coverage import Coverage

_STEPS = 2.0**24


def model_size(coverage: Coverage, cuts: bool = True) -> int:
    """About how many non-zeros the model has."""
    return (3 if cuts else 1) * (coverage.size + coverage.subscribers)


class SelectionModel:
    """The textbook model of a coverage or, with `cuts`, the compact one of a presolved coverage.

    For a solver that takes `integers_only`, a fraction is counted in units of rate. Where there
    is no such unit it is counted in 2²⁴ steps, with each rate rounded up. A coverage that is the
    `whole` instance still knows its subscribers, and the model then names them. In an `exact`
    one, a subscriber of B3M who gets its need counts as satisfied, whatever else is asked.
    """

    def __init__(
        self,
        coverage: Coverage,
        integers_only: bool,
        cuts: bool = True,
        whole: bool = False,
        exact: bool = False,
    ) -> None:
        self.coverage, self._owner = coverage, coverage.owner()
        self._builder = builder = ModelBuilder(maximize=True, offset=coverage.offset)
        self._need, self._named = coverage.need, whole or not cuts
        self._weight = coverage.rate[coverage.topic]
        if cuts:
            self._weight = np.minimum(self._weight, self._need[self._owner])
        self._counted = coverage.fractional and integers_only
        if self._counted:
            self._count_in_steps()
        self._top = self._need if self._counted else np.ones(coverage.subscribers)
        self._select = builder.columns(
            "select", coverage.topics, cost=coverage.profit, topic=coverage.origin
        )
        self._satisfy = builder.columns(
            "satisfy",
            coverage.subscribers,
            cost=coverage.full_values() / np.maximum(self._top, 1),
            upper=self._top,
            integer=self._counted or not coverage.fractional,
            **self._keys(np.arange(coverage.subscribers)),
        )
        self._per_step = self._need / np.maximum(self._top, 1)
        self._add_budget(cuts)
        if cuts and not coverage.fractional:
            self._add_covers()
        else:
            self._add_rows("need", np.arange(coverage.subscribers), self._per_step, self._weight)
        if cuts and coverage.fractional:
            self._add_flow_covers()
        if exact and coverage.whole and not coverage.fractional:
            beyond = self._need - 1 - self._sums(self._weight)
            everyone = np.arange(coverage.subscribers)
            self._add_rows("short", everyone, beyond, -self._weight, self._need - 1)
        if exact:
            idle = self._satisfy[self._need == 0]
            builder.add(builder.rows(len(idle), lower=1), idle)
        self.model = builder.build()

    def read(self, values: Floats) -> Flags:
        return values[self._select] > 0.5

    def write(self, selected: Flags) -> Floats:
        gets = np.minimum(self._sums(self._weight * selected[self.coverage.topic]), self._need)
        if not self.coverage.fractional:
            return np.r_[selected, gets >= self._need].astype(np.float64)
        return np.r_[
            selected, np.divide(gets, self._per_step, out=1.0 * self._top, where=self._need > 0)
        ]

    def _keys(self, subscribers: Ints) -> dict[str, Any]:
        return {"subscriber": subscribers} if self._named else {}

    def _sums(self, of_pairs: Floats) -> Floats:
        return np.bincount(self._owner, of_pairs, self.coverage.subscribers).astype(np.float64)

    def _count_in_steps(self) -> None:
        need = self._need
        exact = (need == 0) | (self.coverage.whole & (need <= _STEPS))
        self._need = np.where(exact, need, _STEPS)
        scale = np.divide(self._need, need, out=np.ones(len(need)), where=~exact)[self._owner]
        self._weight = np.ceil(np.minimum(self._weight, need[self._owner]) * scale)

    def _add_budget(self, cuts: bool) -> None:
        """The cut: no more topics than the cheapest ones that fit."""
        builder = self._builder
        cost, (budget,), unit = in_whole_units(self.coverage.cost, np.array([self.coverage.budget]))
        row = builder.rows(1, "budget", upper=min(budget, 2 * cost.sum()), unit=unit or 1.0)
        builder.add(row, self._select, cost)
        if cuts:
            most = np.count_nonzero(np.cumsum(np.sort(cost)) <= budget * (1 + 1e-9))
            builder.add(builder.rows(1, "most_topics", upper=most), self._select)

    def _add_rows(
        self,
        name: str,
        subscribers: Ints,
        per_step: Floats,
        weight: Floats,
        upper: Floats | float = 0.0,
    ) -> None:
        """For each of these subscribers: per_step · z − Σ weight · x ≤ upper."""
        builder, row = self._builder, np.full(self.coverage.subscribers, -1)
        row[subscribers] = builder.rows(
            len(subscribers), name, upper=upper, **self._keys(subscribers)
        )
        builder.add(row[subscribers], self._satisfy[subscribers], per_step[subscribers])
        pairs = np.flatnonzero(row[self._owner] >= 0)
        topics = self._select[self.coverage.topic[pairs]]
        builder.add(row[self._owner[pairs]], topics, -weight[pairs])

    def _spare(self) -> Floats:
        """No less than the weight that each subscriber can do without."""
        total = self._sums(self._weight)
        return total - self._need + (not (self.coverage.whole or self._counted)) * 1e-13 * total

    def _add_covers(self) -> None:
        """A topic that a subscriber cannot do without has z ≤ x. The others cover what is left."""
        builder, owner, select = self._builder, self._owner, self._select[self.coverage.topic]
        essential = self._weight > self._spare()[owner]
        keys = self._keys(owner[essential])
        keys |= {"topic": self.coverage.origin[self.coverage.topic[essential]]} if keys else {}
        rows = builder.rows(int(essential.sum()), "essential", upper=0, **keys)
        builder.add(rows, self._satisfy[owner[essential]])
        builder.add(rows, select[essential], -1.0)
        left = self._need - self._sums(self._weight * essential)
        weight = np.minimum(self._weight, np.maximum(left, 0)[owner]) * ~essential
        items = np.flatnonzero(weight)
        subscribers, sizes = np.unique(owner[items], return_counts=True)
        self._add_rows("need", subscribers, left, weight)
        for cuts in cover_cuts(offsets(sizes), weight[items], left[subscribers]):
            rows = builder.rows(len(cuts.owner), "cut", upper=0)
            builder.add(rows, self._satisfy[subscribers[cuts.owner]], cuts.least)
            builder.add(rows[cuts.cut], select[items[cuts.item]], -1.0)

    def _add_flow_covers(self) -> None:
        """Without a topic, a subscriber loses at least its weight beyond what can be spared."""
        loss = np.maximum(self._weight - np.maximum(self._spare(), 0)[self._owner], 0)
        losses = self._sums(loss)
        subscribers = np.flatnonzero((losses > 0) & (self._sums(self._weight) > self._need))
        spare = (self._need - losses)[subscribers]
        self._add_rows("loss", subscribers, self._per_step, loss, spare)
