"""`solve`: the one way in to every method."""

import math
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

from ..core.deadline import clock, compile_seconds
from ..core.errors import InputError
from ..core.machine import cores
from ..core.numbers import plain
from ..core.version import VERSION
from ..problems.base import Instance, require_instance
from ..problems.replan.baseline import MoveLimits
from .backends.choice import pulp_name
from .best_vm import STAGES, asking_about_messages, best_vm
from .certifying import METHOD_SHARE, certify
from .check import PlanSource, plan_tables
from .incumbent import Incumbent, condensed
from .machine_types import EachType, lacks_message_limit
from .problem import (
    DEFAULT_FORMULATION,
    DEFAULT_METHOD,
    DEFAULT_TIMEOUT,
    Method,
    Problem,
    find_problem,
)
from .result import CERTIFICATE, Result, relative_gap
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
    method: str | Method = DEFAULT_METHOD,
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
    certificate: bool = False,
    on_progress: Callable[[Result], object] | None = None,
) -> Result:
    """Solve an instance. A timeout or Ctrl-C returns the best plan so far, with its bound.

    An instance from `on_spark` is solved on its Spark session.

    Parameters
    ----------
    method
        ``auto``, ``ilp``, ``lp``, or one of the papers' heuristics.
    timeout
        In seconds. The default is 60 for a search, such as ``ilp``; a heuristic runs to its end.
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
        For ``ilp`` and ``lp``: which model to take, and an ``.mps`` or ``.lp`` file to write it to.
    certificate
        Add to the plan's tables the multipliers of a bound that `check` can recompute.
    on_progress
        Gets the result so far, as Ctrl-C would leave it, after each better plan or bound.

    Raises
    ------
    InputError
        For a wrong argument, or a model too large for memory.
    """
    require_instance(instance, "solve", on_spark_too=True)
    instance.require_answers()
    chosen = method if isinstance(method, Method) else find_problem(instance.problem).method(method)
    settings = Settings(
        method=chosen,
        options=chosen.parse_options(options or {}),
        backend=backend,
        formulation=formulation,
        pulp_solver=pulp_name(pulp_solver),
        timeout=DEFAULT_TIMEOUT
        if timeout is None and (chosen.searches or chosen.name == "lp")
        else timeout,
        timeout_given=timeout is not None and timeout < math.inf,
        gap=gap,
        seed=seed,
        threads=cores() if threads is None else threads,
        write_model=None if write_model is None else Path(write_model),
        certificate=certificate,
        moves=MoveLimits.parse(
            instance.problem, start is not None or not chosen.searches, max_moves, drain
        ),
        on_progress=on_progress,
    )
    if certificate and find_problem(instance.problem).certifier is None:
        raise InputError(f"{instance.problem} has no certificate: leave out --certificate")
    if start is not None and not (chosen.searches and chosen.run):
        raise InputError(f"{method} builds its plan from nothing; --start needs auto or ilp")
    run: Any = (
        partial(best_vm, _on_its_engine) if isinstance(instance, EachType) else _on_its_engine
    )
    if lacks_message_limit(instance.parameters):
        return asking_about_messages(run, instance, settings, start)
    return run(instance, settings, start)


def _on_its_engine(instance: Any, settings: Settings, start: PlanSource | None) -> Result:
    if isinstance(instance, Instance) and settings.method.run:
        return _run(find_problem(instance.problem), instance, settings, start)
    if start is not None or settings.certificate:
        raise InputError(f"--{'certificate' if start is None else 'start'} needs --engine local")
    from .spark.engine import solve_on_spark

    return solve_on_spark(instance, settings, _run)


def _run(
    problem: Problem, instance: Any, settings: Settings, start: PlanSource | None = None
) -> Result:
    """Read the start, run the method, add what every result has, and build the result."""
    began, compiled = clock(), compile_seconds()
    if start is None:
        best, run = Incumbent(instance, problem.check, settings.gap), Search.run_method
    else:
        best, run = problem.start(instance, plan_tables(instance, start), settings)
    search = Search.begin(problem, settings, best)
    log, stopped = search.log, "done"
    log.seconds["load"] = 0.0 if start is None else log.began - began
    if listener := settings.on_progress:
        best.watchers.append(lambda *_: _tell_progress(search, listener))
    with search.deadline.catching_interrupts(), _threads(settings.threads), search.backend:
        log.infeasibility = problem.infeasibility(instance)
        if log.infeasibility is None:
            with log:
                sparing = search.child(deadline=search.deadline.part(METHOD_SHARE))
                _run_within_memory(run, own := sparing if settings.certificate else search)
                stopped = "interrupted" if search.deadline.interrupted else _why_stopped(own)
                _complete(search)
    log.seconds["compile"] = compile_seconds() - compiled
    return _result(search, stopped)


