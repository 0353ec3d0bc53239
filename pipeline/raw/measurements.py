"""A file of measurements between nodes: a matrix, with or without labels, or a long table."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from ...core.arrow import from_numpy, text_column
from ...core.errors import InputError
from ...instances.paths import AnyPath
from ...instances.text.delimited import Batch
from ...instances.text.dialect import REMARK, Dialect, fields, filled, marks_of
from ...instances.text.files import measure, numbered_lines, parts, require_room
from ...instances.text.layout import Head, Layout
from ...instances.text.names import count_known
from ...instances.text.rows import Rows
from ...instances.text.source import Role, Source, typed_layout, with_roles

UNMEASURED = "-|na|n/a|nan|null|none|inf"

_ROLES = ("a", "b", "latency")
_BYTES_PER_CELL = 260


def read_measurements(path: AnyPath, dialect: Dialect) -> tuple[str, Rows]:
    """The file's form, and a row of ``a``, ``b`` and ``latency`` for each entry."""
    layouts = [typed_layout(file) or _layout(Head(file, dialect)) for file in parts(path)]
    layouts = [layout for layout in layouts if layout.width]
    if len(layouts) == 1 and not layouts[0].names and (found := _matrix(layouts[0], dialect)):
        return found
    source = Source(path, [_long_part(layout, dialect) for layout in layouts], dialect)
    return "long table", Rows(source, 3 * _BYTES_PER_CELL)


def _layout(head: Head) -> Layout:
    """Under a header that names the two nodes and the latency, or else below any title."""
    named = head.named(lambda names: all(count_known(names, [role]) == 1 for role in _ROLES))
    if not head.body or (named and (head.dialect.shared or head.dialect.header is not False)):
        return named or Layout(head.path)
    layout = head.unnamed()
    # A title has too few fields to be labels. A row that is only its label has all its separators.
    for (number, line), (following, _) in pairwise(head.body):
        cells = fields(line, layout.separator)
        if _is_value(cells[0]) or len(filled(cells)) >= layout.width - 1:
            break
        if len(cells) < layout.width - 1 or following > number + 1:
            layout = replace(layout, preamble=tuple(head.lines[: following - 1]))
    return layout


def _long_part(layout: Layout, dialect: Dialect) -> Layout:
    if not layout.names and layout.width != 3:
        raise InputError(
            f"{layout.path}: has {layout.width:,} columns, and is no square matrix. A long table "
            "has three columns, or a header that names from, to and latency"
        )
    if not layout.names:
        number, names = next(_lines(layout))
        if dialect.header or (dialect.header is None and not _is_value("".join(names[2:3]))):
            layout = Head(layout.path, dialect).under(number, layout.separator, names[:3])
    return with_roles(layout, [Role(role) for role in _ROLES], either_way=True)


def _lines(layout: Layout) -> Iterator[tuple[int, list[str]]]:
    for number, line in numbered_lines(layout.path):
        cells = fields(line, layout.separator)
        if number > len(layout.preamble) and any(cells) and not re.match(REMARK, line):
            yield number, cells[: max(layout.width, len(filled(cells)))]


def _is_value(cell: str) -> bool:
    return bool(re.fullmatch(f"{UNMEASURED}|", cell.lower())) or bool(marks_of(cell))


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
    evident = any(map(marks_of, diagonal)) or top[1:] in (counted[:-2], counted[1:-1])
    cornered = not top[0] and all(map(str.isdecimal, top[1:])) and evident
    both = words_above or words_beside or cornered or (bool(header) and top[1:] == side)
    return (both, both) if len(grid) == len(top) > 1 else None


def _matrix(layout: Layout, dialect: Dialect) -> tuple[str, Rows] | None:
    path, width = layout.path, layout.width
    require_room(path, measure(path)[0] * width * _BYTES_PER_CELL)
    lines, grid = map(list, zip(*islice(_lines(layout), width + 2), strict=True))
    if len(grid[0]) == width - 1:
        grid[0].insert(0, "")  # R leaves out the corner
    ragged = next((at for at, row in enumerate(grid) if len(row) != width), None)
    if ragged is not None and width != 3:
        cause = f"expected {width} fields and found {len(grid[ragged])}"
        raise InputError(f"{layout.place(lines[ragged])}: {cause}")
    if ragged is not None or (labels := _labels(grid, dialect.header)) is None:
        return None
    (above, beside), size = labels, len(grid) - labels[0]
    side, top = [row[0] for row in grid[above:]], grid[0][-size:]
    top = top if above else side if beside else [str(at + 1) for at in range(size)]
    side = side if beside else top
    if odd := [*(Counter(top) - Counter({*side} - {""}))]:
        place = layout.place(lines[0 if above else side.index(odd[0])])
        raise InputError(f"{place}: node {odd[0]!r} needs to label one row and one column")
    a, b = np.divmod(np.arange(size * size), size)
    cells = [text_column(side).take(from_numpy(a)), text_column(top).take(from_numpy(b))]
    cells.append(text_column([cell for row in grid[above:] for cell in row[beside:]]))
    layout = replace(layout, roles=tuple((role, 0) for role in _ROLES))
    batch = Batch(cells, np.repeat(lines[above:], size), {})
    rows = Rows(Source(path, [layout], dialect), own=batch)
    return "labelled matrix" if any(labels) else "matrix", rows
