"""Any solver that PuLP reaches. The calls here work on both PuLP 3 and PuLP 4.

Proofs and bounds are taken from HiGHS and CBC alone, whose status and gap the tests check.
"""

import inspect
import math
import re
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pulp

from ...core.arrays import Floats, Ints
from ...core.backend import Outcome
from ...core.model import Model
from ...core.numbers import is_whole
from . import with_highs
from .child import Report, Request
from .conditioning import coarsened

_HAIR = 1e-7
_LEAST_GAP = 1e-12
"""PuLP takes a gap of 0 for none given, and the solver then keeps its own default."""


@dataclass(frozen=True)
class _Translation:
    """`origin` gives the model's row for each constraint: a row with two limits makes two."""

    problem: Any
    variables: list[Any]
    origin: Ints

    def values(self) -> Floats:
        return np.array([variable.varValue or 0.0 for variable in self.variables])

    def duals(self, of_constraints: Floats, rows: int) -> Floats:
        return np.bincount(self.origin, of_constraints, rows).astype(np.float64)


def run(request: Request, report: Report) -> Outcome:
    if request.pulp_solver == "HiGHS":
        return _run_highs(translate(request.model), request, report)
    if request.pulp_solver in ("PULP_CBC_CMD", "COIN_CMD"):
        return _run_cbc_safely(request)
    return _run_for_plans(translate(request.model), request)


def translate(model: Model, columns: Sequence[str] = (), rows: Sequence[str] = ()) -> _Translation:
    """Without names for the `columns`, they keep their order, since PuLP 3 sorts them by name."""
    problem: Any = pulp.LpProblem("pubsubopt")
    variables = [
        problem.add_variable(
            columns[column] if columns else f"x{column:010d}",
            0,
            upper if math.isfinite(upper) else None,
            cat="Integer" if model.integer[column] else "Continuous",
        )
        for column, upper in enumerate(model.upper.tolist())
    ]
    problem.setObjective(_expression(variables, model.cost.tolist()))
    start, index, value = model.start.tolist(), model.index.tolist(), model.value.tolist()
    origin = []
    limits = zip(model.row_lower.tolist(), model.row_upper.tolist(), strict=True)
    for row, (lower, upper) in enumerate(limits):
        entries = slice(start[row], start[row + 1])
        members = [variables[column] for column in index[entries]] or variables[:1]
        total = _expression(members, value[entries] or [0.0] * len(members))
        sides = [total == lower] if lower == upper else []
        sides += [total >= lower] if -math.inf < lower != upper else []
        sides += [total <= upper] if math.inf > upper != lower else []
        for at, side in enumerate(sides):
            problem.addConstraint(side, rows[row] + "_upper" * at if rows else None)
            origin.append(row)
    return _Translation(problem, variables, np.array(origin, np.int64))


def constraints_of(problem: Any) -> dict[str, Any]:
    return {row.name or f"number {at + 1}": row for at, row in enumerate(problem.constraints())}


def _expression(variables: list[Any], coefficients: list[float]) -> Any:
    if hasattr(pulp, "LpSolveStats"):
        return pulp.lpDot(coefficients, variables)
    # PuLP 3 loses a column that is in no row, unless a zero cost is given in this way.
    return pulp.LpAffineExpression(dict(zip(variables, coefficients, strict=True)))


def _run_highs(translation: _Translation, request: Request, report: Report) -> Outcome:
    """PuLP loads HiGHS, and we run it: PuLP's own status calls a timeout optimal."""
    outcomes: list[Outcome] = []
    costless = not request.model.cost.any()
    if costless:  # PuLP 4 would add a column of its own, so one of ours has a cost while it loads
        cost = [1.0] + [0.0] * (request.model.columns - 1)
        translation.problem.setObjective(_expression(translation.variables, cost))

    class Streaming(pulp.HiGHS):
        def callSolver(self, lp: Any, **_: object) -> None:
            if lp.solverModel.getNumCol() != request.model.columns:
                raise RuntimeError("PuLP changed the model's columns")
            if costless:
                lp.solverModel.changeColCost(0, 0.0)
            lp.solverModel.changeObjectiveOffset(request.model.offset)
            outcomes.append(with_highs.run_loaded(lp.solverModel, request, report))

    try:
        translation.problem.solve(Streaming(msg=False))
    except (IndexError, KeyError):  # PuLP 3 reads values even where HiGHS stopped without any
        if not outcomes:
            raise
    outcome = outcomes[0]
    if outcome.duals is None:
        return outcome
    return replace(outcome, duals=translation.duals(outcome.duals, request.model.rows))


