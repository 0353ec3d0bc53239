"""Numbers as people write them: with a decimal point or comma, and with thousands separators."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags, Floats
from ...core.arrow import compute, text_column, to_numpy
from ...core.table import Table

_SAMPLE = 10_000
_GROUPING = {mark: f"[{other} '’\xa0\u202f]" for mark, other in (".,", ",.")}
_PATTERNS = {
    mark: rf"^[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+)(?:[{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?$"
    for mark, grouping in _GROUPING.items()
}
_QUANTITY = re.compile(r"([$+\N{MINUS SIGN}-]?)([.,]?\d(?:[\d.,'’\s]*\d)?(?:[eE][+-]?\d+)?)(.*)")


def is_number(cell: str) -> bool:
    return any(re.match(pattern, cell) for pattern in _PATTERNS.values())


def decimal_mark(table: Table, name: str, beside: Sequence[str], separator: str, flag: bool) -> str:
    """The decimal mark of a text column: that of its first number with only one reading.

    Failing that, the columns `beside` it may show the mark. Last, commas between fields imply a
    decimal point and semicolons a decimal comma, unless the numbers look grouped: a program that
    writes a fraction as ``12.500`` would not write ``950`` beside it.
    """
    for column in (name, *beside):
        for _, number in islice(_marked(table, column), _SAMPLE):
            marks = [mark for mark, pattern in _PATTERNS.items() if re.match(pattern, number)]
            if len(marks) == 1:
                return marks[0]
    implied = {",": ".", ";": ","}.get(separator)
    whole = compute.any(compute.utf8_is_digit(table.data.column(name))).as_py()
    for row, number in islice(_marked(table, name), _SAMPLE):
        doubtful = implied is None or implied not in number or (whole and number.endswith("0"))
        if doubtful and is_number(number):
            units, rest = re.split("[.,]", number)
            mark, other = (".", ",") if "." in number else (",", ".")
            advice = f"Pass --decimal {other} for the first, or --decimal {mark} for the second"
            advice = advice if flag else f"Write {units}{rest} or {number}0"
            cause = f"could be {units}{rest}, or {units} and {rest}/1000"
            raise table.error(row, f"{name} {number!r} {cause}. {advice}")
    return implied or "."


def parse_numbers(cells: pa.ChunkedArray, mark: str) -> Floats:
    """NaN for a cell that is empty or no number."""
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            return to_numpy(cells.cast(pa.float64())).copy()
    cells = compute.replace_substring(cells, "\N{MINUS SIGN}", "-")
    fits = compute.match_substring_regex(cells, _PATTERNS[mark])
    digits = compute.replace_substring_regex(cells, _GROUPING[mark], "")
    digits = compute.replace_substring(digits, mark, ".")
    return to_numpy(
        compute.if_else(fits, digits, text_column(["nan"])[0]).cast(pa.float64())
    ).copy()


def restated(cell: str, mark: str) -> str:
    """A number with a unit, such as ``1,5 kB``, as a flag takes it: ``1.5 kB``."""
    found = _QUANTITY.fullmatch(cell)
    if found is None or not re.match(_PATTERNS[mark], found[2]):
        return cell
    return found[1] + re.sub(_GROUPING[mark], "", found[2]).replace(mark, ".") + found[3]


def _marked(table: Table, name: str) -> Iterator[tuple[int, str]]:
    """The numbers of a column that have a point or a comma, each with its row."""

    for start in range(0, len(table), _SAMPLE):
        cells = table.data.column(name).slice(start, _SAMPLE)
        for at in np.flatnonzero(matching(cells, "[.,]")).tolist():
            found = _QUANTITY.fullmatch(cells[at].as_py())
            if found and re.search("[.,]", found[2]):
                yield start + at, found[2]


def matching(cells: pa.ChunkedArray, pattern: str) -> Flags:
    return to_numpy(compute.match_substring_regex(cells, pattern).cast(pa.uint8())) == 1
