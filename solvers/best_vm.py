"""`--vm best`: solve on each machine type, and rank the types."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..core.deadline import Deadline
from ..core.errors import InputError
from ..problems.base import Instance
from .history import Moment, condensed
from .result import Result, relative_gap
from .settings import Settings

_STAGES = ("solve", "bound", "check", "compile")
_NOT_TRIED = {"status": "unknown", "objective": None, "bound": 0, "machines": None}


def best_vm(
    instance: Instance[Any], settings: Settings, run: Callable[[Instance[Any], Settings], Result]
) -> Result:
    """The cheapest type's result, with a bound that holds for every type.

    Each type has an equal share of the time that is left.
    """
    if settings.write_model is not None:
        raise InputError("--write-model needs one machine type, and not --vm best")
    if flag := settings.terms.flag:
        raise InputError(f"{flag} needs the type of the machines in service, and not --vm best")
    names, deadline = instance.vm_types(), Deadline(settings.timeout)
    rows = {name: {"vm": name, **_NOT_TRIED} for name in names}
    best, seconds, stopped = None, dict.fromkeys(_STAGES, 0.0), "done"
    moments: list[Moment] = []

    def tell(result: Result) -> None:
        """One type's bound says nothing of the others."""
        leads = best is None or _rank(_row("", result)) < _rank(_row("", best))
        if settings.on_progress is not None and leads:
            unproven = dict.fromkeys(("bound", "bound_source", "gap"))
            settings.on_progress(replace(result, status="feasible", history=[], **unproven))

    listener = settings.on_progress and tell
    for done, name in enumerate(names):
        if stopped == "interrupted" or (done and deadline.expired):
            stopped = "timeout" if stopped == "done" else stopped
            break
        share = settings.timeout and deadline.remaining / (len(names) - done)
        result = run(instance.on_vm(name), replace(settings, timeout=share, on_progress=listener))
        rows[name] = _row(name, result)
        seconds = {stage: seconds[stage] + result.seconds[stage] for stage in _STAGES}
        stopped = stopped if result.stopped == "done" else result.stopped
        if best is None or _rank(rows[name]) < _rank(_row(name, best)):
            best = result
        moments.append((deadline.elapsed, best.objective, None))
    assert best is not None
    best = replace(best, seconds=best.seconds | seconds, stopped=stopped)
    best = _over_all_types(best, sorted(rows.values(), key=_rank))
    moments.append((deadline.elapsed, best.objective, best.bound))
    return replace(best, history=condensed(moments, instance.maximize))


def _row(name: str, result: Result) -> dict[str, Any]:
    figures = {key: getattr(result, key) for key in ("status", "objective", "bound")}
    measures = ("machines", "binding_limit", "paper_bound")
    return {"vm": name, **figures, **{key: result.metrics.get(key) for key in measures}}


def _rank(row: dict[str, Any]) -> tuple[bool, bool, float, int]:
    """Plans by cost and then by size, then the undecided, then the infeasible."""
    planned = row["objective"] is not None
    return row["status"] == "infeasible", not planned, row["objective"] or 0, row["machines"] or 0


def _over_all_types(best: Result, ranking: list[dict[str, Any]]) -> Result:
    possible = [row for row in ranking if row["status"] != "infeasible"]
    metrics = best.metrics | {"vms": ranking}
    if not possible:
        return replace(best, metrics=metrics, notes=["no machine type will do", *best.notes])
    lowest = min(possible, key=lambda row: row["bound"] or 0)
    bound, source = lowest["bound"] or 0, f"the least over the types, at {lowest['vm']}"
    metrics["paper_bound"] = min(row.get("paper_bound") or 0 for row in possible)
    if best.objective is None:
        return replace(best, status="unknown", bound=bound, bound_source=source, metrics=metrics)
    gap = relative_gap(best.objective, bound)
    proven = all(
        row["status"] == "optimal" or (row["bound"] or 0) >= best.objective for row in possible
    )
    status = "optimal" if proven else "feasible"
    return replace(best, status=status, bound=bound, bound_source=source, gap=gap, metrics=metrics)
