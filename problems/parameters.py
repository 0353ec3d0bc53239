"""The parameters of all problems. Each is a key of ``instance.toml``, a flag and a keyword."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..core.errors import InputError, unknown_name
from ..core.units import parse_duration

MOST_MACHINES = 10_000_000
SMALLEST_AMOUNT, LARGEST_AMOUNT = 1e-100, 1e100


@dataclass(frozen=True)
class Parameter:
    """`parse` takes text or a number, and raises ValueError with what it expected instead."""

    parse: Callable[[Any], float | str]
    help: str


def amount(value: Any) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not 0 <= number < math.inf:
        raise ValueError("must be a finite number, 0 or more")
    if number and not SMALLEST_AMOUNT <= number <= LARGEST_AMOUNT:
        raise ValueError(f"must be 0, or from {SMALLEST_AMOUNT:g} to {LARGEST_AMOUNT:g}")
    return int(number) if number.is_integer() and number < 2**53 else number


def _amount_or_all(value: Any) -> float | str:
    if isinstance(value, str) and value.strip().lower() == "all":
        return "all"
    try:
        return amount(value)
    except ValueError as error:
        raise ValueError(f'{error}, or "all"') from None


def _amount_or_percentage(value: Any) -> float | str:
    try:
        if isinstance(value, str) and value.strip().endswith("%"):
            return f"{amount(value.strip()[:-1])}%"
        return amount(value)
    except ValueError as error:
        raise ValueError(f'{error}, or a percentage such as "10%"') from None


def _machine_count(value: Any) -> int:
    number = amount(value)
    if not isinstance(number, int) or number > MOST_MACHINES:
        raise ValueError(f"must be a whole number up to {MOST_MACHINES:,}")
    return number


def _complexity(value: Any) -> int:
    try:
        if isinstance(number := amount(value), int) and number >= 1:
            return number
    except ValueError:
        pass
    raise ValueError("must be a whole number, 1 or more")


def _factor(value: Any) -> float:
    if (number := amount(value)) < 1:
        raise ValueError("must be 1 or more")
    return number


def _duration(value: Any) -> float:
    return amount(parse_duration(value) if isinstance(value, str) else value)


def _yes_no_or_auto(value: Any, words: tuple[str, ...] = ("yes", "no", "auto")) -> str:
    word = ("yes" if value else "no") if isinstance(value, bool) else str(value).strip().lower()
    if word not in words:
        raise ValueError(f"must be {', '.join(words[:-1])} or {words[-1]}")
    return word


def _yes_or_no(value: Any) -> str:
    return _yes_no_or_auto(value, ("yes", "no"))


PARAMETERS = {
    "tau": Parameter(_amount_or_all, "The rate that satisfies a subscriber, or 'all' (default)."),
    "capacity": Parameter(amount, "The load that one machine can carry, in and out together."),
    "vm_cost": Parameter(amount, "The cost of a machine (default 1)."),
    "traffic_cost": Parameter(amount, "The cost of a unit of load (default 0)."),
    "machines": Parameter(_machine_count, "The size of a fleet of equal machines."),
    "budget": Parameter(_amount_or_percentage, "What the topics may cost: a number, or as '10%'."),
    "diameters": Parameter(
        _yes_no_or_auto, "Measure topic diameters: yes, no, or auto (if cheap)."
    ),
    "trees": Parameter(_yes_or_no, "Add each topic's forwarding tree to an overlay: yes or no."),
    "alpha": Parameter(_complexity, "The most rectangles in a broker's filter (default 3)."),
    "max_delay": Parameter(amount, "A path's latency over the shortest, less 1 (default 0.3)."),
    "lbf": Parameter(_factor, "The desired load of a leaf over its fair load (default 1.5)."),
    "max_lbf": Parameter(_factor, "The largest such load-balance factor (default 1.8)."),
    "period": Parameter(_duration, "The time that the rates refer to, such as 3600 or 1h."),
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_parameters(given: Mapping[str, Any], source: str = "") -> dict[str, Any]:
    """Check names and values. `source` is the file they came from, if any."""
    prefix = f"{source}: " if source else ""
    parsed = {}
    for name, value in given.items():
        if name not in PARAMETERS:
            raise InputError(prefix + unknown_name("parameter", name, PARAMETERS))
        try:
            parsed[name] = PARAMETERS[name].parse(value)
        except ValueError as error:
            raise InputError(f"{prefix}{name} is {value!r}: {error}") from None
    return parsed


def required(parameters: Mapping[str, Any], name: str, problem: str) -> Any:
    if name not in parameters:
        raise InputError(f"{problem} needs {name}: give {flag(name)}, or set it in instance.toml")
    return parameters[name]
