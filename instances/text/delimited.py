"""The rows of delimited text. Arrow splits each block of them, unless it would misread it."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ...core.arrays import Ints
from ...core.arrow import compute, from_numpy, text_column, to_numpy
from ...core.errors import InputError
from .dialect import BLANKS, PADDING, REMARK, fields, filled, grammar
from .files import LINE_END, NO_VALUE, blocks, is_workbook, line_ends
from .layout import ANY_REMARK, Layout

_BLOCKS_AT_ONCE = 8
_NO_VALUE = "a cell holds an error such as #N/A, or a formula that was never calculated"
_BAD_QUOTE = 'a quote is never closed, or text follows it. Inside quotes, write a quote as ""'


class Batch(NamedTuple):
    """Some columns as text, the line of each of their rows, and the `faults` of other lines."""

    cells: list[pa.Array]
    lines: Ints | range
    faults: dict[int, str]

    @staticmethod
    def of(rows: dict[int, list[str]], width: int, faults: dict[int, str]) -> "Batch":
        cells = [text_column([row[at] for row in rows.values()]) for at in range(width)]
        return Batch(cells, np.fromiter(rows, np.int64), faults)


def oddities(layout: Layout) -> list[tuple[str, str]]:
    """What a CSV reader would misread: a pattern for each, after a text that it cannot be without.

    These are stray or padded quotes, comments, repeats of the header, and runs of blanks. The
    patterns mean the same to Python and to Java, for a line or for many.
    """
    edge = rf"[^{re.escape(layout.separator)}\r\n]"
    simple = rf'(?<!{edge})"(?![{PADDING}])(?:[^"\r\n]++|"")*+(?<![{PADDING}])"(?!{edge})'
    comment = "" if layout.noise == ANY_REMARK else r"[#%]*(?![^ \t\r\n])"
    found = [('"', rf'\A(?!(?:[^"]*+{simple})*+[^"]*+\Z)')]
    found += [(mark, rf"{mark}(?<![^\r\n].){comment}") for mark in "#%"]
    if header := _header(layout):
        found.append((header, re.escape(header)))
    if layout.separator == BLANKS:
        found += [("\t", "\t"), (" ", r" (?: |(?<![^\r\n].)|(?![^\r\n]))")]
    return found


def delimited_batches(layout: Layout) -> Iterator[Batch]:
    """The rows, less empty ones, comments and repeats of the header."""
    count, source = 0, blocks(layout.path)
    with ThreadPoolExecutor(2) as threads:
        while some := list(islice(source, _BLOCKS_AT_ONCE)):
            for batch in threads.map(partial(_batch, layout), *zip(*some, strict=True)):
                count += len(batch.lines) + len(batch.faults)
                used = batch._replace(cells=[batch.cells[at] for _, at in layout.roles])
                yield _without_failed(used) if is_workbook(layout.path) else used
    if layout.entries not in (None, count):
        cause = f"announces {layout.entries:,} entries, but {count:,} follow"
        raise InputError(f"{layout.place(len(layout.preamble))}: {cause}")


def _without_failed(batch: Batch) -> Batch:
    """A workbook's row is a fault if a cell that we read has no value."""
    rows = zip(*(column.to_pylist() for column in batch.cells), strict=True)
    sound = dict(zip(map(int, batch.lines), map(list, rows), strict=True))
    failed = [line for line, row in sound.items() if NO_VALUE in row]
    for line in failed:
        del sound[line]
    return Batch.of(sound, len(batch.cells), batch.faults | dict.fromkeys(failed, _NO_VALUE))


def _batch(layout: Layout, line: int, text: str) -> Batch:
    if line == 1 and (above := len(layout.preamble)):
        line, text = above + 1, "".join(LINE_END.split(text, above)[above:])
    if layout.separator == BLANKS and '"' not in text:
        text = _squeezed(text)
    if layout.noise and (layout.noise != ANY_REMARK or "#" in text or "%" in text):
        text = re.sub(rf"(?<![^\r\n])(?:{layout.noise})", "", text)
    return _at_once(text, line, layout) or _row_by_row(text, line, layout)


def _at_once(text: str, line: int, layout: Layout) -> Batch | None:
    """Arrow's reading, if each line is a row, and any trailing separators are as in the first."""
    if not text or any(mark in text and re.search(odd, text) for mark, odd in oddities(layout)):
        return None
    separator, ragged, data = layout.separator, [], text.encode()
    width = max(layout.width, len(fields(LINE_END.split(text, 1)[0], separator)))
    names = [str(at) for at in range(width)]
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=separator,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: ragged.append(row) or "skip",
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    cells = [own.chunk(0) if own.num_chunks == 1 else own.combine_chunks() for own in table.columns]
    if any(blank in text for blank in PADDING.replace(separator, "")):
        cells = [compute.utf8_trim(column, PADDING) for column in cells]
    others = {line + row.number - 1: row.text for row in ragged}
    faults = {at: _fault(row, fields(row, separator), layout) for at, row in others.items()}
    used = np.array([to_numpy(compute.binary_length(column)) > 0 for column in cells])
    if not all(faults.values()) or used[layout.width :].any():
        return None
    if not faults and used[0].all():
        return Batch(cells, range(line, line + len(table)), {})
    lines = np.setdiff1d(line + np.arange(len(table) + len(faults)), [*faults], assume_unique=True)
    rows = np.flatnonzero(used.any(axis=0))
    return Batch([column.take(from_numpy(rows)) for column in cells], lines[rows], faults)


def _row_by_row(text: str, line: int, layout: Layout) -> Batch:
    (field, gap), header, rows, faults = grammar(layout.separator), _header(layout), {}, {}
    sound = rf"{REMARK}[^\r\n]*|{field}(?:{gap}{field})*+(?![^\r\n])"
    for found in re.finditer(rf"(?:(?P<row>{sound})|[^\r\n]+)(?:\r\n?|\n|\Z)", text):
        row = found["row"]
        if row is None:
            faults[line] = _BAD_QUOTE
        elif row.lstrip("\ufeff").split() != header.split():
            cells = fields(row, layout.separator)
            if fault := _fault(row, cells, layout):
                faults[line] = fault
            elif any(cells) and not re.match(REMARK, row):
                rows[line] = cells
        line += line_ends(found[0])
    return Batch.of(rows, layout.width, faults)


def _fault(row: str, cells: list[str], layout: Layout) -> str:
    """A remark is surely a comment in a list of edges without a header, or with another width."""
    if re.match(REMARK, row):
        edges = layout.separator == BLANKS and not layout.names
        doubtful = len(filled(cells)) == layout.width and row.strip("#% ") and not edges
        return (
            "could be a comment or a row. Remove it, or quote its first field" if doubtful else ""
        )
    if any(cells) and not len(filled(cells)) <= layout.width <= len(cells):
        return f"expected {layout.width} fields and found {len(cells)}: {row[:80]!r}"
    return ""


def _header(layout: Layout) -> str:
    """The text by which a repeat of the header is known. A single name may well be an id."""
    text = layout.preamble[layout.header - 1] if layout.header and layout.width > 1 else ""
    return _squeezed(text) if layout.separator == BLANKS else text


def _squeezed(text: str) -> str:
    """One blank for each run of blanks and tabs, and none at the ends of a line."""
    text = re.sub("  +", " ", text.replace("\t", " ")).strip(" ")
    for end in "\r\n":
        text = text.replace(f" {end}", end).replace(f"{end} ", end)
    return text
