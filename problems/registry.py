"""The problems by name. Their modules are imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..core.errors import InputError, unknown_name

if TYPE_CHECKING:
    from .base import Instance

PROBLEMS = {
    "mcss": "Mcss",
    "maxdatarcvd": "MaxDataRcvd",
    "b3m": "B3m",
    "fb3m": "Fb3m",
    "wtco": "Wtco",
    "sa": "Sa",
}
"""Each problem's instance class, which lives in ``problems/NAME/instance.py``."""


def instance_class(problem: object) -> "type[Instance[Any]]":
    if not isinstance(problem, str) or problem not in PROBLEMS:
        raise InputError(unknown_name("problem", problem, PROBLEMS))
    return getattr(import_module(f".{problem}.instance", __package__), PROBLEMS[problem])
