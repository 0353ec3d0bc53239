"""Quantities as people type them."""

import math
import re
from fractions import Fraction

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
_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?|\d{1,30}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d\d?)?"
_PREFIXES = {"": 1} | {
    letter + mark: base**power
    for power, letter in enumerate("kmgt", 1)
    for mark, base in (("", 1000), ("i", 1024))
}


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


def parse_size(text: str) -> Fraction:
    """The bytes in ``100``, ``12 kB`` or ``4KiB``. A kB is 1000 bytes."""
    number, unit = _number_and_unit(text)
    if (found := re.fullmatch(r"([kmgt]i?)?(b|bytes?)|", unit.lower())) is None:
        raise ValueError('must be a size, such as 100 (bytes), "12 kB" or "4 KiB"')
    return number * _PREFIXES[found[1] or ""]


def parse_bandwidth(text: str) -> Fraction:
    """The bytes a second in ``781 Mbit/s``, ``64 mbps`` or ``1.2 GB/s``.

    Bits and bytes differ by a factor of 8, so a spelling that could mean either is refused.
    """
    number, unit = _number_and_unit(text)
    found = re.fullmatch(r"([kKmMgGtT]i?)?((?i:bits?|bytes?|b))\s*(?:(?i:ps)|/(.+))", unit)
    if found is None or re.match(r"[mgt]i?b\s*/", unit):
        raise ValueError('must have a unit that says bits or bytes, as "781 Mbit/s" or "100 MB/s"')
    prefix, word, per = found.groups()
    in_bytes = word == "B" or word.lower().startswith("byte")
    return number * _PREFIXES[(prefix or "").lower()] / (1 if in_bytes else 8) / _seconds_in(per)


def parse_frequency(text: str) -> Fraction:
    """The messages a second in ``200000/s``, ``200k/s`` or ``1M/min``. A bare number is that."""
    number, unit = _number_and_unit(text)
    found = re.fullmatch(r"([kKMG])?\s*(?:msgs?|messages?)?\s*(?:/(.+))?", unit)
    if found is None:
        raise ValueError('must be a number of messages in some time, such as "200000/s"')
    return number * _PREFIXES[(found[1] or "").lower()] / _seconds_in(found[2])


def exactly(number: float | str) -> Fraction:
    """The decimal that was typed, and not its nearest double."""
    return Fraction(str(number))


def show_bytes(per_second: float, bits: bool = False, digits: int = 4) -> str:
    amount, unit = (8 * per_second, "bit/s") if bits else (per_second, "B/s")
    step = sum(float(f"{amount:.{digits}g}") >= 1000**power for power in range(1, 5))
    return f"{amount / 1000**step:.{digits}g} {('', *'kMGT')[step]}{unit}"


def _number_and_unit(text: str) -> tuple[Fraction, str]:
    found = re.fullmatch(rf"({_NUMBER})\s*(.*)", text.strip())
    if found is None:
        raise ValueError("must start with a number, 0 or more")
    return exactly(found[1].replace(",", "")), found[2]


def _seconds_in(per: str | None) -> Fraction:
    if per is None:
        return Fraction(1)
    return exactly(parse_duration(per if per.strip()[:1].isdigit() else f"1{per}"))
