"""A file of measurements between nodes: a matrix, with or without labels, or a long table."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from ...core.arrays import Floats, Indices
from ...core.arrow import compute, numbered, text_column, to_numpy
from ...core.errors import InputError
from ...core.machine import memory_bytes
from ...core.table import Column, Table
from ...instances.footprint import Size
from ...instances.paths import AnyPath
from ...instances.tables import read_table
from ...instances.text.fields import QuoteError, filled, split
from ...instances.text.files import find_encoding, lines, open_bytes, parts
from ...instances.text.layout import TITLE_LINES, Head, Layout, steadiest
from ...instances.text.names import plain
from ...instances.text.numbers import is_number
from ...instances.text.reader import parse_numbers
from ...instances.text.records import Record, records
from ...problems.ids import number_ids, positions, unique_ids

_ROLES = {
    "a": re.compile(r"(a|from|source|src|origin|node1|nodea)(node|host|region|id|name)?"),
    "b": re.compile(r"(b|to|target|dst|dest|destination|node2|nodeb)(node|host|region|id|name)?"),
    "latency": re.compile(r"(avg|mean|median)?(latency|rtt|delay|ping|weight)(ms|us|s|sec)?"),
}
_NOTHING = frozenset(["", "-", "na", "n/a", "nan", "null", "none", "inf"])
_BYTES_PER_CELL = 260


@dataclass(frozen=True)
class Measurements:
    """Each entry's two nodes, and its value, which is NaN where it is empty."""

    form: str
    node_ids: pa.Array
    source: Indices
    target: Indices
    value: Floats
    rows: int
    columns: dict[str, str]
    malformed: int = 0


@dataclass(frozen=True)
class _Text:
    path: AnyPath
    separator: str
    decimal: str | None

    def ids(self, cells: Sequence[str], name: str, line: Callable[[int], int]) -> Table:
        data = pa.Table.from_arrays([text_column(cells)], [name])
        return Table(data, str(self.path), lambda at: f"{self.path}, line {line(at)}")

    def numbers(self, cells: Sequence[str], line: Callable[[int], int]) -> Floats:
        table = self.ids(["" if c.lower() in _NOTHING else c for c in cells], "latency", line)
        return _values(table, parse_numbers(table, "latency", self.separator, self.decimal))


def read_measurements(path: AnyPath, decimal: str | None, skip_malformed: bool) -> Measurements:
    """The content decides the form. Only rows of a long table can be skipped."""
    files = parts(path)
    if not files:
        raise InputError(f"{path}: is empty")
    with open_bytes(files[0]) as stream:
        if stream.read(4) == b"PAR1":
            return _from_parquet(path, files[0])
    if len(files) > 1:
        raise InputError(f"{path}: latencies as text must be in one file")
    layout, head = _layout(files[0])
    _require_room(layout)
    text, rows = _Text(files[0], layout.separator, decimal), list(records(layout))
    roles = _roles(head.fields)
    if roles is None and _is_matrix(head, rows, layout.width):
        return _matrix(text, head, rows)
    if roles is None and layout.width != 3:
        _require_sound(files[0], rows, "")
        raise InputError(
            f"{path}: has {len(rows) + 1:,} lines of {layout.width:,} fields. A matrix is square, "
            "and a long table has three columns, or a header that names from, to and latency"
        )
    if len(head.fields) < layout.width:
        raise InputError(f"{path}, line {head.line}: has fewer fields than the lines below")
    named = roles is not None or not _is_value(head.fields[2])
    roles, rows = roles or [0, 1, 2], rows if named else [head, *rows]
    if not skip_malformed:
        _require_sound(files[0], rows, ". --skip-malformed leaves such rows out")
    sound = [row for row in rows if not row.fault]
    cells = [[row.fields[at] for row in sound] for at in roles]
    a, b = (text.ids(end, "node", lambda at: sound[at].line).ids("node") for end in cells[:2])
    names = [head.fields[at] if named else str(at + 1) for at in roles]
    found = _long(a, b, text.numbers(cells[2], lambda at: sound[at].line), names)
    return replace(found, rows=len(rows), malformed=len(rows) - len(sound))


