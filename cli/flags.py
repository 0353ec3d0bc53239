"""Groups of flags that several commands take, so that each is declared once."""

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import starmap
from typing import Annotated, Any

import typer

from ..core.errors import InputError
from ..problems.parameters import Knob, flag
from ..problems.registry import FAMILIES, PARAMETERS, PROBLEMS
from ..solvers.backends.choice import BACKENDS

Group = Mapping[str, tuple[Any, str]]
"""By name, each flag's type and help. A flag that is not given is left out of the result."""

Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
Format = Annotated[
    str | None, typer.Option(help="csv or parquet. The default is CSV up to a million rows.")
]
Partitions = Annotated[
    int | None, typer.Option(help="On Spark. The default is one for 3M subscriptions.")
]
Master = Annotated[
    str | None, typer.Option(help="The Spark master. The default is spark-submit's, or local[*].")
]


MOVE_LIMITS: Group = {
    "max_moves": (int, "The most pairs or clients that may leave their machines in --start."),
    "drain": (list[str], "A machine to empty, beside --max-moves. May be repeated."),
}


def _knobs() -> Group:
    """Families may share a flag, each with its own meaning and default."""
    uses: dict[str, dict[Knob, list[str]]] = defaultdict(lambda: defaultdict(list))
    for family, knobs in FAMILIES.items():
        for name, knob in knobs.items():
            uses[name][knob].append(family)

    def help(knob: Knob, families: list[str]) -> str:
        default = f" (default {knob.default})" if knob.default else ""
        return f"{', '.join(families)}: {knob.help}{default}."

    return {
        name: (next(iter(own)).kind, " ".join(starmap(help, own.items())))
        for name, own in uses.items()
    }


_PROBLEM_PANEL = "Problem (these win over instance.toml)"
_PROBLEM: Group = {
    "problem": (str, f"One of {', '.join(PROBLEMS)}."),
    **{name: (str, parameter.help) for name, parameter in PARAMETERS.items()},
}
_READING: Group = {
    "separator": (str, "What separates the fields of the tables: a character, tab or blanks."),
    "decimal": (str, "The decimal mark of the tables' numbers: . or ,"),
}

GROUPS: dict[str, tuple[str, Group]] = {
    "parameters": (_PROBLEM_PANEL, {**_PROBLEM, **_READING}),
    "generated": (_PROBLEM_PANEL, _PROBLEM),
    "settings": (
        "Solving",
        {
            "timeout": (float, "Seconds. The default is 60 for a search, such as auto or ilp."),
            "gap": (str, "Stop within this gap of the bound, such as 0.01 or 1%."),
            "seed": (int, "The seed of everything random (default 0)."),
            "threads": (int, "The default is one for each core."),
            "option": (list[str], "KEY=VALUE: one of the method's own options. May be repeated."),
            "start": (str, "A plan folder to start from. It is mended if the workload changed."),
            **MOVE_LIMITS,
            "backend": (str, f"One of {', '.join(BACKENDS)} (default highs)."),
            "pulp_solver": (str, "What PuLP drives: HiGHS (default), CBC, Gurobi, CPLEX, ..."),
            "formulation": (
                str,
                "For ilp and lp: auto (default), paper, or another of the problem's models.",
            ),
        },
    ),
    "terms": ("Re-planning", {"start": (str, "The plan to count moves from."), **MOVE_LIMITS}),
    "knobs": ("Workload", _knobs()),
}


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer a group's flags in place of the argument of its name, which gets a dict."""
    signature = inspect.signature(command)
    groups = {
        group: {
            name: spec
            for name, spec in GROUPS[group][1].items()
            if name not in signature.parameters
        }
        for group in signature.parameters
        if group in GROUPS
    }

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        for group, flags in groups.items():
            given = {name: arguments.pop(name) for name in flags}
            arguments[group] = {name: value for name, value in given.items() if value is not None}
        command(**arguments)

    own = [parameter for name, parameter in signature.parameters.items() if name not in GROUPS]
    added = [
        _flag(name, GROUPS[group][0], *spec)
        for group, flags in groups.items()
        for name, spec in flags.items()
    ]
    wrapper.__signature__ = signature.replace(parameters=own + added)  # pyright: ignore[reportAttributeAccessIssue]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
    return wrapper


def solve_arguments(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The flags of the group `settings`, as arguments of `solve`."""
    arguments = dict(settings)
    arguments["options"] = named_values("--option", "KEY=VALUE", arguments.pop("option", []))
    if "gap" in arguments:
        arguments["gap"] = share("--gap", arguments["gap"])
    return arguments


def named_values(flag: str, form: str, given: Sequence[str]) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in given]
    for key, equals, _ in pairs:
        if not equals:
            raise InputError(f"{flag} {key}: must be {form}")
    return {key.strip(): value.strip() for key, _, value in pairs}


def share(flag: str, text: str) -> float:
    with suppress(ValueError):
        if 0 <= (value := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) <= 1:
            return value
    raise InputError(f"{flag} {text}: must be a share from 0 to 1, such as 0.01 or 1%")


def _flag(name: str, panel: str, kind: Any, help: str) -> inspect.Parameter:
    option = typer.Option(flag(name), help=help, rich_help_panel=panel, show_default=False)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
