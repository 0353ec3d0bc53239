"""The LP bound of a model with far more columns than rows, by solving it on a growing few."""

import numpy as np

from ..core.arrays import Flags, Floats
from ..core.backend import Backend
from ..core.deadline import Deadline
from ..core.model import Model

_ADDED = 300
_ROUNDING = 1e-12


def sift(model: Model, absent: Flags, backend: Backend, deadline: Deadline) -> tuple[float, Floats]:
    """A lower bound on a minimisation, and how much more each column costs if it is 1 or above.

    The model must be feasible without the columns that are `absent` at first. The bound is
    computed here from the duals, so it holds whatever their quality.
    """
    linear = model.linear()
    absent, best = absent.copy(), dual_bound(model, np.zeros(model.rows))
    while (duals := backend.solve(linear.without_columns(absent), deadline).duals) is not None:
        bound, reduced = dual_bound(model, duals)
        best = max(best, (bound, reduced), key=lambda found: found[0])
        wanted = np.flatnonzero(absent & (reduced < -1e-9 * np.abs(model.cost).max()))
        if len(wanted) == 0:
            break
        absent[wanted[np.argsort(reduced[wanted])[:_ADDED]]] = False
    return best[0], np.maximum(best[1], 0)


def dual_bound(model: Model, duals: Floats) -> tuple[float, Floats]:
    """The Lagrangian bound of any row prices, less a margin for rounding, and the reduced costs."""
    limit = np.where(duals > 0, model.row_lower, model.row_upper)
    duals, limit = (np.where(np.isfinite(limit), values, 0.0) for values in (duals, limit))
    charges = model.value * duals[model.row_of_entries()]
    reduced = model.cost - np.bincount(model.index, charges, model.columns)
    reduced -= _ROUNDING * np.bincount(model.index, np.abs(charges), model.columns)
    terms = np.r_[duals * limit, reduced[reduced < 0] * model.upper[reduced < 0]]
    return model.offset + float(terms.sum() - _ROUNDING * np.abs(terms).sum()), reduced