def _layout(path: AnyPath) -> tuple[Layout, Record]:
    """The layout of all lines below the table's first, and that line, which may be shorter."""
    encoding = find_encoding(path)
    head = Head.of(path, encoding)
    if not head.body:
        raise InputError(f"{path}: is empty")
    separator, usual = steadiest(head.body, head.separators)
    top = list(_split(head.body[: TITLE_LINES + 2], separator))
    if not top or top[0].line != head.body[0][0]:
        raise InputError(f"{path}, line {head.body[0][0]}: has a quote that is out of place")
    first, *below = top[_title_lines(top, usual) :]
    most, width = max(len(row.fields) for row in [first, *below[:1]]), 0
    for row in _split(islice(lines(path, encoding), first.line - 1, None), separator):
        if (width := min(max(width, len(filled(row.fields))), most)) == most:
            break
    layout = Layout(path, encoding, separator, width, None, head.text[: first.line])
    return layout, Record(first.line, first.fields[:width])


def _split(numbered: Iterable[tuple[int, str]], separator: str) -> Iterator[Record]:
    """Those of the lines that are whole rows."""
    for number, line in numbered:
        if not line.lstrip().startswith(("#", "%")):
            with suppress(QuoteError):
                yield Record(number, split(line, separator))


def _title_lines(top: list[Record], width: int) -> int:
    """How many lines are a title: words above a known header, or too few to be labels or a row.

    A row that is only its label has as many separators as the others. A title that has them too
    needs an empty line below it.
    """
    header = next((at for at, row in enumerate(top) if _roles(row.fields)), 0)
    if header and not any(_is_value(filled(row.fields)[-1]) for row in top[:header]):
        return header
    count = 0
    for at, (row, following) in enumerate(pairwise(top), 1):
        if _is_value(row.fields[0]) or len(filled(row.fields)) >= width - 1:
            break
        if len(row.fields) < width - 1 or following.line > row.line + 1:
            count = at
    return count


def _require_room(layout: Layout) -> None:
    entries = Size.of(layout.path).rows * layout.width
    if entries * _BYTES_PER_CELL > memory_bytes():
        raise InputError(
            f"{layout.path}: its roughly {entries:,.0f} cells take about "
            f"{entries * _BYTES_PER_CELL / 1e9:,.1f} GB to read, and this machine has "
            f"{memory_bytes() / 1e9:,.1f} GB. List each node's nearest others in a long table"
        )


def _roles(names: Sequence[str]) -> list[int] | None:
    """The positions of the two nodes and the latency, where a header names each of them once."""
    found = [
        [at for at, name in enumerate(names) if pattern.fullmatch(plain(name))]
        for pattern in _ROLES.values()
    ]
    return [places[0] for places in found] if all(len(places) == 1 for places in found) else None


def _is_value(cell: str) -> bool:
    return cell.lower() in _NOTHING or is_number(cell)


def _is_matrix(head: Record, rows: list[Record], width: int) -> bool:
    """By its shape. With three columns, the labels or the diagonal must show it too."""
    if any(row.fault for row in rows):
        return False
    first_cells = [row.fields[0] for row in rows]
    if width == 3 and sorted(head.fields[-2:]) != sorted(first_cells):
        square = [head, *rows][-3:]
        diagonal = [row.fields[at] for at, row in enumerate(square) if at < len(row.fields)]
        if len(square) < 3 or any(cell.strip("0.,") for cell in diagonal):
            return False
    if len(rows) == width:  # labels above
        return not any(map(_is_value, head.fields)) or _counts_up(head.fields)
    if len(rows) == width - 2:  # labels beside
        return bool(rows) and not any(map(_is_value, first_cells))
    return len(rows) == width - 1 > 0