def _run_for_plans(translation: _Translation, request: Request) -> Outcome:
    """PuLP calls some solvers' timeouts optimal and drops others' gap, so only the point counts."""
    seconds = max(int(_seconds(request)), 1)  # GLPK takes no fraction
    _, found, _ = _call(translation, request, timeLimit=seconds, gapRel=_LEAST_GAP)
    reason = (
        f"only plans are taken from {request.pulp_solver}, and no proof or bound, since PuLP does "
        "not report its status reliably. HiGHS and CBC can prove a plan optimal"
    )
    return Outcome("stopped", translation.values() if found else None, reason=reason)


def _seconds(request: Request) -> float:
    """Solvers other than HiGHS report only at their end, so they are to finish a little early."""
    return max(0.9 * request.seconds - 0.2, 0.1)


def _call(translation: _Translation, request: Request, **options: Any) -> tuple[bool, bool, bool]:
    """Solve, with those options that the solver's class names. The rest it may choke on.

    Returns whether it claims an optimum, has a solution, and claims that there is none.
    """
    problem, solver = translation.problem, type(pulp.getSolver(request.pulp_solver, msg=False))
    if request.start is not None:
        options["warmStart"] = True
        for variable, value in zip(translation.variables, request.start.tolist(), strict=True):
            variable.setInitialValue(value)
    accepted = options.keys() & inspect.signature(solver).parameters
    stats = problem.solve(solver(msg=False, **{name: options[name] for name in accepted}))
    if isinstance(stats, int):  # PuLP 3, where only sol_status tells a timeout from a proof
        return problem.sol_status == 1, problem.sol_status in (1, 2), stats == -1
    return stats.status == 1, stats.has_solution, stats.status == -1


def _run_cbc_safely(request: Request) -> Outcome:
    """CBC is believed only on small coefficients. Rows with larger ones give it just a plan."""
    model = request.model
    if not model.integer.any() or (coarse := coarsened(model)) is model:
        return _run_cbc(request)
    halfway = request.finish_by - request.seconds / 2
    proof = _run_cbc(replace(request, model=coarse, finish_by=halfway))
    fits = proof.values is not None and model.admits(proof.values, 1e-9)
    if proof.status == "infeasible" or (proof.status == "optimal" and fits):
        return proof
    start = proof.values if fits else request.start
    values = _run_cbc(replace(request, start=start)).values
    reason = "CBC's proofs are taken only from rows rounded to 12 bits. HiGHS can prove more"
    return Outcome("stopped", start if values is None else values, proof.bound, reason=reason)


def _run_cbc(request: Request) -> Outcome:
    translation, began = translate(request.model), time.monotonic()
    model, problem, seconds = request.model, translation.problem, _seconds(request)
    log = Path(tempfile.gettempdir()) / "solver.log"
    log.write_text("")
    options = {"timeLimit": seconds, "gapRel": 0.0, "logPath": str(log)}
    proven, found, infeasible = _call(translation, request, **options)
    if not found:
        # CBC says "infeasible" too when its time runs out in preprocessing.
        in_time = time.monotonic() - began < 0.9 * seconds
        return Outcome("infeasible" if infeasible and in_time else "stopped")
    values = translation.values()
    if not model.integer.any():
        prices = np.array([constraint.pi or 0.0 for constraint in problem.constraints()])
        duals = translation.duals(prices, model.rows) if proven else None
        return Outcome("optimal" if proven else "stopped", values, duals=duals)
    if proven:
        return Outcome("optimal", values, _proven_bound(model, values))
    return Outcome("stopped", values, _logged_bound(log, model.offset))


def _proven_bound(model: Model, values: Floats) -> float:
    """Where costs are fractions, CBC calls a point optimal that is a hair worse than the best."""
    objective = model.objective(values)
    whole = is_whole(model.cost) and not model.cost[~model.integer].any()
    return objective if whole else objective - _HAIR * abs(objective)


def _logged_bound(log: Path, offset: float) -> float | None:
    """CBC prints its bound rounded to three decimals."""
    found = re.search(r"^Lower bound:\s+(-?[\d.]+)$", log.read_text(), re.MULTILINE)
    return float(found[1]) - 1e-3 + offset if found else None
