"""Numbers and a user's text, made fit to be shown."""

import math
from collections.abc import Sequence

_CONTROLS = [*range(32), *range(127, 160)]
_LAYOUT = [0x61C, 0x200E, 0x200F, *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
"""These break a line, or turn around the text that follows them."""
_NO_CHARACTERS = [*range(0xD800, 0xE000), 0xFFFE, 0xFFFF]

_ESCAPES = {code: f"\\x{code:02x}" for code in _CONTROLS} | {
    code: f"\\u{code:04x}" for code in [*_LAYOUT, *_NO_CHARACTERS]
}


def visible(text: str) -> str:
    """One line, in which each character that a terminal or browser would obey is spelled out."""
    return text.translate(_ESCAPES)


def show(value: float) -> str:
    """A number for people: all the digits of a whole one, ten of a fraction."""
    whole = math.isfinite(value) and value == math.floor(value) and abs(value) < 2**53
    return f"{value:,.0f}" if whole else f"{value:,.10g}"


def listing(items: Sequence[str], most: int = 5) -> str:
    """The first few, and how many more there are."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
