"""Numbers as people write them: with a decimal point or comma, and with thousands separators.

The patterns mean the same to Python, to Arrow and to Java.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

SAMPLE = 10_000
"""How many cells with a point or a comma are enough to decide a column's format."""

_GAPS = " '’\xa0\u202f"


@dataclass(frozen=True)
class NumberFormat:
    """A way to write numbers. Without `grouping`, and with a point for `decimal`, one is plain."""

    decimal: str

    @property
    def grouping(self) -> str:
        """The pattern of a thousands separator."""
        return f"[{',' if self.decimal == '.' else '.'}{_GAPS}]"

    @property
    def pattern(self) -> str:
        """The pattern of a whole cell."""
        whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{self.grouping}[0-9]{{3}})+)"
        mark = f"[{self.decimal}]"
        return f"^[+-]?(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][+-]?[0-9]+)?$"


POINT, COMMA = NumberFormat("."), NumberFormat(",")
_POINT, _COMMA = re.compile(POINT.pattern), re.compile(COMMA.pattern)


class AmbiguousNumberError(ValueError):
    """A `cell` such as ``1,234`` has two readings, and nothing in its column picks one."""

    def __init__(self, cell: str) -> None:
        whole, fraction = re.split("[.,]", cell)
        super().__init__(f"{cell!r} could be {whole}{fraction} or {whole} and {fraction}/1000")
        self.cell = cell


def shown_format(cells: Iterable[str]) -> NumberFormat | None:
    """The format of the first cell that only one format can read."""
    for cell in cells:
        as_point, as_comma = bool(_POINT.match(cell)), bool(_COMMA.match(cell))
        if as_point != as_comma:
            return POINT if as_point else COMMA
    return None


def is_number(cell: str) -> bool:
    return bool(_POINT.match(cell) or _COMMA.match(cell))


def find_number_format(
    cells: Sequence[str], separator: str | None, beside: NumberFormat | None = None
) -> NumberFormat:
    """The format of a column, from those of its cells that have a point or a comma.

    It is the one that they show, or else the one shown by the columns `beside` it. Failing both,
    the mark is decimal where it is the usual one: a comma between semicolons, and else a point.
    """
    if shown := shown_format(cells) or beside:
        return shown
    usual = COMMA if separator == ";" else POINT
    for cell in cells:
        if usual.decimal not in cell and is_number(cell):
            raise AmbiguousNumberError(cell)
    return usual
