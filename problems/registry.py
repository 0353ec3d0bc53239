"""The problems by name. Importing this module loads their outlines, and nothing heavy."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from ..core.errors import InputError, unknown_name
from .parameters import SHARED, Outline

_NAMES = ("mcss", "maxdatarcvd", "b3m", "fb3m", "wtco", "sa", "cluster")
"""A new problem adds its name here. Each layer then finds the module of that name."""

PROBLEMS: dict[str, Outline] = {
    name: import_module(f".{name}", __package__).OUTLINE for name in _NAMES
}
PARAMETERS = SHARED | {k: v for own in PROBLEMS.values() for k, v in own.parameters.items()}
FAMILIES = {name: knobs for own in PROBLEMS.values() for name, knobs in own.families.items()}
BASELINES = {name: problem for problem in reversed(_NAMES) for name in PROBLEMS[problem].baselines}
"""Each paper's method, with the first problem that has it."""


def parse_parameters(given: Mapping[str, Any], source: str = "") -> dict[str, Any]:
    """Check names and values. `source` is the file they came from, if any."""
    prefix = f"{source}: " if source else ""
    parsed = {}
    for name, value in given.items():
        if name not in PARAMETERS:
            raise InputError(prefix + unknown_name("parameter", name, PARAMETERS))
        try:
            parsed[name] = PARAMETERS[name].parse(value)
        except (ValueError, InputError) as error:
            raise InputError(f"{prefix}{name} is {value!r}: {error}") from None
    return parsed
