"""`check`: any plan against an instance."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.table import Table
from ..instances.memory import as_tables
from ..instances.plans import read_plan_tables, read_result
from ..instances.tables import find_table
from ..problems.base import Instance, Schema, Verdict, require_instance
from ..problems.certificate import read_multipliers, schema_of
from ..problems.replan.baseline import MoveLimits
from .certifying import rechecked
from .machine_types import EachType, lacks_message_limit, require_plausible_messages
from .problem import find_problem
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
    require_instance(instance, "check")
    if problem not in (None, instance.problem):
        raise InputError(f"problem={problem!r}, but the instance was loaded as {instance.problem}")
    if problem is None and (other := _other_problem(instance, plan)):
        raise InputError(
            f"the plan was made for {other}, but the instance is one of {instance.problem}. Load "
            f"the instance as {other}, or pass problem={instance.problem!r} to check it as it is"
        )
    instance.require_answers()
    limits = MoveLimits.parse(instance.problem, start is not None, max_moves, drain)
    record = find_problem(instance.problem)
    checker = record.check
    plan = plan.tables() if isinstance(plan, Result) and plan.problem == instance.problem else plan
    read, faults = read_plan(instance.first if isinstance(instance, EachType) else instance, plan)
    variants = (
        list(map(instance.on, instance.types)) if isinstance(instance, EachType) else [instance]
    )
    if len(variants) > 1:
        variants.sort(key=lambda own: _rank(checker(own, read)))
    instance = variants[0]
    if extras := _present(plan, instance.extra_schema):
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
    if certifier is None or not (tables := _present(plan, schema_of(certifier.layout))):
        return None
    multipliers = read_multipliers(variants[0].workload, certifier.layout, tables)
    return min(rechecked(own, multipliers) for own in variants)


def _present(plan: PlanSource, schema: Schema) -> dict[str, Table]:
    """Those of the schema's tables that the plan has."""
    source = plan.tables() if isinstance(plan, Result) else plan
    if isinstance(source, Mapping):
        return as_tables(source, {name: schema[name] for name in schema if name in source})
    present = {name: schema[name] for name in schema if find_table(Path(source), name, schema)}
    return read_plan_tables(Path(source), present) if present else {}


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
        made_for = read_result(Path(plan)).get("problem")
    return None if made_for == instance.problem else made_for


def _tables(instance: Instance[Any], plan: PlanSource) -> dict[str, Table]:
    if isinstance(plan, Result):
        plan = plan.tables()
    if isinstance(plan, Mapping):
        return as_tables(plan, instance.plan_schema) | _present(plan, instance.optional_schema)
    if not isinstance(plan, str | os.PathLike):
        names = " and ".join(instance.plan_schema)
        raise InputError(f"a plan is a result, a folder, or a dict with its tables: {names}")
    tables = read_plan_tables(Path(plan), instance.plan_schema)
    return tables | _present(plan, instance.optional_schema)