def _has_both_labels(head: Record, rows: list[Record]) -> bool:
    """Of a square of cells. Integer labels show by an empty corner, unlike the diagonal."""
    edges = [*head.fields, *(row.fields[0] for row in rows)]
    if len(head.fields) == len(rows) or not all(map(_is_value, edges)):
        return True
    diagonal = any(row.fields[at].lower() not in _NOTHING for at, row in enumerate(rows, 1))
    whole = all(label.isdecimal() for label in head.fields[1:])
    return not head.fields[0] and whole and (diagonal or _counts_up(head.fields[1:]))


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(first + at) for at in range(len(cells))] for first in (0, 1))


def _matrix(text: _Text, head: Record, rows: list[Record]) -> Measurements:
    width = len(rows[0].fields)
    if len(rows) == width:
        above, beside = head.fields, None
    elif len(rows) == width - 1 and _has_both_labels(head, rows):
        above, beside = head.fields[-len(rows) :], [row.fields[0] for row in rows]
    else:
        rows = [head, *rows]
        above, beside = None, [row.fields[0] for row in rows] if len(rows) < width else None
    if len(head.fields) < (width if above is None else len(rows)):
        raise InputError(f"{text.path}, line {head.line}: has fewer fields than the lines below")
    size = len(rows)
    cells = [cell for row in rows for cell in row.fields[beside is not None :]]
    value = text.numbers(cells, lambda at: rows[at // size].line)
    node_ids, order = _matrix_nodes(text, above, beside, head.line, rows)
    source, target = np.repeat(order, size), np.tile(np.arange(size, dtype=np.int32), size)
    form = "matrix" if above is None and beside is None else "labelled matrix"
    return Measurements(form, node_ids, source, target, value, size, {})


def _matrix_nodes(
    text: _Text, above: list[str] | None, beside: list[str] | None, top: int, rows: list[Record]
) -> tuple[pa.Array, Indices]:
    """The node of each column, and each row's place among them. Without labels: 1, 2, and so on."""
    in_order = np.arange(len(rows), dtype=np.int32)
    if beside is None:
        if above is None:
            return numbered("", len(rows)), in_order
        return unique_ids(text.ids(above, "node", lambda _: top), "node"), in_order
    table = text.ids(beside, "node", lambda at: rows[at].line)
    of_rows = unique_ids(table, "node")
    if above is None:
        return of_rows, in_order
    of_columns = unique_ids(text.ids(above, "node", lambda _: top), "node")
    order = positions(pa.chunked_array([of_rows]), of_columns)
    if order.min() < 0:
        at = int(np.argmin(order))
        raise table.error(at, f"node {beside[at]!r} has a row and no column")
    return of_columns, order


def _from_parquet(path: AnyPath, first: AnyPath) -> Measurements:
    try:
        names = parquet.read_schema(first).names
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{first}: cannot be read as Parquet: {error}") from error
    roles = _roles(names) or ([0, 1, 2] if len(names) == 3 else None)
    if roles is None or path.suffix != ".parquet":
        raise InputError(
            f"{path}: must have a name that ends in .parquet, and the columns from, to and latency"
        )
    a, b, latency = (names[at] for at in roles)
    table = read_table(path, [Column(a), Column(b), Column(latency, "number")])
    value = _values(table, table.data.column(latency))
    return _long(table.ids(a), table.ids(b), value, [a, b, latency])


def _long(a: pa.ChunkedArray, b: pa.ChunkedArray, value: Floats, names: list[str]) -> Measurements:
    node_ids, ends = number_ids(pa.chunked_array([*a.chunks, *b.chunks], pa.large_string()))
    columns = dict(zip(_ROLES, names, strict=True))
    return Measurements(
        "long table", node_ids, ends[: len(a)], ends[len(a) :], value, len(value), columns
    )


def _values(table: Table, column: pa.ChunkedArray) -> Floats:
    value = to_numpy(compute.fill_null(column, np.nan))
    if np.isinf(value).any():
        raise table.error(int(np.argmax(np.isinf(value))), "the latency is not finite")
    return value


def _require_sound(path: AnyPath, rows: list[Record], advice: str) -> None:
    if wrong := next((row for row in rows if row.fault), None):
        raise InputError(f"{path}, line {wrong.line}: {wrong.fault}{advice}")
