"""The words and figures of a summary or a report, for a reader who has not seen the papers."""

import math
from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from ..core.text import listing, show
from ..core.units import show_bytes
from ..solvers.problem import find_problem

RESTS_ON: dict[str | None, str] = {
    "certificate": "rechecked from its certificate",
    "backend": "the backend's word, and not rechecked",
    "pubsubopt": "computed by pubsubopt, and not rechecked",
    None: "unknown",
}
GAP_FORMULA = "a gap is the difference of two values as a share of the larger"
_DIGITS = 6
_MOST_ITEMS = 8
_SHARES = ("share_", "rechecked_gap", "fullest", "peak")
_NAMES = {
    "vm": "machine type",
    "vms": "machine types",
    "rms_delay": "RMS delay",
    "bytes_between_zones_per_second": "traffic between zones",
} | {f"bytes_{way}_per_second": f"traffic {way}" for way in ("in", "out")}


def figure(value: Any) -> str:
    """A whole number in full. A fraction has six digits, or all those before its point."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    return show(
        round(value) if 10**_DIGITS <= abs(value) < math.inf else float(f"{value:.{_DIGITS}g}")
    )


def bound_figure(outcome: Mapping[str, Any], bound: float | None) -> str:
    """Rounded away from the plans, unless the `outcome` is optimal and so shows the same figure."""
    if bound is None or outcome["status"] == "optimal":
        return figure(bound)
    outward = ROUND_CEILING if find_problem(outcome["problem"]).instance.maximize else ROUND_FLOOR
    digits = Decimal(f"{bound:.16g}")
    return figure(float(Context(max(_DIGITS, digits.adjusted() + 1), outward).plus(digits)))


def percent(share: float | None) -> str:
    """Three digits. Only all is 100%."""
    if share is None:
        return "-"
    text = figure(float(f"{100 * share:.3g}"))
    return "99.9%" if text == "100" and share < 1 else f"{text}%"


def gap_percent(gap: float | None) -> str:
    """Rounded up, so that "at most" stays true. Below a millionth, it is that."""
    if not gap:
        return percent(gap)
    unit = 10.0 ** max(math.floor(math.log10(gap)) - 2, -6)
    return percent(max(math.ceil(gap / unit - 1e-9), 1) * unit)


def duration(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.{1 if seconds >= 10 else 2}f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return f"{capital(text).removesuffix('.')}."


def metric_name(key: str) -> str:
    return _NAMES.get(key, key.replace("_", " "))


def label(key: str) -> str:
    return capital(metric_name(key))


def metric_text(key: str, value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name} {metric_text(name, item)}" for name, item in value.items()]
    if isinstance(value, list):
        return listing([metric_text(key, item) for item in value], _MOST_ITEMS)
    if isinstance(value, int | float) and key.startswith(("bytes_", *_SHARES)):
        return show_bytes(value) if key.startswith("bytes_") else percent(value)
    return figure(value)


def shortened(text: str, most: int) -> str:
    """Ids often differ only at their ends, so the middle goes."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def outcome(row: Mapping[str, Any]) -> str:
    status = "over the load cap" if "concessions" in row["metrics"] else row["status"]
    return status if row["stopped"] in ("done", None) else f"{status}, {row['stopped']}"
