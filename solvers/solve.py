"""`solve`: the one way in to every method."""

import os
import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numba
from numba.core import config

from ..core.deadline import Deadline, compile_seconds
from ..core.errors import InputError
from ..core.machine import cores
from ..core.numbers import plain
from ..core.version import VERSION
from ..problems.base import Infeasibility, Instance, require_instance
from ..problems.replan.baseline import Terms
from .backends.choice import pulp_name
from .best_vm import best_vm
from .check import PlanSource
from .history import condensed
from .methods import DEFAULT_FORMULATION, DEFAULT_METHOD, DEFAULT_TIMEOUT, find_method
from .result import Result, relative_gap
from .search import Search
from .settings import Settings

_NEARLY_OUT = 0.01
_SHOWN_FAULTS = 5
_TOO_FINE = (
    "the last model was solved and a gap is left. Where that comes from numbers too close for the "
    "solver to tell apart, --backend ortools can close it"
)
_BACKEND_PACKAGES = {"highs": ("highspy",), "ortools": ("ortools",), "pulp": ("pulp", "highspy")}


def solve(
    instance: Instance[Any],
    method: str = DEFAULT_METHOD,
    *,
    timeout: float | None = None,
    gap: float = 0.0,
    seed: int = 0,
    threads: int | None = None,
    options: Mapping[str, Any] | None = None,
    start: PlanSource | None = None,
    max_moves: int | None = None,
    drain: str | Sequence[str] | None = None,
    backend: str = "highs",
    formulation: str = DEFAULT_FORMULATION,
    pulp_solver: str = "HiGHS",
    write_model: str | os.PathLike[str] | None = None,
    on_progress: Callable[[Result], object] | None = None,
) -> Result:
    """Solve an instance. A timeout or Ctrl-C returns the best plan so far, with its bound.

    An instance from `on_spark` is solved on its Spark session.

    Parameters
    ----------
    method
        ``auto``, ``ilp``, or one of the papers' heuristics.
    timeout
        In seconds. The default is 60 for ``auto`` and ``ilp``; a heuristic runs to its end.
    gap
        Stop once the plan is within this share of the bound.
    threads
        The default is one for each core.
    options
        The method's own options, such as ``{"steps": "c"}``.
    start
        A plan to start from: a result, a plan folder, or tables by name.
    max_moves, drain
        For a placement: how many pairs may leave their machines in `start`, and machines to empty.
    backend, pulp_solver
        ``highs``, ``ortools`` or ``pulp``, and the solver that PuLP drives.
    formulation, write_model
        For ``ilp``: which model to take, and an ``.mps`` or ``.lp`` file to write it to.
    on_progress
        Gets the result so far, as Ctrl-C would leave it, after each better plan or bound.

    Raises
    ------
    InputError
        For a wrong argument, or a model too large for memory.
    """
    require_instance(instance, "solve")
    chosen = find_method(instance.problem, method)
    settings = Settings(
        method=chosen,
        options=chosen.parse_options(options or {}),
        backend=backend,
        formulation=formulation,
        pulp_solver=pulp_name(pulp_solver),
        timeout=DEFAULT_TIMEOUT if timeout is None and chosen.searches else timeout,
        gap=gap,
        seed=seed,
        threads=cores() if threads is None else threads,
        write_model=None if write_model is None else Path(write_model),
        terms=Terms.parse(instance, start is not None or not chosen.searches, max_moves, drain),
        on_progress=on_progress,
    )
    if start is not None and not (chosen.searches and chosen.entry):
        raise InputError(f"{method} builds its plan from nothing; --start needs auto or ilp")
    if instance.vm_types():
        return best_vm(instance, settings, start, _on_its_engine)
    return _on_its_engine(instance, settings, start)


def _on_its_engine(instance: Instance[Any], settings: Settings, start: PlanSource | None) -> Result:
    if instance.engine == "local" and settings.method.entry:
        return _run(instance, settings, start)
    if start is not None:
        raise InputError("--start needs --engine local")
    if instance.engine == "local":
        from .coreset.bridge import through_spark

        return through_spark(instance, settings, lambda spread, own: _run(spread, own, None))
    from ..pipeline.session import plain_errors

    with plain_errors():
        return _run(instance, settings, None)


