"""The parameters of all problems. Each is a key of ``instance.toml``, a flag and a keyword."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ..core.errors import InputError, unknown_name
from ..core.units import exactly, parse_bandwidth, parse_duration, parse_frequency, parse_size

MOST_MACHINES = 10_000_000
MOST_DIMENSIONS = 64
SMALLEST_AMOUNT, LARGEST_AMOUNT = 1e-100, 1e100
BEST = "best"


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
    if not (seconds := amount(parse_duration(value) if isinstance(value, str) else value)):
        raise ValueError("must be above 0")
    return seconds


def _size(value: Any) -> float:
    return amount(parse_size(value) if isinstance(value, str) else value)


def _limit(parse: Callable[[str], Fraction]) -> Callable[[Any], str]:
    """A limit stays as it was typed."""

    def checked(value: Any) -> str:
        amount(parse(str(value)))
        return str(value).strip()

    return checked


def _headroom(value: Any) -> str:
    try:
        given = _amount_or_percentage(value)
        percent = exactly(given[:-1]) if isinstance(given, str) else 100 * exactly(given)
        if percent < 100:
            return f"{amount(percent)}%"
    except ValueError:
        pass
    raise ValueError('must be a share below the whole, such as "20%" or 0.2')


def _price(value: Any) -> float:
    return amount(value.strip().removeprefix("$") if isinstance(value, str) else value)


def _text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise ValueError("must be a name")
    return str(value)


def _counts_or_rates(value: Any) -> str:
    if value not in ("counts", "rates"):
        raise ValueError("must be counts or rates")
    return value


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
    "period": Parameter(_duration, "The time that rates and tau refer to, as 1h (default 1s)."),
    "rates_are": Parameter(_counts_or_rates, "'counts' have no default period; 'rates' have."),
    "message_size": Parameter(_size, "For topics with no size, such as 100 (bytes) or '12 kB'."),
    "max_in": Parameter(_limit(parse_bandwidth), "What a machine can receive, as '781 Mbit/s'."),
    "max_out": Parameter(_limit(parse_bandwidth), "What a machine can send, as '781 Mbit/s'."),
    "max_bandwidth": Parameter(_limit(parse_bandwidth), "The same for in plus out."),
    "max_messages": Parameter(_limit(parse_frequency), "Messages in plus out, as '200000/s'."),
    "headroom": Parameter(_headroom, "The share of each limit that stays free, as '20%'."),
    "vm_price": Parameter(_price, "A machine's price an hour. The objective is then a month's."),
    "in_price": Parameter(_price, "The price of a GB received (default 0)."),
    "out_price": Parameter(_price, "The price of a GB sent (default 0)."),
    "vm": Parameter(_text, "A machine type, as c6i.large, for its limits and price. Or 'best'."),
    "catalogue": Parameter(_text, "A table of machine types, in place of the bundled one."),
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
        except (ValueError, InputError) as error:
            raise InputError(f"{prefix}{name} is {value!r}: {error}") from None
    return parsed


def required(parameters: Mapping[str, Any], name: str, problem: str) -> Any:
    if name not in parameters:
        raise InputError(f"{problem} needs {name}: give {flag(name)}, or set it in instance.toml")
    return parameters[name]
