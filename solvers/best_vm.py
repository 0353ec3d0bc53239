"""`--vm best`: solve on each machine type, and rank the types."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..core.deadline import Deadline, clock
from ..core.errors import InputError
from ..core.text import visible
from ..problems.base import is_on_spark
from .check import PlanSource, plan_tables
from .incumbent import Moment, condensed
from .log import log
from .machine_types import EachType, require_plausible_messages
from .problem import find_problem
from .result import Result, relative_gap
from .settings import Settings

STAGES = ("load", "solve", "bound", "check", "write", "compile")
_NOT_TRIED = {"status": "unknown", "objective": None, "bound": 0, "machines": None}
_ONE_TYPE = "the status and the bound are those for fleets of one type"


Run = Callable[[Any, Settings, PlanSource | None], Result]


def asking_about_messages(
    run: Run, instance: Any, settings: Settings, start: PlanSource | None
) -> Result:
    """Ask at the first plan that raises the question, and not after the whole search."""

    def hear(result: Result) -> None:
        require_plausible_messages(result.metrics)
        if settings.on_progress is not None:
            settings.on_progress(result)

    result = run(instance, replace(settings, on_progress=hear), start)
    require_plausible_messages(result.metrics)
    return result


def best_vm(run: Run, instance: EachType, settings: Settings, start: PlanSource | None) -> Result:
    """The cheapest type's result, with a bound that holds for every type.

    Each type has an equal share of the time that is left. The start is read once, since a plan
    that is saved on the way may replace it.
    """
    if settings.write_model is not None or settings.certificate:
        flag = "--certificate" if settings.certificate else "--write-model"
        raise InputError(f"{flag} needs one machine type, and not --vm best")
    if flag := settings.moves.flag:
        raise InputError(f"{flag} needs the type of the machines in service, and not --vm best")
    began, seconds = clock(), dict.fromkeys(STAGES, 0.0)
    if start is not None and not is_on_spark(instance):
        start = plan_tables(instance.first, start)
        seconds["load"] = clock() - began
    rough_cost, deadline = find_problem(instance.problem).rough_cost, Deadline(settings.timeout)
    here = getattr(instance, "on_driver", instance)
    names = sorted(instance.types, key=lambda name: rough_cost(here.on(name)))
    rows = {name: {"vm": name, **_NOT_TRIED} for name in names}
    best, stopped, trusts_backend = None, "done", False
    moments: list[Moment] = []

    def tell(result: Result) -> None:
        """One type's bound says nothing of the others."""
        leads = best is None or _rank(_row("", result)) < _rank(_row("", best))
        if settings.on_progress is not None and leads:
            unproven = dict.fromkeys(("bound", "bound_source", "bound_rests_on", "gap"))
            settings.on_progress(replace(result, status="feasible", history=[], **unproven))

    listener = settings.on_progress and tell
    for done, name in enumerate(names):
        if stopped == "interrupted" or (done and deadline.expired):
            stopped = "timeout" if stopped == "done" else stopped
            break
        share = settings.timeout and deadline.remaining / (len(names) - done)
        if settings.method.calls_backend:
            log.info("Machine type %d of %d: %s", done + 1, len(names), visible(name))
        own = replace(settings, timeout=share, on_progress=listener)
        result = run(instance.on(name), own, start)
        rows[name] = _row(name, result)
        trusts_backend |= result.bound_rests_on == "backend"
        seconds = {stage: seconds[stage] + result.seconds[stage] for stage in STAGES}
        stopped = stopped if result.stopped == "done" else result.stopped
        if best is None or _rank(rows[name]) < _rank(_row(name, best)):
            best = result
        moments.append((deadline.elapsed, best.objective, None))
    assert best is not None
    best = replace(
        best,
        seconds=best.seconds | seconds,
        stopped=stopped,
        bound_rests_on="backend" if trusts_backend else best.bound_rests_on,
    )
    best = _over_all_types(best, sorted(rows.values(), key=_rank))
    moments.append((deadline.elapsed, best.objective, best.bound))
    return replace(best, history=condensed(moments, instance.maximize))


def _row(name: str, result: Result) -> dict[str, Any]:
    figures = {key: getattr(result, key) for key in ("status", "objective", "bound")}
    measures = ("machines", "binding_limit", "paper_bound")
    if "moves" in result.metrics:
        measures += ("moves", "pairs_stopped")
    return {"vm": name, **figures, **{key: result.metrics.get(key) for key in measures}}


def _rank(row: dict[str, Any]) -> tuple[bool, bool, bool, float, int, int]:
    """Plans by cost, by moves and by size; then broken ones; the undecided; the infeasible.

    The order of a sum of fractions does not decide between equal costs.
    """
    cost, leaving = row["objective"] or 0, row.get("moves", 0) + row.get("pairs_stopped", 0)
    cost = cost if isinstance(cost, int) else float(f"{cost:.12g}")
    unplanned, broken = row["objective"] is None, row["status"] == "violated"
    return row["status"] == "infeasible", unplanned, broken, cost, leaving, row["machines"] or 0


def _over_all_types(best: Result, ranking: list[dict[str, Any]]) -> Result:
    possible = [row for row in ranking if row["status"] != "infeasible"]
    metrics = best.metrics | {"vms": ranking}
    if not possible:
        return replace(best, metrics=metrics, notes=["no machine type will do", *best.notes])
    lowest = min(possible, key=lambda row: row["bound"] or 0)
    bound, source = lowest["bound"] or 0, f"the least over the types, at {lowest['vm']}"
    metrics["paper_bound"] = min(row.get("paper_bound") or 0 for row in possible)
    if best.objective is None or best.status == "violated":
        best = replace(best, status="unknown" if best.objective is None else "violated", gap=None)
        return replace(best, bound=bound, bound_source=source, metrics=metrics)
    gap = relative_gap(best.objective, bound)
    proven = all(
        row["status"] == "optimal" or (row["bound"] or 0) >= best.objective for row in possible
    )
    best = replace(best, status="optimal" if proven else "feasible", notes=_notes(best))
    return replace(best, bound=bound, bound_source=source, gap=gap, metrics=metrics)


def _notes(best: Result) -> list[str]:
    as_if = (
        f"the start is checked and priced as if it ran on {best.metrics['vm']}, "
        "and a change of type counts as no move"
    )
    return [as_if, *best.notes, _ONE_TYPE] if "before" in best.metrics else [*best.notes, _ONE_TYPE]