def _run(instance: Instance[Any], settings: Settings, start: PlanSource | None) -> Result:
    run_method, compiled = settings.method.load(instance.engine), compile_seconds()
    if start is None:
        search = Search(instance, settings, Deadline(settings.timeout))
    else:
        from .replan.start import started

        search, run_method = started(instance, settings, start)
    if settings.on_progress is not None:
        search.watchers.append(partial(_tell_progress, search, settings.on_progress))
    with search.deadline.catching_interrupts(), _threads(settings.threads), search.backend:
        infeasibility = instance.infeasibility()
        if infeasibility is None:
            with search.progress:
                run_method(search, **settings.options)
                stopped, infeasibility = _why_stopped(search), search.infeasibility
                if infeasibility is None:
                    search.bound_quickly()
                if search.plan is not None:
                    with search.timing("check"):
                        search.metrics = instance.costly_metrics(search.plan) | search.metrics
        else:
            stopped = "done"
    search.seconds["compile"] = compile_seconds() - compiled
    return _result(search, stopped, infeasibility)


def _tell_progress(search: Search[Any], listener: Callable[[Result], object]) -> None:
    if search.plan is not None:
        listener(_result(search, "interrupted", None))


def _why_stopped(search: Search[Any]) -> Any:
    out_of_time = search.settings.method.searches and search.deadline.remaining <= _NEARLY_OUT
    if search.deadline.interrupted:
        return "interrupted"
    return "timeout" if (search.cut_short or out_of_time) and not search.closed else "done"


@contextmanager
def _threads(count: int) -> Iterator[None]:
    earlier = numba.get_num_threads()
    numba.set_num_threads(min(count, getattr(config, "NUMBA_NUM_THREADS", 1)))
    try:
        yield
    finally:
        numba.set_num_threads(earlier)


def _result(search: Search[Any], stopped: Any, infeasibility: Infeasibility | None) -> Result:
    instance, settings, objective, bound = (
        search.instance,
        search.settings,
        search.objective,
        search.bound,
    )
    metrics = (search.verdict.metrics if search.verdict else {}) | search.metrics
    notes = [*instance.notes, *search.notes, *dict.fromkeys(search.backend.failures)]
    if search.solved_in_vain and stopped == "done" and not (search.closed or search.notes):
        notes += [_TOO_FINE] * (settings.method.name == "ilp" and settings.backend != "ortools")
    status = "optimal" if search.optimal else "unknown" if objective is None else "feasible"
    if search.verdict is not None and not search.verdict.strict:
        status = "feasible" if search.verdict.valid else "violated"
        kind = "concessions" if search.verdict.valid else "violations"
        metrics[kind] = faults = getattr(search.verdict, kind)
        notes += faults[:_SHOWN_FAULTS]
        notes += [f"metrics.{kind} has the rest"] * (len(faults) > _SHOWN_FAULTS)
    if infeasibility is not None:
        status, metrics = "infeasible", {"infeasibility": infeasibility.facts}
        notes.append(infeasibility.message)
    spent, end = search.seconds, (search.deadline.elapsed, objective, bound)
    seconds = {
        "load": spent["load"],
        "solve": search.deadline.elapsed - spent["bound"] - spent["check"] - spent["write"],
        **{stage: spent[stage] for stage in ("bound", "check", "write", "compile")},
    }
    backend = settings.backend if settings.method.calls_backend else None
    return Result(
        problem=instance.problem,
        method=settings.method.name,
        backend=backend,
        seed=int(settings.seed),
        status=status,
        stopped=stopped,
        objective=None if objective is None else plain(objective),
        bound=None if bound is None else plain(bound),
        bound_source=search.bound_source,
        gap=None if objective is None or bound is None else relative_gap(objective, bound),
        seconds=seconds,
        metrics=metrics,
        parameters=dict(instance.recorded()),
        options=dict(settings.options),
        notes=notes,
        history=condensed([*search.history, end], instance.maximize),
        versions=dict(_versions(backend, instance.engine)),
        _instance=instance,
        _plan=search.plan,
        _more_tables=search.more_tables,
    )


@cache
def _versions(backend: str | None, engine: str) -> dict[str, str]:
    packages = ("numpy", "numba", *_BACKEND_PACKAGES.get(backend or "", ()))
    packages += ("pyspark",) * (engine == "spark")
    own = {"pubsubopt": VERSION, "python": platform.python_version()}
    return own | {package: metadata.version(package) for package in packages}
