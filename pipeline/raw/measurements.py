"""A file of measurements between nodes: a matrix, with or without labels, or a long table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats, Indices
from ...core.arrow import numbered, text_column
from ...core.errors import InputError
from ...core.table import Table
from ...instances.paths import AnyPath
from ...instances.text.delimited import Batch
from ...instances.text.dialect import Dialect
from ...instances.text.files import measure, numbered_lines, parts, require_room
from ...instances.text.layout import REMARK, Head, Layout, fields, filled
from ...instances.text.names import plain
from ...instances.text.numbers import is_number
from ...instances.text.rows import Part, Rows, Source, format_of, open_layout
from ...problems.ids import number_ids, positions, unique_ids

_ROLES = {
    "a": re.compile(r"(a|from|source|src|origin|node1|nodea)(node|host|region|id|name)?"),
    "b": re.compile(r"(b|to|target|dst|dest|destination|node2|nodeb)(node|host|region|id|name)?"),
    "latency": re.compile(r"(avg|mean|median)?(latency|rtt|delay|ping|weight)(ms|us|s|sec)?"),
}
_NOTHING = "-|na|n/a|nan|null|none|inf"
_BYTES_PER_CELL = 260


@dataclass(frozen=True)
class Measurements:
    """Each entry's two nodes, and its value, which is NaN where it is empty."""

    form: str
    node_ids: pa.Array
    source: Indices
    target: Indices
    value: Floats
    read: dict[str, Any]


def read_measurements(path: AnyPath, dialect: Dialect, skip_malformed: bool) -> Measurements:
    """The content decides the form. Only rows of a long table can be skipped."""
    layouts = [layout for file in parts(path) if (layout := _layout(file, dialect)).width]
    if len(layouts) == 1 and not layouts[0].names and (found := _matrix(layouts[0], dialect)):
        return found
    source = Source(path, [_long_part(layout, dialect) for layout in layouts], dialect)
    rows = Rows(source, 3 * _BYTES_PER_CELL)
    rows.require("a", "b")
    value = rows.numbers("latency", (), _NOTHING)[rows.sound]
    table = rows.kept(skip_malformed)
    ends = pa.chunked_array([*table.ids("a").chunks, *table.ids("b").chunks], pa.large_string())
    node_ids, number = number_ids(ends)
    read = source.summary | {"rows": rows.count, "malformed": rows.faults.count}
    a, b = np.split(number, 2)
    return Measurements("long table", node_ids, a, b, value, read)


def _layout(file: AnyPath, dialect: Dialect) -> Layout:
    """Under a header that names the two nodes and the latency, or else below any title."""
    if format_of(file) != "text" or not (head := Head(file, dialect)).body:
        return open_layout(file, (), dialect)
    named = head.named(lambda names: len(_roles(names)))
    if named and (dialect.shared or dialect.header is not False):
        return named
    layout = head.unnamed()
    # A title has too few fields to be labels. A row that is only its label has all its separators.
    for (number, line), (following, _) in pairwise(head.body):
        cells = fields(line, layout.separator)
        if _is_value(cells[0]) or len(filled(cells)) >= layout.width - 1:
            break
        if len(cells) < layout.width - 1 or following > number + 1:
            layout = replace(layout, preamble=tuple(head.lines[: following - 1]))
    return layout


def _roles(names: Sequence[str]) -> list[int]:
    """The positions of the two nodes and the latency, where a header names each of them once."""
    found = [
        [at for at, name in enumerate(names) if pattern.fullmatch(plain(name))]
        for pattern in _ROLES.values()
    ]
    return [places[0] for places in found] if all(len(places) == 1 for places in found) else []


def _long_part(layout: Layout, dialect: Dialect) -> Part:
    roles = _roles(layout.names or ())
    if not roles and layout.width != 3:
        raise InputError(
            f"{layout.path}: has {layout.width:,} columns, and is no square matrix. A long table "
            "has three columns, or a header that names from, to and latency"
        )
    if not layout.names:
        number, names = next(_lines(layout))
        if dialect.header or (dialect.header is None and not _is_value("".join(names[2:3]))):
            layout = Head(layout.path, dialect).under(number, layout.separator, names[:3])
    return Part(layout, dict(zip(_ROLES, roles or range(3), strict=True)))


