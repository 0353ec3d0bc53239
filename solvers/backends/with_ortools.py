"""OR-Tools: CP-SAT for integer models, GLOP or PDLP for linear ones."""

import time
from typing import Any

import numpy as np
from ortools.linear_solver import linear_solver_pb2, pywraplp
from ortools.sat.python import cp_model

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
    solver.parameters.max_time_in_seconds = _seconds(request)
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
    messages: Any = linear_solver_pb2
    model, call = request.model, messages.MPModelRequest()
    call.solver_type = messages.MPModelRequest.GLOP_LINEAR_PROGRAMMING
    if tolerance := model.tolerance:
        call.solver_type = messages.MPModelRequest.PDLP_LINEAR_PROGRAMMING
        call.solver_specific_parameters = (
            "termination_criteria { simple_optimality_criteria { "
            f"eps_optimal_relative: {tolerance} eps_optimal_absolute: {tolerance} }} }}"
        )
    for cost, upper in zip(model.cost.tolist(), model.upper.tolist(), strict=True):
        call.model.variable.add(lower_bound=0, upper_bound=upper, objective_coefficient=cost)
    start, index, value = model.start.tolist(), model.index.tolist(), model.value.tolist()
    for row in range(model.rows):
        entries = slice(start[row], start[row + 1])
        call.model.constraint.add(
            lower_bound=model.row_lower[row],
            upper_bound=model.row_upper[row],
            var_index=index[entries],
            coefficient=value[entries],
        )
    call.solver_time_limit_seconds = _seconds(request)
    response = messages.MPSolutionResponse()
    pywraplp.Solver.SolveWithProto(call, response)
    if response.status == messages.MPSOLVER_OPTIMAL:
        values, duals = np.array(response.variable_value), np.array(response.dual_value)
        return Outcome("optimal", values, duals=duals)
    if response.status == messages.MPSOLVER_INFEASIBLE:
        return Outcome("infeasible")
    if response.status in (messages.MPSOLVER_FEASIBLE, messages.MPSOLVER_NOT_SOLVED):
        return Outcome("stopped")
    name = messages.MPSolverResponseStatus.Name(response.status)
    return Outcome("failed", reason=f"the LP ended with {name}")


def _seconds(request: Request) -> float:
    return max(request.finish_by - time.monotonic(), 1e-3)


def _whole(values: np.ndarray) -> list[int]:
    return np.clip(values, -_WIDEST, _WIDEST).astype(np.int64).tolist()
