"""OR-Tools: CP-SAT for integer models, GLOP or PDLP for linear ones."""

from typing import Any

import numpy as np
from ortools.linear_solver.python import model_builder_helper
from ortools.sat.python import cp_model
from scipy.sparse import csr_matrix

from ...core.backend import Outcome
from ...core.model import Model
from .child import Report, Request

_FEWEST_WORKERS = 8
"""With fewer, CP-SAT's portfolio lacks the search that raises the bound."""
_WIDEST = 2.0**61


def run(request: Request, report: Report) -> Outcome:
    if not request.model.integer.any():
        return _run_linear(request)
    if not request.model.integer.all():
        raise ValueError("CP-SAT takes no continuous columns")
    return _run_cp_sat(request, report)


class _Stream(cp_model.CpSolverSolutionCallback):
    def __init__(self, report: Report) -> None:
        super().__init__()
        self._report = report

    def on_solution_callback(self) -> None:
        self._report("solution", np.array(self.response_proto.solution, np.float64))


def _run_cp_sat(request: Request, report: Report) -> Outcome:
    model, offset = _translate(request.model), request.model.offset
    if request.start is not None:
        model.proto.solution_hint.vars.extend(range(len(request.start)))
        model.proto.solution_hint.values.extend(_whole(request.start))
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = request.seconds
    solver.parameters.num_workers = max(request.threads, _FEWEST_WORKERS)
    solver.parameters.random_seed = request.seed
    solver.parameters.relative_gap_limit = request.gap
    solver.parameters.absolute_gap_limit = 0.0
    solver.parameters.catch_sigint_signal = False
    # In 9.15 this part of presolve cuts off optima where coefficients are large, and the solver
    # then proves a false bound: https://github.com/google/or-tools/issues/5293
    solver.parameters.presolve_inclusion_work_limit = 0
    solver.best_bound_callback = lambda bound: report("bound", bound)
    status = solver.solve(model, _Stream(report))
    if status == cp_model.MODEL_INVALID:
        return Outcome("failed", reason=f"CP-SAT refused the model: {model.validate()}")
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):  # its bound then reads a false 0
        return Outcome("infeasible" if status == cp_model.INFEASIBLE else "stopped")
    response = solver.response_proto
    bound = response.best_objective_bound if request.model.cost.any() else offset
    values = np.array(response.solution, np.float64)
    return Outcome("optimal" if status == cp_model.OPTIMAL else "stopped", values, bound)


def _translate(model: Model) -> Any:
    translated = cp_model.CpModel()
    proto: Any = translated.proto
    for upper in _whole(np.floor(model.upper)):
        proto.variables.add().domain.extend((0, upper))
    kept = model.value != 0
    start = np.r_[0, np.cumsum(kept)][model.start].tolist()
    index, value = model.index[kept].tolist(), _whole(model.value[kept])
    limits = zip(_whole(np.ceil(model.row_lower)), _whole(np.floor(model.row_upper)), strict=True)
    for row, domain in enumerate(limits):
        linear, entries = proto.constraints.add().linear, slice(start[row], start[row + 1])
        linear.vars.extend(index[entries])
        linear.coeffs.extend(value[entries])
        linear.domain.extend(domain)
    priced = np.flatnonzero(model.cost)
    if len(priced):
        proto.objective.vars.extend(priced.tolist())
        proto.objective.coeffs.extend(_whole(model.cost[priced]))
        proto.objective.offset = model.offset
    return translated


def _run_linear(request: Request) -> Outcome:
    model, helpers = request.model, model_builder_helper
    matrix = csr_matrix((model.value, model.index, model.start), (model.rows, model.columns))
    limits, translated = (model.row_lower, model.row_upper), helpers.ModelBuilderHelper()
    translated.fill_model_from_sparse_data(
        np.zeros(model.columns), model.upper, model.cost, *limits, matrix
    )
    solver: Any = helpers.ModelSolverHelper("pdlp" if model.tolerance else "glop")
    if tolerance := model.tolerance:
        solver.set_solver_specific_parameters(
            "termination_criteria { simple_optimality_criteria { "
            f"eps_optimal_relative: {tolerance} eps_optimal_absolute: {tolerance} }} }}"
        )
    else:  # its test of precision is absolute, so it would reject the optimum at large rates
        solver.set_solver_specific_parameters("change_status_to_imprecise: false")
    solver.set_time_limit_in_seconds(request.seconds)
    solver.solve(translated)
    if (status := solver.status().name) == "OPTIMAL":
        return Outcome("optimal", solver.variable_values(), duals=solver.dual_values())
    if status in ("INFEASIBLE", "FEASIBLE", "NOT_SOLVED"):
        return Outcome("infeasible" if status == "INFEASIBLE" else "stopped")
    return Outcome("failed", reason=f"the LP ended with {status}")


def _whole(values: np.ndarray) -> list[int]:
    return np.clip(values, -_WIDEST, _WIDEST).astype(np.int64).tolist()
