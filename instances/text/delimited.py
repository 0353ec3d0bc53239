"""The rows of delimited text. Arrow splits them, after what it would misread has been tidied."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ...core.arrays import Ints
from ...core.arrow import compute, from_numpy, text_column, to_numpy
from ...core.errors import InputError
from .dialect import BLANKS
from .files import LINE_END, blocks
from .layout import PADDING, REMARK, Layout, fields, filled

_LINE_START, _AT_LINE_END = r"(?<![^\r\n])", r"(?![^\r\n])"
_QUOTED = r'"(?:[^"]++|"")*+"'
_BAD_QUOTE = (
    'a quote is never closed, or text follows it. Inside quotes, a quote is written twice: ""'
)
_DOUBT = "could be a comment or a row. Remove it, or put its first field in quotes"


class Batch(NamedTuple):
    """Some columns as text, the line of each of their rows, and the `faults` of other lines."""

    cells: list[pa.Array]
    lines: Ints | range
    faults: dict[int, str]


def oddities(layout: Layout) -> list[tuple[str, str]]:
    """What a CSV reader would misread: a pattern for each, after a text that it cannot be without.

    The patterns mean the same to Python and to Java, for a line or for many.
    """
    edge = rf"[^{re.escape(layout.separator)}\r\n]"
    simple = rf'(?<!{edge})"(?![{PADDING}])(?:[^"\r\n]++|"")*+(?<![{PADDING}])"(?!{edge})'
    comment = "" if layout.numeric_ids else r"[#%]*(?![^ \t\r\n])"
    found = [('"', rf'\A(?!(?:[^"]*+{simple})*+[^"]*+\Z)')]
    found += [(mark, rf"{mark}(?<![^\r\n].){comment}") for mark in "#%"]
    if header := _header(layout):
        found.append((header, re.escape(header)))
    if layout.separator == BLANKS:
        found += [("\t", "\t"), (" ", r" (?: |(?<![^\r\n].)|(?![^\r\n]))")]
    return found


def is_plain(text: str, layout: Layout) -> bool:
    odd = (needed in text and re.search(pattern, text) for needed, pattern in oddities(layout))
    return not layout.noise and not any(odd)


def below_preamble(text: str, line: int, layout: Layout) -> tuple[int, str]:
    """A block that starts on `line`, less the lines above the file's first row."""
    above = len(layout.preamble) + 1 - line
    if above <= 0:
        return line, text
    return line + above, "".join(LINE_END.split(text, above)[above:])


def delimited_batches(layout: Layout, positions: Sequence[int]) -> Iterator[Batch]:
    """The rows, less empty ones, comments and repeats of the header."""
    count = 0
    for line, text in blocks(layout.path):
        line, text = below_preamble(text, line, layout)
        text = _squeezed(text) if layout.separator == BLANKS else text
        if text:
            batch = _batch(text, line, layout)
            count += len(batch.lines) + len(batch.faults)
            yield batch._replace(cells=[batch.cells[at] for at in positions])
    if layout.entries not in (None, count):
        raise InputError(
            f"{layout.path}, line {len(layout.preamble)}: announces {layout.entries:,} entries, "
            f"but {count:,} follow"
        )


def _batch(text: str, line: int, layout: Layout) -> Batch:
    plain = is_plain(text, layout)
    text, starts, faults = (text, None, {}) if plain else _tidied(text, line, layout)
    cells, ragged = _split(text, layout)
    if plain and any(blank in text for blank in PADDING.replace(layout.separator, "")):
        cells = [compute.utf8_trim(column, PADDING) for column in cells]
    lines = range(line, line + len(cells[0]))
    if plain and not ragged and compute.min(compute.binary_length(cells[0])).as_py():
        return Batch(cells, lines, faults)
    starts = np.arange(line, lines.stop + len(ragged)) if starts is None else starts
    starts = starts[: len(cells[0]) + len(ragged)]
    lines, mended = np.delete(starts, [row.number - 1 for row in ragged]), {}
    for row in ragged:
        found, number = fields(row.text, layout.separator), int(starts[row.number - 1])
        if len(filled(found)) > layout.width or (any(found) and len(found) < layout.width):
            faults[number] = f"expected {layout.width} fields and found {len(found)}: "
            faults[number] += repr(row.text[:80])
        elif any(found):
            mended[number] = found
    lines = np.append(lines, np.fromiter(mended, np.int64))
    for at, column in enumerate(cells):
        cells[at] = pa.concat_arrays([column, text_column([row[at] for row in mended.values()])])
    used = to_numpy(reduce(compute.add, map(compute.binary_length, cells))) > 0
    order = np.flatnonzero(used)[np.argsort(lines[used])]
    return Batch([column.take(from_numpy(order)) for column in cells], lines[order], faults)


