"""The relaxation at one node of the search tree, with partition rows added as they are broken."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from ...core.arrays import Flags, Floats
from ...core.deadline import Deadline
from .cuts import Cuts
from .dual_simplex import (
    BASIC,
    ROWS,
    SOLVED,
    STOPPED,
    Basis,
    Lp,
    index_columns,
    measure_rows,
    new_lp,
    optimise,
    priced_bound,
)
from .partitions import ByTopic, by_topic, weakest_partitions
from .rows import Rows

_MORE_ROWS, _MORE_ENTRIES = 3000, 300_000
_USES = 2
_STEPS, _MOST_SLICES = 300, 150
_FIRST_ROUNDS, _ROUNDS = 30, 3


class NodeLp:
    """Each solve starts from the basis of the last. Weights, cutoffs and bounds are the user's."""

    def __init__(self, cuts: Cuts) -> None:
        weight = cuts.links.weight
        self._unit = float(np.median(weight)) or float(np.max(weight)) or 1.0
        self._cost, self._topics, self._lasting = (
            weight / self._unit,
            by_topic(cuts.layers),
            cuts.rows,
        )
        self._reduced = np.empty(len(weight))
        self._begin(cuts.rows)

    @property
    def x(self) -> Floats:
        return self._lp.level[: len(self._cost)]

    @property
    def reduced(self) -> Floats:
        """What the last bound rises by, at least, where a link is moved from its cheaper side."""
        return self._reduced * (self._unit * (1 - 1e-9))

    def solve(
        self, taken: Flags, allowed: Flags, cutoff: float, deadline: Deadline
    ) -> tuple[int, float]:
        """Why the simplex ended, and a bound on the plans between `taken` and `allowed`."""
        self._lp.lower[: len(taken)], self._lp.upper[: len(taken)] = taken, allowed
        status, rounds = STOPPED, _ROUNDS if self.solves else _FIRST_ROUNDS
        for _ in range(_MOST_SLICES):
            status = optimise(self._lp, cutoff / self._unit * (1 + 1e-7), _STEPS)
            if status == SOLVED and rounds and _add_broken_rows(self._lp, self._topics):
                status, rounds = STOPPED, rounds - 1
            if status != STOPPED or deadline.expired:
                break
        self.solves += 1
        self._used[self._lp.tight[: self._lp.sizes[BASIC]]] += 1
        return status, priced_bound(self._lp, self._cost, self._reduced) * self._unit

    def basis(self) -> Basis:
        return Basis(self._lp)

    def go_back(self, basis: Basis | None) -> None:
        """To an earlier basis, unless the LP has been refreshed since."""
        if basis is not None and basis.lp is self._lp:
            basis.restore()

    def refresh(self) -> None:
        """Forget the rows that have seldom been tight, and the rounding errors of the basis."""
        lp, columns = self._lp, len(self._cost)
        count, start = lp.sizes[ROWS], lp.by_row.start
        entries = lp.by_row.value[: start[count]], lp.by_row.other[: start[count]]
        matrix = csr_array((*entries, start[: count + 1]), shape=(count, columns))
        rows = Rows(matrix, lp.lower[columns : columns + count])
        self._begin(self._lasting + rows[self._used[:count] >= _USES])

    def _begin(self, rows: Rows) -> None:
        rows = rows.distinct()
        # Against cycling, equal costs are set a hair apart.
        cost = self._cost * (1 - 1e-7 * np.random.default_rng(0).random(len(self._cost)))
        self._lp = new_lp(cost, rows.matrix, rows.least, _MORE_ROWS, _MORE_ENTRIES)
        self.solves = 0
        self._used = np.zeros(len(rows) + _MORE_ROWS, np.int64)


@njit(cache=True, nogil=True)
def _add_broken_rows(lp: Lp, topics: ByTopic) -> bool:
    """Whether any were found, and had room."""
    columns, known, rows = len(lp.cost), lp.sizes[ROWS], lp.by_row
    part = weakest_partitions(topics, lp.level[:columns])
    for topic in range(len(topics.first_member) - 1):
        first, last, parts = topics.first_edge[topic], topics.first_edge[topic + 1], 0
        for vertex in topics.members[topics.first_member[topic] : topics.first_member[topic + 1]]:
            parts += part[vertex] == vertex
        row = lp.sizes[ROWS]
        entry = rows.start[row]
        if parts < 2 or row + 1 == len(rows.start) or entry + last - first > len(rows.other):
            continue
        for edge in range(first, last):
            if part[topics.tail[edge]] != part[topics.head[edge]]:
                rows.other[entry], rows.value[entry], entry = topics.link[edge], 1.0, entry + 1
        rows.start[row + 1], lp.lower[columns + row], lp.sizes[ROWS] = entry, parts - 1, row + 1
    if lp.sizes[ROWS] > known:
        index_columns(lp)
        measure_rows(lp, known)
    return lp.sizes[ROWS] > known