def _lines(layout: Layout) -> Iterator[tuple[int, list[str]]]:
    for number, line in numbered_lines(layout.path):
        cells = fields(line, layout.separator)
        if number > len(layout.preamble) and any(cells) and not re.match(REMARK, line):
            yield number, cells[: max(layout.width, len(filled(cells)))]


def _is_value(cell: str) -> bool:
    return bool(re.fullmatch(f"{_NOTHING}|", cell.lower())) or is_number(cell)


def _labels(grid: list[list[str]], header: bool | None) -> tuple[bool, bool] | None:
    """Whether a matrix has labels above it, and beside it. None if these lines are no matrix."""
    top, side = grid[0], [row[0] for row in grid[1:]]
    diagonal = [row[at] for at, row in enumerate(grid[-len(top) :])]
    # Three columns are a long table, unless the labels or the diagonal show a matrix.
    if len(top) == 3 and sorted(top[1:]) != sorted(side) and "".join(diagonal).strip("0.,"):
        return None
    words_above, words_beside = (not all(map(_is_value, cells)) for cells in (top, side))
    counted = [str(number) for number in range(len(top) + 1)]
    if len(grid) == len(top) + 1 and (header or words_above or top in (counted[:-1], counted[1:])):
        return True, False
    if len(grid) == len(top) - 1 > 1 and (header is False or words_beside):
        return False, True
    # Labels that are numbers show by an empty corner, if they count up or the diagonal is filled.
    evident = any(map(is_number, diagonal)) or top[1:] in (counted[:-2], counted[1:-1])
    cornered = not top[0] and all(map(str.isdecimal, top[1:])) and evident
    both = words_above or words_beside or cornered or (bool(header) and top[1:] == side)
    return (both, both) if len(grid) == len(top) > 1 else None


def _matrix(layout: Layout, dialect: Dialect) -> Measurements | None:
    path, width = layout.path, layout.width
    require_room(path, measure(path)[0] * width * _BYTES_PER_CELL)
    found = dict(islice(_lines(layout), width + 2))
    lines, grid = list(found), list(found.values())
    if len(grid[0]) == width - 1:
        grid[0].insert(0, "")  # R leaves out the corner
    ragged = next((at for at, row in enumerate(grid) if len(row) != width), None)
    if ragged is not None and width != 3:
        cause = f"expected {width} fields and found {len(grid[ragged])}"
        raise InputError(f"{layout.place(lines[ragged])}: {cause}")
    if ragged is not None or (labels := _labels(grid, dialect.header)) is None:
        return None
    above, beside = labels
    size, source = len(grid) - above, Source(path, [Part(layout, {"latency": 0})], dialect)
    cells = text_column([cell for row in grid[above:] for cell in row[beside:]])
    rows = Rows(source, batches=[Batch([cells], np.repeat(lines[above:], size), {})])
    value = rows.numbers("latency", (), _NOTHING)
    rows.kept(None)

    def nodes(names: list[str], numbers: list[int]) -> pa.Array:
        data = pa.Table.from_arrays([text_column(names)], ["node"])
        return unique_ids(Table(data, str(path), lambda at: layout.place(numbers[at])), "node")

    of_rows = nodes([row[0] for row in grid[above:]], lines[above:]) if beside else None
    node_ids = nodes(grid[0][-size:], lines[:1] * size) if above else of_rows or numbered("", size)
    order = positions(pa.chunked_array([of_rows or node_ids]), node_ids)
    if order[at := int(np.argmin(order))] < 0:
        node = grid[above + at][0]
        raise InputError(
            f"{layout.place(lines[above + at])}: node {node!r} has a row and no column"
        )
    read = source.summary | {"columns": {}, "rows": size, "malformed": 0}
    read["header_line"] = lines[0] if above else None
    ends = np.repeat(order, size), np.tile(np.arange(size, dtype=np.int32), size)
    return Measurements(
        "labelled matrix" if any(labels) else "matrix", node_ids, *ends, value, read
    )
