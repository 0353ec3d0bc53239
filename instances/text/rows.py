"""An input's rows in the driver's memory, with their places, their faults and their numbers."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags, Floats
from ...core.arrow import compute, from_numpy, text_column, to_numpy
from ...core.errors import InputError
from ...core.table import Table
from ...core.units import parse_size
from ..memory import joined
from .delimited import Batch
from .dialect import GROUPING, PATTERNS, marks_of
from .files import BYTES_PER_ROW, blocks, is_workbook, require_room
from .source import Source, batches, table_size

TOTAL_LABEL = "^(Totals?:?|Grand [Tt]otal|Sum|TOTALS?:?|GRAND TOTAL|SUM)$"
"""What a spreadsheet calls its row of totals."""

_SAMPLE = 10_000
_QUANTITY = re.compile(r"([$+\N{MINUS SIGN}-]?)([.,]?\d(?:[\d.,'’\s]*\d)?(?:[eE][+-]?\d+)?)(.*)")


def malformed_error(first: str, malformed: int, total: int) -> InputError:
    """The `first` fault, with the advice to skip such rows unless they are most of the input."""
    most = 2 * malformed > total
    advice = (
        "Most rows of this input cannot be read" if most else "--skip-malformed skips such rows"
    )
    return InputError(f"{first}. {advice} ({malformed:,} of {total:,})")


class Checked:
    """A `table` whose rows are `sound` until they are refused.

    So many `faults` gave no row at all, and the `first` of them comes with its place.
    """

    def __init__(self, table: Table, faults: int = 0, first: str = "") -> None:
        self.table, self.sound = table, np.ones(len(table), np.bool_)
        self.count, self.malformed, self._first = len(table) + faults, faults, first

    @property
    def summary(self) -> dict[str, Any]:
        return {"path": self.table.source, "rows": self.count, "malformed": self.malformed}

    def refuse(self, wrong: Flags, cause: Callable[[int], str]) -> None:
        if rows := np.flatnonzero(wrong & self.sound).tolist():
            self._first = self._first or f"{self.table.where(rows[0])}: {cause(rows[0])}"
            self.malformed += len(rows)
            self.sound[rows] = False

    def require(self, *roles: str) -> None:
        """Refuse the rows in which any of these cells is empty."""
        for role in roles:
            empty = to_numpy(compute.binary_length(self.table.data[role])) == 0
            self.refuse(empty, lambda _, role=role: f"{role} is empty")

    def about(self, role: str, cause: str) -> Callable[[int], str]:
        return lambda row: f"{role} {self.table.data[role][row].as_py()[:80]!r} {cause}"

    def kept(self, skip_malformed: bool | None) -> Table:
        """The sound rows, which keep their places. With None, no flag could skip the others."""
        if not self.malformed:
            return self.table
        if skip_malformed is None:
            raise InputError(self._first)
        if not skip_malformed or self.malformed == self.count:
            raise malformed_error(self._first, self.malformed, self.count)
        rows = np.flatnonzero(self.sound)
        data = self.table.data.take(from_numpy(rows))
        return Table(data, self.table.source, lambda at: self.table.where(int(rows[at])))


class Rows(Checked):
    """A source as a text column for each role.

    The caller needs `room` bytes for each row, beside its text, and may bring its `own` batch.
    """

    def __init__(self, source: Source, room: int = BYTES_PER_ROW, own: Batch | None = None) -> None:
        rows, size = table_size([part.path for part in source.parts])
        require_room(source.path, size + room * rows)
        self.source, tables, count, first = source, [], 0, ""
        for part in source.parts:
            found = [own] if own else [Batch.of({}, len(part.roles), {}), *batches(part)]
            for cells, lines, faults in found:
                data = pa.Table.from_arrays(cells, list(source.columns))
                tables.append(Table(data, "", lambda row, it=part, at=lines: it.place(at[row])))
                count += len(faults)
                if faults and not first:
                    first = f"{part.place(min(faults))}: {faults[min(faults)]}"
        super().__init__(joined(source.path, tables), count, first)

    @property
    def summary(self) -> dict[str, Any]:
        return super().summary | self.source.summary

    def mark(self, role: str, beside: Sequence[str]) -> str:
        """A column's decimal mark: that of the flag, or of its first number with only one reading.

        Failing that, the columns `beside` it may show the mark. Last, commas between fields imply
        a decimal point and semicolons a decimal comma, unless the numbers look grouped: a program
        that writes a fraction as ``12.500`` would not write ``950`` beside it. The flag is for
        text, and not for numbers that are stored as such.
        """
        layout, cells = self.source.layout, self.table.data[role]
        flags = None if is_workbook(layout.path) else self.source.dialect
        if given := flags and flags.decimal if layout.separator else ".":
            return given
        for column in (role, *beside):
            for _, number in islice(self._marked(column), _SAMPLE):
                if len(marks := marks_of(number)) == 1:
                    stored = is_workbook(layout.path) and matching(cells, r"^-?\d+\.\d+$").any()
                    return "." if stored else marks[0]
        implied = {",": ".", ";": ","}.get(layout.separator)
        whole = compute.any(compute.utf8_is_digit(cells)).as_py()
        for row, number in islice(self._marked(role), _SAMPLE):
            doubtful = implied is None or implied not in number or (whole and number.endswith("0"))
            if doubtful and marks_of(number):
                units, mark, rest = re.split("([.,])", number)
                flag = f"Pass --decimal {'.,'.strip(mark)} for the first, or {mark} for the second"
                advice = flag if flags else f"Write {units}{rest} or {number}0"
                cause = f"could be {units}{rest}, or {units} and {rest}/1000"
                raise self.table.error(row, f"{role} {number!r} {cause}. {advice}")
        return implied or "."

    def numbers(self, role: str, beside: Sequence[str], absent: str = "") -> Floats:
        """A column as numbers, with NaN for a cell that is empty, refused, or fits `absent`."""
        cells, mark = self.table.data[role], self.mark(role, beside)
        values = _parsed(cells, mark).copy()
        if not np.isfinite(values).all():
            digits = matching(cells, r"^[^#]*\d")
            self.refuse(np.isinf(values) & digits, self.about(role, "is not finite"))
            for row in np.flatnonzero(np.isnan(values) & digits).tolist():
                values[row] = self._with_unit(role, row, cells[row].as_py(), mark)
            values[np.isinf(values)] = np.nan
            wrong = np.isnan(values) & ~matching(cells, f"(?i)^({absent}|)$")
            self.refuse(wrong, self.about(role, "is not a number"))
        return values

    def refuse_total(self, values: Floats) -> None:
        """Refuse the row that a spreadsheet adds: named as a total, with the sum of the others.

        Quotes around the name say that it is an id, unless the header has them too.
        """
        ids, layout = self.table.data.column(0), self.source.layout
        for row in np.flatnonzero(matching(ids, TOTAL_LABEL))[-1:].tolist():
            with np.errstate(over="ignore", invalid="ignore"):
                others = np.nansum(np.delete(values, row))
            if len(values) < 3 or not others or not np.isclose(values[row], others, 1e-3, 0):
                return
            name, advice = ids[row].as_py(), "give it another name"
            if layout.header and '"' not in layout.preamble[layout.header - 1]:
                texts = (text for part in self.source.parts for _, text in blocks(part.path))
                if any(f'"{name}"' in text for text in texts):
                    return
                advice += f', or in a CSV file write "{name}" in quotes'
            cause = f"{name!r} holds the sum of the other rows. Delete the row if it is their total"
            self.refuse(np.arange(len(ids)) == row, lambda _, it=f"{cause}. If not, {advice}": it)

    def _with_unit(self, role: str, row: int, cell: str, mark: str) -> float:
        """A cell with digits is plainly data, so it is never skipped. ``#DIV/0!`` is not."""
        if marks_of(cell):
            cause = f"with {mark!r} as its decimal mark. Write all numbers with the same mark"
        elif role in ("size", "bytes"):
            with suppress(ValueError):
                return float(parse_size(restated(cell, mark)))
            cause = "of bytes. Write it as 100, 12 kB or 4 KiB"
        else:
            cause = "on its own. Export the values without units (in Grafana: without formatting)"
        raise self.table.error(row, f"{role} {cell[:80]!r} is not a number {cause}")

    def _marked(self, role: str) -> Iterator[tuple[int, str]]:
        """The numbers of a column that have a point or a comma, each with its row."""
        for start in range(0, len(self.table), _SAMPLE):
            cells = self.table.data[role].slice(start, _SAMPLE)
            for at in np.flatnonzero(matching(cells, "[.,]")).tolist():
                if (found := _QUANTITY.fullmatch(cells[at].as_py())) and re.search(
                    "[.,]", found[2]
                ):
                    yield start + at, found[2]


def _parsed(cells: pa.ChunkedArray, mark: str) -> Floats:
    """NaN for a cell that is empty or no number."""
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            return to_numpy(cells.cast(pa.float64()))
    cells = compute.replace_substring(cells, "\N{MINUS SIGN}", "-")
    fits = compute.match_substring_regex(cells, PATTERNS[mark])
    cells = compute.if_else(fits, cells, text_column(["nan"])[0])
    digits = compute.replace_substring_regex(cells, GROUPING[mark], "")
    return to_numpy(compute.replace_substring(digits, mark, ".").cast(pa.float64()))


def restated(cell: str, mark: str) -> str:
    """A number with a unit, such as ``1,5 kB``, as a flag takes it: ``1.5 kB``."""
    found = _QUANTITY.fullmatch(cell)
    if found is None or not re.match(PATTERNS[mark], found[2]):
        return cell
    return found[1] + re.sub(GROUPING[mark], "", found[2]).replace(mark, ".") + found[3]


def matching(cells: pa.ChunkedArray, pattern: str) -> Flags:
    return to_numpy(compute.match_substring_regex(cells, pattern).cast(pa.uint8())) == 1
