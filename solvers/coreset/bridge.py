"""A local instance, taken to Spark for one solve."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...pipeline.engine.loading import on_spark
from ...pipeline.session import spark_session
from ...problems.base import Instance
from ..check import read_plan
from ..result import Result
from ..settings import Settings


def through_spark(
    instance: Instance[Any], settings: Settings, run: Callable[[Instance[Any], Settings], Result]
) -> Result:
    """On the active session, or on one of its own. The results' plans are local, and outlast it."""
    fetch, listener = _Fetch(instance), settings.on_progress
    if listener is not None:
        settings = replace(settings, on_progress=lambda result: listener(fetch(result)))
    with spark_session() as spark:
        spread = on_spark(spark, instance.tables(), instance.problem, **instance.settings())
        result = fetch(run(spread, settings))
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
            self._on_spark, self._plan = result._plan, read_plan(instance, result)[0]
            self._metrics = instance.check(self._plan).metrics
        notes = list(dict.fromkeys([*instance.notes, *result.notes]))
        metrics = self._metrics | result.metrics
        return replace(result, metrics=metrics, notes=notes, _instance=instance, _plan=self._plan)
