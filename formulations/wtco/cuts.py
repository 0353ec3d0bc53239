"""The model of partition rows, and its linear relaxation."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Flags, Floats, offsets
from ...core.backend import Backend
from ...core.deadline import Deadline
from ...problems.wtco.layers import Layers
from ...problems.wtco.network import Links
from ..sifting import dual_bound
from .partitions import rows_against, rows_against_fractions
from .rows import Rows

_DRAWS = 200
_ROUNDED = 0.3
_NEAR_PARTITION, _NEAR_CUT = 0.3, 0.9


@dataclass(frozen=True)
class Cuts:
    """The links that a better plan might use, and the rows known so far.

    After a relaxation: its solution `x`, its `bound`, and what each link adds to that at least.
    """

    links: Links
    layers: Layers
    rows: Rows
    x: Floats
    bound: float = 0.0
    surcharge: Floats | float = 0.0

    def relaxed(self, backend: Backend, deadline: Deadline) -> "Cuts | None":
        """Solve the relaxation, with the costs near 1. None if that is not finished."""
        model = self.rows.model(self.links.weight, integer=False)
        unit = float(model.cost.sum()) / max(model.columns, 1) or 1.0
        outcome = backend.solve(replace(model, cost=model.cost / unit), deadline)
        if outcome.values is None or outcome.duals is None:
            return None
        bound, reduced = dual_bound(model, outcome.duals * unit)
        return replace(self, x=outcome.values, bound=bound, surcharge=np.maximum(reduced, 0))

    def with_rows(self, rows: Rows) -> "Cuts":
        return replace(self, rows=self.rows + rows)

    def for_branching(self, plan: Flags, rng: np.random.Generator, deadline: Deadline) -> "Cuts":
        """Add the rows that the search tree is likely to need, since a solver cannot ask for any.

        They are those that x nearly breaks and that a random rounding of x does break, and the cuts
        that the plan has one link across.
        """
        found, x = [self.rows], self.x
        for _ in range(_DRAWS):
            if deadline.expired:
                break
            rounded = rng.random(len(x)) < x
            partly = np.where(rng.random(len(x)) < _ROUNDED, rounded, x)
            found += [rows_against_fractions(self.layers, partly)]
            found += [rows_against(self.layers, rounded)]
            found += [rows_against(self.layers, plan & (rng.random(len(x)) > 2 / plan.sum()))]
        rows = Rows.joined(found).distinct()
        near = np.where(rows.least == 1, _NEAR_CUT, _NEAR_PARTITION)
        return replace(self, rows=(self.rows + rows[rows.slack(x) < near]).distinct())

    def narrowed(self, plan: Flags) -> "Cuts":
        """Without the links that no plan as light as this one can hold."""
        weight = self.links.weight
        least = np.maximum(self.bound + self.surcharge, weight)
        kept = plan | (least <= weight[plan].sum() * (1 + 1e-9))
        layers, edges = self.layers, kept[self.layers.link_of_edges()]
        start = offsets(np.diff(layers.start)[kept])
        layers = Layers(weight[kept], start, layers.tail[edges], layers.head[edges], layers.topic)
        return Cuts(self.links[kept], layers, self.rows.on(kept), self.x[kept], self.bound)
