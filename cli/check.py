"""The `check` command."""

import math
import re
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any

import typer

from ..core.errors import InputError
from ..instances.paths import AnyPath, parse_path
from ..problems.parameters import flag
from ..problems.registry import parse_parameters
from ..reports.wording import bound_figure, figure, gap_percent
from ..solvers.problem import find_problem
from . import exits
from .engines import loader_for_check
from .flags import Json, Master, Partitions, with_flag_groups
from .operating import print_operations
from .printing import metric_facts, note, print_facts, print_json, say

_ESCAPED_ID = re.compile(r"""unknown \w+ ["'].*' *[=+@-]""")


@with_flag_groups
def check(
    instance: Annotated[str, typer.Argument(help="An instance folder.")],
    plan: Annotated[str, typer.Argument(help="A plan folder, ours or hand-made.")],
    *,
    engine: Annotated[
        str, typer.Option(help="local or spark, where the folders may be URIs.")
    ] = "local",
    master: Master = None,
    partitions: Partitions = None,
    as_json: Json = False,
    parameters: dict[str, Any],
    terms: dict[str, Any],
) -> None:
    """Recheck a plan and name each violation.

    Parameters that neither a flag nor the instance sets are those that the plan was made with.
    """
    from ..core.numbers import plain
    from ..solvers.check import check
    from ..solvers.result import relative_gap

    folders = parse_path(instance), parse_path(plan)
    if engine == "spark" and terms.get("start") is not None:
        raise InputError("check --start needs --engine local")
    with loader_for_check(engine, master, partitions, *folders) as load:
        loaded = _as_made(load, *folders, parameters)
        verdict = check(loaded, plan, problem=loaded.problem, **terms)
    bound = verdict.bound if verdict.bound is not None and verdict.bound < math.inf else None
    if as_json:
        head = {"problem": loaded.problem, "parameters": loaded.recorded(), "valid": verdict.valid}
        print_json(head | asdict(verdict) | {"objective": plain(verdict.objective), "bound": bound})
    else:
        used = "".join(f", {name} {value}" for name, value in loaded.recorded().items())
        outcome = "passes" if verdict.valid else "fails"
        say(f"The plan {outcome} the check ({loaded.problem}{used}).")
        facts = [("objective", figure(verdict.objective))]
        if bound is not None:
            shown = bound_figure({"problem": loaded.problem, "status": ""}, bound)
            facts.append(("bound", f"{shown} (rechecked from the certificate)"))
            gap = relative_gap(verdict.objective, bound) if verdict.valid else None
            facts.append(("gap", gap_percent(gap)))
        print_facts([*facts, *metric_facts(verdict.metrics)])
        print_operations(verdict.metrics)
        for violation in [*verdict.violations, *verdict.concessions]:
            say(f"- {violation}")
    if any(map(_ESCAPED_ID.search, verdict.violations)):
        note(
            "If an id's apostrophe guards a formula, put the plan's result.json beside its tables."
        )
    raise typer.Exit(0 if verdict.valid else exits.FAILED_CHECK)


def _as_made(
    load: Callable[..., Any], instance: AnyPath, plan: AnyPath, parameters: dict[str, Any]
) -> Any:
    """The instance, with what it leaves open taken from the plan's record."""
    from ..instances.folders import require_folder
    from ..instances.plans import RESULT, read_result
    from ..instances.settings import read_settings
    from ..problems.units import Units

    if not plan.is_file():
        require_folder(plan, "a plan")
    recorded = read_result(plan)
    made_with = parse_parameters(recorded.get("parameters", {}), str(plan / RESULT))
    if Units(made_with).timed and "rates_are" not in made_with:
        made_with.setdefault("period", 1)  # the first release took an unknown period for a second
    problem = parameters.pop("problem", None)
    if problem is None:
        named, made_for = read_settings(instance).get("problem"), recorded.get("problem")
        if named and made_for and find_problem(named) is not find_problem(made_for):
            raise InputError(
                f"{plan} is a plan for {made_for}, but the problem of {instance} is {named}. "
                f"Say which to check it as, with --problem {made_for} or --problem {named}"
            )
        problem = named or made_for
    loaded = load(problem, parameters, made_with)
    for name, value in made_with.items():
        if name not in parameters and loaded.parameters.get(name, value) != value:
            note(f"The plan was made with {flag(name)} {value}; the instance's own value is used.")
    return loaded
