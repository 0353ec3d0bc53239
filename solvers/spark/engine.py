"""The Spark engine: each problem's record with the functions that run on Spark in its places."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...core.errors import InputError
from ...instances.memory import as_tables
from ...pipeline.session import plain_errors, spark_session
from ...problems.base import Instance
from ..problem import Method, Problem, find_problem
from ..result import Result
from ..settings import Settings
from . import b3m, b3m_shards, checking, maxdatarcvd, mcss, wtco
from .coreset import b3m as b3m_cores
from .coreset import maxdatarcvd as maxdatarcvd_cores
from .coreset import mcss as mcss_cores
from .coreset import sa as sa_cores
from .loading import on_spark

_B3M = (
    {"auto": b3m.auto, "coreset": b3m_cores.coreset},
    {"check": checking.check_b3m, "quick_bounds": b3m_shards.quick_bounds},
)
_ON_SPARK: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "mcss": (
        {"auto": mcss.auto, "gsp-cbp": mcss.gsp_cbp, "coreset": mcss_cores.coreset},
        {
            "check": checking.check_mcss,
            "infeasibility": checking.explain_mcss,
            "quick_bounds": mcss.quick_bounds,
        },
    ),
    "maxdatarcvd": (
        dict.fromkeys(("auto", "ilp", "gs", "mkpbs"), maxdatarcvd.by_counts)
        | {"coreset": maxdatarcvd_cores.coreset},
        {"check": checking.check_maxdatarcvd},
    ),
    "b3m": _B3M,
    "fb3m": _B3M,
    "wtco": ({"dcmaw": wtco.dcmaw}, {}),
    "sa": ({"coreset": sa_cores.coreset}, {}),
}
"""The methods, and the other functions that need the shards. The rest run on the driver's part."""


def methods_on_spark(name: str) -> list[str]:
    return list(_ON_SPARK.get(name, ({}, {}))[0])


def require_on_spark(name: str, method: Method) -> None:
    """A user's plan counts as a method. It gets the quick bounds, as any other does."""
    runs, ours = methods_on_spark(name), [own.name for own in find_problem(name).methods]
    if not runs or (method.name in ours and method.name not in runs):
        instead = f", or --method {' or '.join(runs)}" if runs else ""
        raise InputError(
            f"{method.name} for {name} does not run on Spark. Use --engine local{instead}"
        )


def record_on_spark(name: str) -> Problem:
    local, (runs, sharded) = find_problem(name), _ON_SPARK.get(name, ({}, {}))

    def on_driver(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda instance, *rest: function(instance.on_driver, *rest)

    whole = {
        key: on_driver(getattr(local, key))
        for key in ("check", "check_extras", "infeasibility", "quick_bounds")
    }
    methods = tuple(replace(own, run=runs.get(own.name)) for own in local.methods)
    return replace(local, methods=methods, **whole | sharded)


def solve_on_spark(
    instance: Any, settings: Settings, run: Callable[[Problem, Any, Settings], Result]
) -> Result:
    """A local instance goes to the active session, or to a new one, and its plans come back."""
    problem = record_on_spark(instance.problem)
    require_on_spark(instance.problem, settings.method)
    if not isinstance(instance, Instance):
        with plain_errors():
            return run(problem, instance, settings)
    fetch, listener = _Fetch(instance), settings.on_progress
    if listener is not None:
        settings = replace(settings, on_progress=lambda result: listener(fetch(result)))
    with spark_session() as spark:
        sharded = on_spark(spark, instance.tables(), instance.problem, **instance.settings())
        result = fetch(run(problem, sharded, settings))
    if result.objective is None:
        return result
    return replace(result, metrics=result.metrics | instance.costly_metrics(result._plan))


class _Fetch:
    """Turns a result on Spark into one of the local instance. A plan is fetched once."""

    def __init__(self, instance: Instance[Any]) -> None:
        self._instance = instance
        self._on_spark: Any = None
        self._plan: Any = None
        self._metrics: dict[str, Any] = {}

    def __call__(self, result: Result) -> Result:
        instance = self._instance
        if result._plan is not self._on_spark:
            tables = as_tables(result.tables(), instance.plan_schema)
            self._on_spark, self._plan = result._plan, instance.read_plan(tables)[0]
            self._metrics = find_problem(instance.problem).check(instance, self._plan).metrics
        notes = list(dict.fromkeys([*instance.notes, *result.notes]))
        metrics = self._metrics | result.metrics
        return replace(result, metrics=metrics, notes=notes, _instance=instance, _plan=self._plan)
