"""A table that knows where its rows came from, so that an error can name the place."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from .arrays import Flags, Floats, first_of
from .arrow import compute, from_numpy, to_numpy
from .errors import InputError
from .pieces import PIECE_ROWS

_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "t", "x", "1", "1.0"), 1),
    **dict.fromkeys(("no", "n", "false", "f", "", "nan", "0", "0.0"), 0),
}


@dataclass(frozen=True)
class Column:
    """A column of one of our tables: text ids, or numbers.

    A `numbered` one stands for as many as the table has of NAME0, NAME1, and so on. A number
    may also be the word that stands for `infinity`, if there is one.
    """

    name: str
    kind: Literal["id", "number"] = "id"
    optional: bool = False
    numbered: bool = False
    infinity: str = ""


@dataclass(frozen=True)
class Table:
    """Arrow data, the name of its source, and a way from a row (from 0) to its place there."""

    data: pa.Table
    source: str
    locate: Callable[[int], str] | None = None

    def __len__(self) -> int:
        return self.data.num_rows

    def batches(self) -> Iterator["Table"]:
        """The rows in order, as one table or several. A file need not be read whole for this."""
        for at in range(0, max(len(self), 1), PIECE_ROWS):
            data = self.data.slice(at, PIECE_ROWS)
            yield Table(data, self.source, lambda row, at=at: self.where(at + row))

    def where(self, row: int) -> str:
        """The place of a row, such as ``topics.csv, line 7``."""
        return self.locate(row) if self.locate else f"{self.source}, row {row + 1}"

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.where(row)}: {cause}")

    def ids(self, name: str, empty: bool = False) -> pa.ChunkedArray:
        """A column as text, `empty` only if allowed. Whole numbers become their decimal digits."""
        column = self._column(name)
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if len(column) and (pa.types.is_floating(column.type) or pa.types.is_nested(column.type)):
            raise InputError(
                f"{self.source}: column {name!r} holds {column.type}, "
                "but ids are text or whole numbers"
            )
        try:
            text = column.cast(pa.large_string())
        except pa.ArrowException as error:
            raise InputError(f"{self.source}: column {name!r} is not text: {error}") from None
        if empty:
            return text
        if text.null_count:
            raise self.error(_first(compute.is_null(text)), f"{name} is empty")
        lengths = compute.binary_length(text)
        if compute.min(lengths).as_py() == 0:
            raise self.error(int(np.argmin(to_numpy(lengths))), f"{name} is empty")
        return text

    def amounts(self, name: str) -> Floats:
        """A column of finite numbers, none of them negative."""
        values = self.numbers(name)
        self._refuse(name, values, values < 0, "negative")
        return values

    def optional_amounts(self, name: str) -> Floats:
        """As `amounts`, with NaN for an empty cell, and throughout if there is no such column."""
        values = np.full(len(self), np.nan)
        if name in self.data.column_names:
            empty = compute.is_null(self._column(name), nan_is_null=True)
            rows = np.flatnonzero(to_numpy(empty.cast(pa.uint8())) == 0)
            filled = self.data.select([name]).take(from_numpy(rows))
            values[rows] = Table(filled, self.source, lambda at: self.where(rows[at])).amounts(name)
        return values

    def without_word(self, name: str, word: str) -> "tuple[Table, Flags]":
        """This table with the cells of a column emptied that are blank, infinite or this word.

        The flags mark those that were not blank.
        """
        if name not in self.data.column_names:
            return self, np.zeros(len(self), np.bool_)
        cells = compute.fill_null(self._column(name).cast(pa.string()), "")
        spelt = compute.utf8_lower(compute.utf8_trim_whitespace(cells))
        marked, empty = (
            compute.is_in(spelt, value_set=pa.array(words))
            for words in ([word, "inf"], [word, "inf", "", "nan"])
        )
        at = self.data.column_names.index(name)
        data = self.data.set_column(at, name, compute.if_else(empty, None, cells))
        return Table(data, self.source, self.locate), to_numpy(marked.cast(pa.uint8())) == 1

    def optional_flags(self, name: str) -> Flags:
        """A column of yes and no. An empty cell is no, as are all if there is no such column."""
        if name not in self.data.column_names:
            return np.zeros(len(self), np.bool_)
        try:
            text = compute.fill_null(self._column(name).cast(pa.large_string()), "")
        except pa.ArrowException:
            raise InputError(f"{self.source}: column {name!r} must hold yes or no") from None
        words = compute.unique(text)
        answers = np.array([_ANSWERS.get(w.strip().lower(), -1) for w in words.to_pylist()], int)
        answer = answers[to_numpy(compute.index_in(text, value_set=words))]
        if (row := first_of(answer < 0)) is not None:
            raise self.error(row, f"{name} {text[row].as_py()!r} is neither yes nor no")
        return answer == 1

    def vectors(self, stem: str) -> Floats:
        """The numbered columns STEM0, STEM1, ... side by side. There may be none."""
        count = sum(bool(re.fullmatch(rf"{stem}\d+", name)) for name in self.data.column_names)
        values = np.empty((len(self), count))
        for axis in range(count):
            values[:, axis] = self.numbers(f"{stem}{axis}")
        return values

    def numbers(self, name: str) -> Floats:
        """A column of finite numbers."""
        column = self._column(name)
        if column.null_count:
            raise self.error(_first(compute.is_null(column)), f"{name} is empty")
        try:
            values = to_numpy(column.cast(pa.float64(), safe=False))
        except pa.ArrowException:
            values = np.array([self._number(name, *cell) for cell in enumerate(column.to_pylist())])
        self._refuse(name, values, ~np.isfinite(values), "not finite")
        return values + 0.0  # a writable copy, with no negative zero

    def _refuse(self, name: str, values: Floats, wrong: Flags, cause: str) -> None:
        if wrong.any():
            row = int(np.argmax(wrong))
            raise self.error(row, f"{name} {values[row]:g} is {cause}")

    def _number(self, name: str, row: int, cell: Any) -> float:
        try:
            return float(cell)
        except (TypeError, ValueError):
            raise self.error(row, f"{name} {cell!r} is not a number") from None

    def _column(self, name: str) -> pa.ChunkedArray:
        if self.data.column_names.count(name) != 1:
            found = ", ".join(self.data.column_names) or "none"
            raise InputError(f"{self.source}: needs one column {name!r}; its columns are: {found}")
        return self.data.column(name)


def _first(mask: pa.ChunkedArray) -> int:
    return int(np.argmax(to_numpy(mask.cast(pa.uint8()))))
