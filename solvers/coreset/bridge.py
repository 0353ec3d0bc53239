"""A local instance, taken to Spark for one solve."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...pipeline.engine.loading import on_spark
from ...pipeline.session import spark_session
from ...problems.base import Instance
from ..check import read_plan
from ..result import Result


def through_spark(instance: Instance[Any], solve: Callable[[Instance[Any]], Result]) -> Result:
    """On the active session, or on one of its own. The result's plan is local, and outlasts it."""
    with spark_session() as spark:
        result = solve(on_spark(spark, instance.tables(), instance.problem, **instance.settings()))
        plan = None if result.objective is None else read_plan(instance, result.tables())[0]
    notes = list(dict.fromkeys([*instance.notes, *result.notes]))
    metrics = result.metrics | ({} if plan is None else instance.costly_metrics(plan))
    return replace(result, metrics=metrics, notes=notes, _instance=instance, _plan=plan)