def _split(text: str, layout: Layout) -> tuple[list[pa.Array], list[Any]]:
    """The columns, in which an empty line is a row, and the rows that have another width."""
    names, ragged, data = [str(at) for at in range(layout.width)], [], text.encode()
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values='"' in text,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: ragged.append(row) or "skip",
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return [column.chunk(0) for column in table.combine_chunks().columns], ragged


def _tidied(text: str, line: int, layout: Layout) -> tuple[str, Ints, dict[int, str]]:
    """The text without padding, the line on which each of its rows starts, and the faults found.

    Lines that are comments, repeats of the header or faulty are left empty.
    """
    ends = [end.end() for end in LINE_END.finditer(text)]
    continued: list[int] = []
    faults: dict[int, str] = {}

    def tidy(found: re.Match[str]) -> str:
        at = bisect_right(ends, found.start())
        if found["quoted"]:
            continued.extend(range(at + 1, bisect_right(ends, found.end()) + 1))
        elif found["broken"]:
            faults[line + at] = _BAD_QUOTE
        elif found["remark"] and _may_be_a_row(found[0], layout):
            faults[line + at] = _DOUBT
        return found["quoted"] or ""

    edge = rf"[^{re.escape(layout.separator)}\r\n]"
    pad = f"[{PADDING.replace(layout.separator, '')}]"
    header = _header(layout) and f"\ufeff?{re.escape(_header(layout))}{_AT_LINE_END}"
    comment = r"[#%][^\r\n]*" if layout.numeric_ids else ""
    noise = "|".join(filter(None, [layout.noise, header, comment]))
    whole_field = rf'{pad}*+(?:{_QUOTED}{pad}*+|(?!"){edge}*+)'
    broken = rf"(?:{whole_field}{re.escape(layout.separator)})*+(?!{whole_field}(?!{edge}))[^\r\n]+"
    pattern = (
        rf"{_LINE_START}(?:{noise or '(?!)'}|(?P<remark>{REMARK}[^\r\n]*)|(?P<broken>{broken}))"
        rf"|(?<!{edge}){pad}*+(?P<quoted>{_QUOTED}){pad}*+|(?<!{edge}){pad}++|{pad}++(?!{edge})"
    )
    tidied = re.sub(pattern, tidy, text)
    return tidied or "\n", line + np.delete(np.arange(len(ends) + 1), continued), faults


def _may_be_a_row(remark: str, layout: Layout) -> bool:
    """In a list of edges without a header it is a comment, and so it is with another width."""
    edges = layout.separator == BLANKS and layout.names is None
    cells = filled(fields(remark, layout.separator))
    return len(cells) == layout.width and bool(remark.strip("#% ")) and not edges


def _header(layout: Layout) -> str:
    text = layout.preamble[layout.header - 1] if layout.header and layout.repeats else ""
    return _squeezed(text) if layout.separator == BLANKS else text


def _squeezed(text: str) -> str:
    """One blank for each run of blanks and tabs outside quotes, and none at the ends of a line."""
    pieces = re.split(rf"(?<!\S)({_QUOTED})(?!\S)", text) if '"' in text else [text]
    for at in range(0, len(pieces), 2):
        piece = re.sub("  +", " ", pieces[at].replace("\t", " "))
        for end in "\r\n":
            piece = piece.replace(f" {end}", end).replace(f"{end} ", end)
        pieces[at] = piece
    return "".join(pieces).strip(" ")
