"""The rules of arithmetic that checkers, heuristics and bounds agree on.

Amounts are doubles. Whole amounts compare exactly, since their sums stay below 2^53. Fractions
compare to within `TOLERANCE`. A heuristic uses half of that allowance and a bound a little more
than all of it, so that the order of a sum can neither fail a plan nor invalidate a bound.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats

TOLERANCE = 1e-9
PLAN_SHARE = 0.5
BOUND_SHARE = 1.001
LARGEST_EXACT = float(2**53)

_DECIMALS = 9
_LARGEST_MULTIPLE = 1e12
_ROUNDING = 1e-14


def is_whole(*amounts: ArrayLike) -> bool:
    return all(bool(np.all(np.floor(amount) == amount)) for amount in amounts)


def tolerance_for(*amounts: ArrayLike) -> float:
    """The relative allowance when sums of these amounts are compared with one another."""
    return 0.0 if is_whole(*amounts) else TOLERANCE


def common_unit(amounts: Floats) -> float | None:
    """The largest amount of which all these are whole multiples, or None if we find none.

    Finds the unit of whole numbers, of decimals, and of counts that were all multiplied by one
    factor. For fractions, "whole" is up to the rounding of a double.
    """
    amounts = np.abs(amounts[amounts != 0])
    if len(amounts) == 0:
        return 1.0
    if is_whole(amounts):
        return _divisor(amounts) if amounts.max() <= LARGEST_EXACT else None
    for unit in [*(10.0**-digits for digits in range(1, _DECIMALS + 1)), float(amounts.min())]:
        if _all_multiples(amounts[:64], unit) and _all_multiples(amounts, unit):
            return unit * _divisor(np.rint(amounts / unit))
    return None


def in_whole_units(loads: Floats, ceiling: Floats) -> tuple[Floats, Floats, float | None]:
    """Restate ``sum of loads ≤ ceiling`` in whole numbers, with the same solutions.

    Returns the loads, the ceilings and the unit. Without a unit, the amounts come back as they are.
    """
    unit = common_unit(loads)
    if unit is None:
        return loads, ceiling, None
    return np.rint(loads / unit), np.floor(ceiling / unit), unit


def round_up_to(value: float, step: float | None) -> float:
    """Lift a lower bound to the next multiple of `step`, forgiving the error of its computation."""
    if step is None or not math.isfinite(value):
        return value
    steps = value / step
    return max(value, math.ceil(steps - 1e-6 - 1e-12 * abs(steps)) * step)


def plain(value: float) -> int | float:
    """A number for JSON and TOML: a whole one has no decimal point."""
    return int(value) if abs(value) < LARGEST_EXACT and value == int(value) else float(value)


def _all_multiples(amounts: Floats, unit: float) -> bool:
    if amounts.max() > _LARGEST_MULTIPLE * unit:
        return False
    multiples = amounts / unit
    return bool(np.all(np.abs(multiples - np.rint(multiples)) <= _ROUNDING * multiples))


def _divisor(whole: Floats) -> float:
    few = np.gcd.reduce(whole[:64].astype(np.int64))
    return float(few if few == 1 else np.gcd.reduce(whole.astype(np.int64)))
