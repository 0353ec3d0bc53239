"""What the `lp` methods share: a relaxation's value, its bound, and its solution under the ids."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.backend import Outcome
from ..core.labels import Block, values_table
from ..core.model import Model, require_room
from ..formulations.sifting import dual_bound
from .exact import write_if_asked
from .search import Search

_MOST_FOR_SIMPLEX = 300_000
"""Non-zeros. A larger LP goes to a first-order method, and is solved to the tolerance."""
_TOLERANCE = 5e-4
_BYTES_AGAINST_MIP = 0.25
_NOISE = 1e-13


def can_relax(search: Search[Any], name: str, nonzeros: float) -> bool:
    """Whether there is time to build an LP of about this size. Raises where memory is lacking."""
    search.log.measure(formulation=name, lp_value=None)
    require_room(f"{name} LP", nonzeros * _BYTES_AGAINST_MIP, "auto")
    if search.settings.write_model or search.has_time_for(nonzeros, search.deadline):
        return True
    search.log.note(
        f"the {name} LP, of about {nonzeros:,.0f} non-zeros, cannot be built within the timeout, "
        "so this plan is a heuristic's"
    )
    return False


def solve_relaxation(
    search: Search[Any], model: Model, proves: bool = True, enough: Floats | None = None
) -> Outcome:
    """Solve and record the linear relaxation, and prove what its duals give.

    The bound is computed here from the model's own numbers, so it holds for any duals. Some
    optimum of the LP has no value above `enough`, where that is known.
    """
    name, model = search.log.metrics["formulation"], model.linear()
    write_if_asked(search, model)
    sign, deadline = -1.0 if model.maximize else 1.0, search.deadline.part(0.85)
    least = replace(model, cost=sign * model.cost, offset=sign * model.offset, maximize=False)
    if large := len(model.value) > _MOST_FOR_SIMPLEX and np.isfinite(model.upper).all():
        from ..formulations.first_order import minimize  # SciPy is slow to import

        search.log.say(f"LP of the {name} model by a first-order method: {model.describe()}")
        size = model.upper if enough is None else np.minimum(model.upper, enough)
        least = replace(least, upper=np.minimum(model.upper, 2 * size))
        outcome, unit = minimize(least, size, _TOLERANCE, deadline), sign
    else:
        search.log.say(f"LP of the {name} model on {search.settings.backend}: {model.describe()}")
        unit = float(np.abs(model.cost).max(initial=0)) or 1.0
        outcome = search.backend.solve(replace(model, cost=model.cost / unit, offset=0.0), deadline)
    outcome = record_relaxation(search, name, model, outcome, unit)
    if outcome.duals is not None:
        bound = sign * dual_bound(least, sign * outcome.duals)[0]
        if proves:
            search.best.prove(bound, f"duals of the {name} LP")
        if large and outcome.status == "optimal":  # its solution is only nearly feasible
            search.log.measure(lp_value=bound)
    return outcome


def record_relaxation(
    search: Search[Any], name: str, model: Model, outcome: Outcome, unit: float
) -> Outcome:
    """The `outcome` is for costs in multiples of the `unit`. The one returned is for the model."""
    solved = outcome.status == "optimal" and outcome.values is not None
    duals = None if outcome.duals is None else _cleaned(outcome.duals) * unit
    values = None if outcome.values is None else _cleaned(np.clip(outcome.values, 0, model.upper))
    value = model.objective(values) if solved and values is not None else None
    search.log.measure(formulation=name, lp_value=value)
    search.log.cut_short(outcome.status == "stopped")
    if not solved:
        search.log.note("the LP was not solved to the end, so it has no value")
    elif values is not None and duals is not None:
        record_solution(search, model.blocks, values)
        table = partial(values_table, "constraint", model.row_blocks, duals, search.instance.ids)
        search.best.extras["duals"] = table
    return replace(outcome, values=values, duals=duals)


def record_solution(search: Search[Any], blocks: tuple[Block, ...], values: Floats) -> None:
    table = partial(values_table, "variable", blocks, values, search.instance.ids)
    search.best.extras["fractional"] = table


def _cleaned(values: Floats) -> Floats:
    return np.where(np.abs(values) > _NOISE * np.abs(values).max(initial=0), values, 0.0)