def _run_within_memory(run: Callable[[Search[Any]], None], search: Search[Any]) -> None:
    """A method that is denied memory, as for a model, keeps the best plan that it has."""
    try:
        run(search)
    except MemoryError:
        if search.best.plan is None:
            raise
        search.log.note("the search ran out of memory, so this is its best plan until then")


def _complete(search: Search[Any]) -> None:
    if search.log.infeasibility is None:
        search.bound_quickly()
        if search.settings.certificate:
            certify(search)
    if search.best.verdict is not None and search.best.verdict.valid:
        with search.log.timing("check"):
            search.log.measure(**search.instance.costly_metrics(search.best.plan))


def _tell_progress(search: Search[Any], listener: Callable[[Result], object]) -> None:
    if search.best.plan is not None:
        listener(_result(search, "interrupted"))


def _why_stopped(search: Search[Any]) -> Any:
    out_of_time = search.settings.method.searches and search.deadline.remaining <= _NEARLY_OUT
    return (
        "timeout" if (search.log.unfinished or out_of_time) and not search.best.closed else "done"
    )


@contextmanager
def _threads(count: int) -> Iterator[None]:
    earlier = numba.get_num_threads()
    numba.set_num_threads(min(count, getattr(config, "NUMBA_NUM_THREADS", 1)))
    try:
        yield
    finally:
        numba.set_num_threads(earlier)


def _result(search: Search[Any], stopped: Any) -> Result:
    instance, settings, best, log = search.instance, search.settings, search.best, search.log
    objective, bound, backend = best.objective, best.bound, None
    if settings.method.calls_backend:
        backend = settings.backend
    status, metrics, notes = _findings(search, stopped)
    seconds = {stage: log.seconds[stage] for stage in STAGES}
    seconds["check"] += best.check_seconds
    seconds["solve"] = log.elapsed - seconds["bound"] - seconds["check"] - seconds["write"]
    history = [(at - log.began, reached, proven) for at, reached, proven in best.history]
    return Result(
        problem=instance.problem,
        method=settings.method.name,
        backend=backend,
        seed=int(settings.seed),
        status=status,
        stopped=stopped,
        objective=None if objective is None else plain(objective),
        bound=None if bound is None else plain(bound),
        bound_source=best.bound_source,
        bound_rests_on=_rests_on(best.bound_source, settings.backend),
        gap=None if objective is None or bound is None else relative_gap(objective, bound),
        seconds=seconds,
        metrics=metrics,
        parameters=dict(instance.recorded()),
        options=dict(settings.options),
        notes=notes,
        history=condensed([*history, (log.elapsed, objective, bound)], instance.maximize),
        versions=dict(_versions(backend, not isinstance(instance, Instance))),
        _instance=instance,
        _plan=best.plan,
        _more_tables=best.more_tables,
    )


def _rests_on(source: str | None, backend: str) -> Any:
    """The source of each bound that is a backend's word ends with the backend's name."""
    if source in (None, CERTIFICATE):
        return source
    return "backend" if source.endswith(f" on {backend}") else "pubsubopt"


def _findings(search: Search[Any], stopped: str) -> tuple[Any, dict[str, Any], list[str]]:
    """The status, the metrics and the notes."""
    best, log, verdict = search.best, search.log, search.best.verdict
    discarded = [
        f"the bound from {it} was discarded: a checked plan is better" for it in best.discarded
    ]
    notes = [
        *search.instance.notes,
        *log.notes,
        *dict.fromkeys(discarded + search.backend.failures),
    ]
    if log.infeasibility is not None:
        facts = {"infeasibility": log.infeasibility.facts}
        return "infeasible", facts, [*notes, log.infeasibility.message]
    if verdict is None:
        return "unknown", dict(log.metrics), notes
    metrics = verdict.metrics | log.metrics
    if not verdict.strict:
        kind = "concessions" if verdict.valid else "violations"
        metrics[kind] = faults = getattr(verdict, kind)
        notes += faults[:_SHOWN_FAULTS]
        if len(faults) > _SHOWN_FAULTS:
            notes.append(f"metrics.{kind} has the rest")
        return "feasible" if verdict.valid else "violated", metrics, notes
    unexplained = log.solved_in_vain and stopped == "done" and not (best.closed or log.notes)
    if unexplained and search.settings.method.name == "ilp" and search.backend.name != "ortools":
        notes.append(_TOO_FINE)
    return "optimal" if best.optimal else "feasible", metrics, notes


@cache
def _versions(backend: str | None, on_spark: bool) -> dict[str, str]:
    packages = ["numpy", "numba", *_BACKEND_PACKAGES.get(backend or "", ())]
    if on_spark:
        packages.append("pyspark")
    own = {"pubsubopt": VERSION, "python": platform.python_version()}
    return own | {package: metadata.version(package) for package in packages}
