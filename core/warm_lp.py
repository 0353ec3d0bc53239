"""An LP that is solved again and again, each time from the last basis, as rows and columns come.

A backend starts each model from nothing in another process, which takes ten to a hundred times as
long as such a step. So this is HiGHS's simplex in our own process, whatever the backend. Nothing
rests on its accuracy: it proposes prices and fractions, and bounds and plans are made from those.
"""

from typing import Any, NamedTuple

import numpy as np

from .arrays import Floats, Ints
from .deadline import Deadline

_DUAL, _PRIMAL = 1, 4
_SLICE = 0.2
"""The seconds between two looks at the deadline and at Ctrl-C."""
_OPTIONS = {"threads": 1, "presolve": "off", "dual_feasibility_tolerance": 1e-9}


Lines = Any
"""A sparse matrix in SciPy's CSR form, with a line for each new row or column."""


class Vertex(NamedTuple):
    objective: float
    values: Floats
    duals: Floats


class WarmLp:
    """Minimises over columns from 0 up. It starts empty. `unit` is a typical cost."""

    def __init__(self, unit: float) -> None:
        import highspy  # slow to import, and most solves never come here

        self._status, self._unit, self._strategy = highspy.HighsModelStatus, unit, _DUAL
        self._highs: Any = highspy.Highs()
        self._highs.silent()
        for name, value in _OPTIONS.items():
            self._highs.setOptionValue(name, value)

    def add_columns(self, cost: Floats, upper: Floats, columns: Lines) -> None:
        lower = np.zeros(len(cost))
        self._highs.addCols(len(cost), cost / self._unit, lower, upper, *_arguments(columns))

    def add_rows(self, lower: Floats, upper: Floats, rows: Lines) -> None:
        self._highs.addRows(len(lower), lower, upper, *_arguments(rows))
        self._strategy = _DUAL

    def delete_columns(self, columns: Ints) -> None:
        self._highs.deleteCols(len(columns), columns.astype(np.int32))

    def limit_columns(self, lower: Floats, upper: Floats) -> None:
        every = np.arange(len(lower), dtype=np.int32)
        self._highs.changeColsBounds(len(lower), every, lower, upper)
        self._strategy = _DUAL

    def limit_rows(self, lower: Floats, upper: Floats) -> None:
        every = np.arange(len(lower), dtype=np.int32)
        self._highs.changeRowsBounds(len(lower), every, lower, upper)
        self._strategy = _DUAL

    def solve(self, deadline: Deadline) -> Vertex | None:
        """None if the deadline comes first, or if HiGHS finds no optimum even from scratch."""
        status = self._run(deadline)
        if status not in (self._status.kOptimal, self._status.kTimeLimit):
            self._highs.clearSolver()
            self._strategy = _DUAL
            status = self._run(deadline)
        if status != self._status.kOptimal:
            return None
        self._strategy = _PRIMAL  # new columns leave the basis feasible
        solution = self._highs.getSolution()
        objective = self._highs.getObjectiveValue() * self._unit
        duals = np.array(solution.row_dual) * self._unit
        return Vertex(objective, np.array(solution.col_value), duals)

    def _run(self, deadline: Deadline) -> Any:
        """HiGHS keeps the pool of threads of its first solve, so we neither take nor leave one."""
        highs, status = self._highs, self._status.kTimeLimit
        highs.setOptionValue("simplex_strategy", self._strategy)
        highs.resetGlobalScheduler(True)
        while status == self._status.kTimeLimit and not deadline.expired:
            highs.setOptionValue("time_limit", highs.getRunTime() + _SLICE)
            highs.run()
            status = highs.getModelStatus()
        highs.resetGlobalScheduler(True)
        return status


def _arguments(lines: Lines) -> tuple[int, np.ndarray, np.ndarray, Floats]:
    start, index = lines.indptr[:-1].astype(np.int32), lines.indices.astype(np.int32)
    return len(index), start, index, lines.data.astype(np.float64)
