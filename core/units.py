"""Quantities as people type them."""

import math
import re

from .errors import InputError

_SECONDS = {
    spelling: seconds
    for spellings, seconds in (
        ("ms millisecond milliseconds", 0.001),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
        ("w week weeks", 604800),
    )
    for spelling in spellings.split()
}
_TERM = r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]+)\s*"


def parse_duration(text: str) -> float:
    """The seconds in ``90s``, ``1h``, ``2d`` or ``1h30m``. A bare number is seconds."""
    # A capital M is as often a month as a minute.
    spelled = text.strip() if re.search(r"M(?![A-Za-z])", text) else text.strip().lower()
    try:
        seconds = float(spelled)
    except ValueError:
        terms = re.findall(_TERM, spelled) if re.fullmatch(f"(?:{_TERM})+", spelled) else []
        seconds = sum(float(amount) * _SECONDS.get(unit, math.nan) for amount, unit in terms)
    if not 0 < seconds < math.inf:
        raise InputError(
            f"{text!r} is not a duration. Give a positive number with ms, s, m, h, d or w, "
            "such as 90s or 1h"
        )
    return seconds
