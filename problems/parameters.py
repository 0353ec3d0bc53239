"""What the command line knows of a problem before anything heavy is imported.

A parameter is a key of ``instance.toml``, a flag and a keyword. Those of several problems are here.
"""

import math
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from ..core.errors import InputError
from ..core.units import exactly, parse_bandwidth, parse_duration, parse_frequency, parse_size

MOST_MACHINES = 10_000_000
MOST_DIMENSIONS = 64
SMALLEST_AMOUNT, LARGEST_AMOUNT = 1e-100, 1e100
BEST, MIXED, UNLIMITED = "best", "mixed", "none"
TYPES = "types"
"""Under ``vm = "mixed"``, this key brings an instance the parameters of each machine type."""
COMPARED = "compared"
"""Under ``vm = "best"``, this key tells an instance that its type is one of several."""


@dataclass(frozen=True)
class Parameter:
    """`parse` takes text or a number, and raises ValueError with what it expected instead."""

    parse: Callable[[Any], float | str]
    help: str


@dataclass(frozen=True)
class Knob:
    """A flag of `generate`."""

    default: Any
    help: str

    @property
    def kind(self) -> type:
        return int if self.default is None else type(self.default)


@dataclass(frozen=True)
class Outline:
    """A problem's own parameters, its baselines, and its families of workloads.

    Where it `counts_moves`, a start can be held to ``--max-moves`` and ``--drain``.
    """

    baselines: tuple[str, ...]
    families: Mapping[str, Mapping[str, Knob]]
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    counts_moves: bool = False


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


def amount_or_percentage(value: Any) -> float | str:
    try:
        if isinstance(value, str) and value.strip().endswith("%"):
            return f"{amount(value.strip()[:-1])}%"
        return amount(value)
    except ValueError as error:
        raise ValueError(f'{error}, or a percentage such as "10%"') from None


def whole_from(least: int, most: float = math.inf) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        with suppress(ValueError):
            if isinstance(number := amount(value), int) and least <= number <= most:
                return number
        limits = f", {least} or more" if most == math.inf else f" from {least} up to {most:,}"
        raise ValueError(f"must be a whole number{limits}")

    return parse


def one_of(*words: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        word = ("yes" if value else "no") if isinstance(value, bool) else str(value).strip().lower()
        if word not in words:
            raise ValueError(f"must be one of {', '.join(words)}")
        return word

    return parse


def _duration(value: Any) -> float:
    if not (seconds := amount(parse_duration(value) if isinstance(value, str) else value)):
        raise ValueError("must be above 0")
    return seconds


def size(value: Any) -> float:
    return amount(parse_size(value) if isinstance(value, str) else value)


def _limit(parse: Callable[[str], Fraction]) -> Callable[[Any], str]:
    """A limit stays as it was typed."""

    def checked(value: Any) -> str:
        if str(value).strip().lower() == UNLIMITED:
            return UNLIMITED
        amount(parse(str(value)))
        return str(value).strip()

    return checked


def _headroom(value: Any) -> str:
    try:
        given = amount_or_percentage(value)
        percent = exactly(given[:-1]) if isinstance(given, str) else 100 * exactly(given)
        if percent < 100:
            return f"{amount(percent)}%"
    except ValueError:
        pass
    raise ValueError('must be a share below the whole, such as "20%" or 0.2')


def price(value: Any) -> float:
    return amount(value.strip().removeprefix("$") if isinstance(value, str) else value)


def _text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise ValueError("must be a name")
    return str(value)


SHARED = {
    "tau": Parameter(_amount_or_all, "The rate that satisfies a subscriber, or 'all' (default)."),
    "capacity": Parameter(amount, "The load that one machine can carry, in and out together."),
    "vm_cost": Parameter(amount, "The cost of a machine (default 1)."),
    "traffic_cost": Parameter(amount, "The cost of a unit of load (default 0)."),
    "machines": Parameter(whole_from(0, MOST_MACHINES), "The size of a fleet of equal machines."),
    "period": Parameter(_duration, "The time that rates and tau refer to, such as 1s or 1h."),
    "rates_are": Parameter(
        one_of("counts", "rates"), "'rates' are per second, and need no --period."
    ),
    "message_size": Parameter(size, "For topics with no size, such as 100 (bytes) or '12 kB'."),
    "max_in": Parameter(_limit(parse_bandwidth), "What a machine can receive, as '781 Mbit/s'."),
    "max_out": Parameter(_limit(parse_bandwidth), "What a machine can send, as '781 Mbit/s'."),
    "max_bandwidth": Parameter(_limit(parse_bandwidth), "The same for in plus out."),
    "max_messages": Parameter(
        _limit(parse_frequency), "Messages in plus out, as '200000/s' or 'none'."
    ),
    "headroom": Parameter(_headroom, "The share of each limit that stays free, as '20%'."),
    "vm_price": Parameter(price, "A machine's price an hour. The objective is then a month's."),
    "in_price": Parameter(price, "The price of a GB received (default 0)."),
    "out_price": Parameter(price, "The price of a GB sent (default 0)."),
    "vm": Parameter(_text, "A machine type, as c6i.large, or 'best'. For cluster also 'mixed'."),
    "catalogue": Parameter(_text, "A table of machine types, in place of the bundled one."),
}


_SOCIAL = {
    "scale": Knob(1.0, "the size, as a share of the paper's trace"),
    "unequal": Knob(False, "for maxdatarcvd, capacities from 0.5 to 1.5 times their mean"),
}
SOCIAL_FAMILIES = {"spotify": _SOCIAL, "twitter": _SOCIAL}
HEAVY_TOPICS = {
    "topics": Knob(300, "the number of topics"),
    "subscribers": Knob(1000, "the number of subscribers"),
    "per_subscriber": Knob(4, "the topics of each subscriber"),
    "lightest": Knob(0.15, "the lowest rate, as a share of the capacity"),
    "heaviest": Knob(0.48, "the highest rate, as a share of the capacity"),
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def required(parameters: Mapping[str, Any], name: str, problem: str) -> Any:
    if name not in parameters:
        raise InputError(f"{problem} needs {name}: give {flag(name)}, or set it in instance.toml")
    return parameters[name]
