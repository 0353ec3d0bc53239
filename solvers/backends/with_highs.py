"""HiGHS, through highspy. It returns its errors instead of raising them, so each is checked."""

import math
import time
from typing import Any

import highspy
import numpy as np

from ...core.backend import Outcome
from ...core.model import Model
from .child import Report, Request
from .conditioning import is_delicate

_STATUS = highspy.HighsModelStatus
_BOUND_INTERVAL = 0.05
_PROVING = {
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pscost_minreliable": 0,
}
_DELICATE = {"presolve": "off", "small_matrix_value": 1e-12}
"""In 1.16, presolve cuts off the optimum of a delicate model, or never ends. The heuristics
presolve in any case, and the smaller value keeps them from taking a ratio near 1 for 1."""


def run(request: Request, report: Report) -> Outcome:
    return run_loaded(load(request.model), request, report)


def load(model: Model) -> highspy.Highs:
    highs: Any = highspy.Highs()
    highs.silent()
    sense = highspy.ObjSense.kMaximize if model.maximize else highspy.ObjSense.kMinimize
    shape = (model.columns, model.rows, len(model.value), highspy.MatrixFormat.kRowwise)
    columns = (model.cost, np.zeros(model.columns), model.upper)
    rows = (model.row_lower, model.row_upper, model.start.astype(np.int32), model.index)
    integer = model.integer.astype(np.int32)
    status = highs.passModel(*shape, sense, model.offset, *columns, *rows, model.value, integer)
    require(status, "take the model")
    return highs


def run_loaded(highs: Any, request: Request, report: Report) -> Outcome:
    """Solve the model that `highs` holds, which has the request's columns and rows."""
    options = {
        "time_limit": request.seconds,
        "mip_rel_gap": float(request.gap),
        "mip_abs_gap": 0.0,
        "threads": request.threads,
        "random_seed": request.seed,
        **(_PROVING if request.model.proving else {}),
        **(_DELICATE if is_delicate(request.model) else {}),
    }
    integer = bool(request.model.integer.any())
    if request.model.interior and not integer:
        options |= {"solver": "ipx", "run_crossover": "choose", "presolve": "off"}
    if request.model.tolerance and not integer:
        options |= {"solver": "hipdlp", "kkt_tolerance": request.model.tolerance, "presolve": "off"}
    for name, value in options.items():
        require(highs.setOptionValue(name, value), f"set {name}")
    if request.start is not None:
        columns = np.arange(len(request.start), dtype=np.int32)
        require(highs.setSolution(len(columns), columns, request.start), "take the start")
    if integer:
        _stream(highs, report)
    highs.run()
    return _outcome(highs, integer)


def require(status: highspy.HighsStatus, action: str) -> None:
    if status == highspy.HighsStatus.kError:
        raise RuntimeError(f"HiGHS could not {action}")


def _stream(highs: Any, report: Report) -> None:
    sent, sent_at = -math.inf, 0.0

    def send_bound(event: Any) -> None:
        nonlocal sent, sent_at
        bound = event.data_out.mip_dual_bound
        if bound > sent and time.monotonic() > sent_at + _BOUND_INTERVAL:
            sent, sent_at = bound, time.monotonic()
            report("bound", bound)

    highs.cbMipImprovingSolution.subscribe(
        lambda event: report("solution", np.array(event.data_out.mip_solution))
    )
    highs.cbMipInterrupt.subscribe(send_bound)


def _outcome(highs: Any, integer: bool) -> Outcome:
    status, info, solution = highs.getModelStatus(), highs.getInfo(), highs.getSolution()
    if status == _STATUS.kInfeasible:
        return Outcome("infeasible")
    if status not in (_STATUS.kOptimal, _STATUS.kTimeLimit):
        return Outcome("failed", reason=f"HiGHS ended with {highs.modelStatusToString(status)}")
    solved = status == _STATUS.kOptimal
    feasible = info.primal_solution_status == highspy.kSolutionStatusFeasible
    return Outcome(
        "optimal" if solved else "stopped",
        values=np.array(solution.col_value) if feasible or solved else None,
        bound=info.mip_dual_bound if integer else None,
        duals=np.array(solution.row_dual) if solved and not integer else None,
    )
