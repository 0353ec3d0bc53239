"""`check`: any plan against an instance."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..core.errors import InputError
from ..core.table import Table
from ..instances.memory import as_table, as_tables
from ..instances.paths import AnyPath, is_remote, parse_path
from ..instances.plans import read_exactly, read_plan_tables, read_result
from ..instances.tables import find_table
from ..problems.base import Instance, Schema, Verdict, is_on_spark, require_instance
from ..problems.certificate import read_multipliers, schema_of
from ..problems.replan.baseline import MoveLimits
from .certifying import rechecked
from .machine_types import EachType, lacks_message_limit, require_plausible_messages
from .problem import Problem, find_problem
from .result import Result

PlanSource = Result | str | os.PathLike[str] | Mapping[str, Any]


def check(
    instance: Instance[Any],
    plan: PlanSource,
    *,
    start: PlanSource | None = None,
    max_moves: int | None = None,
    drain: str | Sequence[str] | None = None,
    problem: str | None = None,
) -> Verdict:
    """Recompute a plan's objective and name each constraint that it breaks.

    The plan is a `Result`, a plan folder, or tables by name (Arrow, pandas, Spark or dicts).
    Where it has a certificate, the bound that this proves is recomputed too.
    With a `start`, a placement's moves are counted and held to `max_moves` and `drain`.
    A plan that was made for another problem is refused, unless `problem` names the instance's.
    """
    require_instance(instance, "check", on_spark_too=True)
    if problem not in (None, instance.problem):
        raise InputError(f"problem={problem!r}, but the instance was loaded as {instance.problem}")
    if problem is None and (other := _other_problem(instance, plan)):
        raise InputError(
            f"the plan was made for {other}, but the instance is one of {instance.problem}. Load "
            f"the instance as {other}, or pass problem={instance.problem!r} to check it as it is"
        )
    instance.require_answers()
    limits = MoveLimits.parse(instance.problem, start is not None, max_moves, drain)
    if not is_on_spark(instance):
        return _verdict(find_problem(instance.problem), instance, plan, start, limits)
    if start is not None:
        raise InputError("check --start needs --engine local")
    from ..pipeline.session import plain_errors
    from .spark.engine import record_on_spark

    with plain_errors():
        return _verdict(record_on_spark(instance.problem), instance, plan, None, limits)


def _verdict(
    record: Problem, instance: Any, plan: PlanSource, start: PlanSource | None, limits: MoveLimits
) -> Verdict:
    checker = record.check
    plan = plan.tables() if isinstance(plan, Result) and plan.problem == instance.problem else plan
    read, faults = read_plan(instance.first if isinstance(instance, EachType) else instance, plan)
    variants = (
        list(map(instance.on, instance.types)) if isinstance(instance, EachType) else [instance]
    )
    if len(variants) > 1:
        variants.sort(key=lambda own: _rank(checker(own, read)))
    instance = variants[0]
    if extras := _present(instance, plan, instance.extra_schema):
        faults += record.check_extras(instance, read, extras)
    verdict = checker(instance, read)
    if verdict.valid and lacks_message_limit(instance.parameters):
        require_plausible_messages(verdict.metrics)
    if start is not None:
        if record.check_moves is None:
            raise InputError(f"check --start counts moves, and {instance.problem} has none")
        verdict = record.check_moves(instance, read, verdict, plan_tables(instance, start), limits)
    metrics = verdict.metrics | (instance.costly_metrics(read) if verdict.valid else {})
    violations, bound = [*faults, *verdict.violations], _certified(variants, plan)
    return replace(verdict, violations=violations, metrics=metrics, bound=bound)


def _rank(verdict: Verdict) -> tuple[int, float]:
    """Among machine types, a plan is judged on the cheapest that it fits."""
    return len(verdict.violations), verdict.objective


def _certified(variants: Sequence[Any], plan: PlanSource) -> float | None:
    """Among machine types, the bound is the least of theirs."""
    certifier = find_problem(variants[0].problem).certifier
    tables = _present(variants[0], plan, schema_of(certifier.layout)) if certifier else {}
    if certifier is None or not tables:
        return None
    if is_on_spark(variants[0]):
        from .spark.certificates import rechecked_on_spark

        return min(rechecked_on_spark(variants, certifier.layout, tables))
    multipliers = read_multipliers(variants[0].workload, certifier.layout, tables)
    return min(rechecked(own, multipliers) for own in variants)


def _present(instance: Any, plan: PlanSource, schema: Schema) -> dict[str, Table]:
    """Those of the schema's tables that the plan has."""
    source = plan.tables() if isinstance(plan, Result) else plan
    if isinstance(source, Mapping):
        present = [name for name in schema if name in source]
    else:
        present = [name for name in schema if find_table(_path(instance, source), name, schema)]
    return _read(instance, source, {name: schema[name] for name in present}) if present else {}


def _read(instance: Any, plan: Any, schema: Schema) -> dict[str, Table]:
    """An instance on Spark leaves the large tables there."""
    if isinstance(plan, Mapping):
        return as_tables(plan, schema, getattr(instance, "table_in_memory", as_table))
    read = getattr(instance, "table_in_file", read_exactly)
    return read_plan_tables(_path(instance, plan), schema, read)


def _path(instance: Any, plan: str | os.PathLike[str]) -> AnyPath:
    if is_remote(path := parse_path(plan)) and not is_on_spark(instance):
        raise InputError(f"{plan}: a URI needs --engine spark")
    return path


def read_plan(instance: Instance[Any], plan: PlanSource) -> tuple[Any, list[str]]:
    """A plan goes by its ids, so it can come from another instance."""
    return instance.read_plan(plan_tables(instance, plan))


def plan_tables(instance: Instance[Any], plan: PlanSource) -> dict[str, Table]:
    """The plan of another problem will do where it has the same tables, as `b3m` and `fb3m` do."""
    try:
        return _tables(instance, plan)
    except InputError as error:
        if other := _other_problem(instance, plan):
            cause = f"This plan was made for {other}, and the problem here is {instance.problem}"
            raise InputError(f"{error}. {cause}") from error
        raise


def _other_problem(instance: Instance[Any], plan: PlanSource) -> str | None:
    """The problem that a plan says it was made for, if that is not the instance's."""
    made_for = plan.problem if isinstance(plan, Result) else None
    if isinstance(plan, str | os.PathLike):
        made_for = read_result(_path(instance, plan)).get("problem")
    return None if made_for == instance.problem else made_for


def _tables(instance: Instance[Any], plan: PlanSource) -> dict[str, Table]:
    if isinstance(plan, Result):
        plan = plan.tables()
    if not isinstance(plan, Mapping | str | os.PathLike):
        names = " and ".join(instance.plan_schema)
        raise InputError(f"a plan is a result, a folder, or a dict with its tables: {names}")
    tables = _read(instance, plan, instance.plan_schema)
    return tables | _present(instance, plan, instance.optional_schema)
