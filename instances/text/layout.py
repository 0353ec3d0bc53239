"""A text file's separator and header, found in its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import pyarrow as pa

from ...core.errors import InputError
from ..paths import AnyPath
from .dialect import BLANKS, SEPARATORS, Dialect
from .files import LINE_END, MAX_LINE, blocks
from .names import count_known, is_kafka_listing, plain
from .numbers import is_number
from .workbooks import is_workbook

MOST_COLUMNS = 1 << 14
HEAD_LINES = 1000

PADDING = " \t\xa0"
"""What is dropped around a field, outside its quotes."""

REMARK = r"[#%]+(?![^ \t\r\n])"
"""How a comment starts. Without the blank, ``#general`` is an id."""

_TITLE_LINES, _SAMPLE_LINES = 20, 200
_EMPTY = re.compile(r'(?:[,;|\s]|(?<!")""(?!"))*+')
_RULE = re.compile(r"[-=+|:,;\s]*[-=]{2}[-=+|:,;\s]*")
_NUMERIC = re.compile(r"[+-]?\.?\d[\d.,:/ TZeE+-]*")
_HEADER_WORD = re.compile(r"(source|target|src|dst|from|to|sender|receiver|user|item)(id|name)?")
_KAFKA_NOISE = r"(?:(?:Warning: )?Consumer group '|\S+ - )[^\r\n]*"

Format = Literal["text", "json lines", "json array", "parquet"]


@dataclass(frozen=True)
class Layout:
    """How to read one file.

    `names` is None without a header, and `header` is the number of its line. The `preamble` is all
    lines above the first row. Below it we drop `repeats` of the header, and what fits the pattern
    `noise` at the start of a line. Among `numeric_ids`, no row starts with ``#`` or ``%``.

    A graph's file may declare that it is `symmetric`, and how many `entries` it has. For JSON,
    `keys` has the way through nested objects to each column, and Parquet has their `types`.
    """

    path: AnyPath
    format: Format = "text"
    width: int = 0
    names: tuple[str, ...] | None = None
    separator: str = ""
    header: int | None = None
    preamble: tuple[str, ...] = ()
    repeats: bool = False
    numeric_ids: bool = False
    noise: str = ""
    symmetric: bool = False
    entries: int | None = None
    keys: tuple[tuple[str, ...], ...] = ()
    types: tuple[pa.DataType, ...] = ()

    def __post_init__(self) -> None:
        if self.width > MOST_COLUMNS:
            raise InputError(
                f"{self.path}: has {self.width:,} columns, and the limit is {MOST_COLUMNS:,}"
            )

    def place(self, number: int) -> str:
        unit = {"parquet": "row", "json array": "entry"}.get(self.format, "line")
        return f"{self.path}, {unit} {number}"


def fields(line: str, separator: str) -> list[str]:
    """The fields of a single line."""
    if separator == BLANKS:
        line = line.replace("\t", " ").strip()
    try:
        found = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
    return [field.strip(PADDING) for field in found]


def filled(cells: list[str]) -> list[str]:
    """The cells less the empty ones at the end, which trailing separators leave."""
    return cells[: next((at for at in range(len(cells), 0, -1) if cells[at - 1]), 0)]


class Head:
    """A file's first `lines`. Those in the `body` are neither empty nor likely to be comments."""

    def __init__(self, path: AnyPath, dialect: Dialect) -> None:
        self.path, self.dialect, text = path, dialect, ""
        for line, block in blocks(path):
            text += block
            if line > 1 or len(text) > MAX_LINE or text.count("\n") > HEAD_LINES:
                break
        self.lines = LINE_END.split(text, HEAD_LINES)[:HEAD_LINES]
        declared = re.fullmatch(r'"?sep=([,;|\t])"?[,;|\s]*', self.lines[0])
        self.given = "," if is_workbook(path) else dialect.separator or (declared and declared[1])
        if re.match(r"%\s*(a?sym|bip) ", self.lines[0]):
            self.given = self.given or BLANKS  # KONECT mixes blanks and tabs
        numbered = list(enumerate(self.lines, 1))[bool(declared) :]
        self.used = [line for line in numbered if not _EMPTY.fullmatch(line[1])]
        self.body = [line for line in self.used if line[1].lstrip()[0] not in "#%"]
        self.body = self.body or [line for line in self.used if not re.match(REMARK, line[1])]
        if not self.body and len(self.lines) == HEAD_LINES:
            raise InputError(f"{path}: has no row in its first {HEAD_LINES:,} lines")

    def named(self, score: Callable[[list[str]], int]) -> Layout | None:
        """The layout under the line near the top whose fields `score` best as a header, if any.

        A title may hold our names too, so a line that is as wide as those below it comes first.
        """
        separators = [self.given] if self.given else [*SEPARATORS]
        if self.dialect.shared and self.dialect.separator:
            separators += SEPARATORS
        first = self.used.index(self.body[0]) if self.body else len(self.used)
        top = range(max(first - 1, 0), min(first + _TITLE_LINES, len(self.used)))
        best, best_rank = None, (False, 0, False)
        for at, separator in product(top, separators):
            number, line = self.used[at]
            commented = at < first and separator == BLANKS
            names = filled(fields(line.lstrip("#% ") if commented else line, separator))
            hits = score(names[:MOST_COLUMNS])
            if not hits or (len(names) == 1 and separator != (self.given or ",")):
                continue
            if separator == BLANKS != self.given and re.search("[,;|]", line):
                continue
            below = [fields(row, separator) for _, row in self.used[at + 1 : at + 6]]
            fits = not below or any(len(filled(row)) <= len(names) <= len(row) for row in below)
            if (fits, hits, at >= first) > best_rank and not (commented and len(names) > hits):
                best, best_rank = self.under(number, separator, names), (fits, hits, at >= first)
        return best

    def under(self, number: int, separator: str, names: Sequence[str]) -> Layout:
        """The layout whose header is on this line. A rule of dashes below belongs to it."""
        ruled = number < len(self.lines) and bool(_RULE.fullmatch(self.lines[number]))
        preamble = tuple(self.lines[: number + ruled])
        layout = Layout(self.path, "text", len(names), tuple(names), separator, number, preamble)
        noise = _KAFKA_NOISE if is_kafka_listing(names) else ""
        return replace(layout, repeats=len(names) > 1, noise=noise)

    def unnamed(self) -> Layout:
        """The layout of all lines as rows, split at the only separator that fits them."""
        sample = [line for _, line in self.body[:_SAMPLE_LINES]]
        separator = self.given or self._only_separator(sample)
        rows = [fields(line, separator) for line in sample]
        usual = Counter(map(len, rows)).most_common()
        count = next((count for count, _ in usual if count > 1), 1)
        width = max(len(filled(row)) for row in rows if len(row) == count)
        preamble = tuple(self.lines[: self.body[0][0] - 1])
        return Layout(self.path, width=width, separator=separator, preamble=preamble)

    def _only_separator(self, sample: list[str]) -> str:
        steady = {separator: _steady_lines(sample, separator) for separator in SEPARATORS}
        best = max(count for separator, count in steady.items() if separator != BLANKS)
        if 2 * best < len(sample):
            return BLANKS if 2 * steady[BLANKS] >= len(sample) else ","
        fitting = [mark for mark in SEPARATORS if mark != BLANKS and steady[mark] == best]
        cells = [cell for line in sample for cell in fields(line, fitting[0])]
        if fitting[0] != "," and all(is_number(cell) for cell in cells if "," in cell):
            fitting = [mark for mark in fitting if mark != ","]
        # Blanks beside a separator, or between a date and its time, separate nothing.
        joined = [re.sub(r"\s*[,;|]\s*|(?<=\d) (?=\d\d?:\d\d)", ",", line) for line in sample]
        if fitting[0] != "\t" and _steady_lines(joined, BLANKS) >= best:
            fitting.append(BLANKS)
        if len(fitting) > 1:
            flags = " or ".join(f"--separator {SEPARATORS[mark]}" for mark in fitting)
            raise InputError(
                f"{self.path}, line {self.body[0][0]}: {sample[0][:80]!r} can be split in more "
                f"than one way, and no header shows which is meant. Pass {flags}"
            )
        return fitting[0]


def _steady_lines(sample: list[str], separator: str) -> int:
    """How many of the lines this separator splits into the same number of fields."""
    counts = Counter(len(fields(line, separator)) for line in sample)
    return max((lines for count, lines in counts.items() if count > 1), default=0)


def find_layout(path: AnyPath, wanted: Sequence[str], dialect: Dialect) -> Layout:
    head = Head(path, dialect)
    if graph := _declared_graph(head):
        return graph

    def score(names: list[str]) -> int:
        known, exact = count_known(names, wanted), len({*map(plain, names)} & {*wanted})
        if dialect.header is False:
            beyond_doubt = exact == len(wanted) > 1 or count_known(names, (), ("rate", "time"))
            known = known if dialect.shared and beyond_doubt else 0
        alone = known == len(wanted) == 1 and not any(map(_NUMERIC.fullmatch, names))
        return known + exact if known > 1 or (alone and count_known(names, wanted, ())) else 0

    if layout := head.named(score):
        return _without_rows_above(head, layout)
    return _by_first_row(head, wanted) if head.body else Layout(path)


def _without_rows_above(head: Head, layout: Layout) -> Layout:
    """A title differs from the rows in its width, or has an empty line below it."""
    above = [line for line in head.body if line[0] < (layout.header or 0)]
    rows = sum(len(filled(fields(line, layout.separator))) == layout.width for _, line in above)
    # A title may well list a few keys with their values, but hardly wider lines.
    if rows and (above[-1][0] + 1 == layout.header or rows > (5 if layout.width < 3 else 1)):
        flag = ". If it is a row too, pass --no-header" if head.dialect.header is None else ""
        raise InputError(
            f"{layout.path}, line {layout.header}: looks like the header, but there are rows above "
            f"it. Move it to the top, or leave an empty line between a title and the header{flag}"
        )
    return layout


def _by_first_row(head: Head, wanted: Sequence[str]) -> Layout:
    """No line holds our columns, so the first row is a header or data on other evidence."""
    layout = head.unnamed()
    numeric = all(re.match(r"\s*\d+\b", line) for _, line in head.body)
    edges = numeric and layout.separator == BLANKS
    # Above numbers, "#from,to" is a comment too.
    comment = "[#%]" if edges else rf"{REMARK}|[#%]\D*$" if numeric else REMARK
    lines = [line for line in head.used if line in head.body[:1] or not re.match(comment, line[1])]
    rows = [(number, filled(fields(line, layout.separator))) for number, line in lines]
    first = next((at for at, (_, row) in enumerate(rows) if len(row) == layout.width), 0)
    number, names = rows[first]
    rest = [row for _, row in rows[first:] if len(row) == layout.width and row != names]
    ruled = len(head.under(number, layout.separator, names).preamble) > number
    header = head.dialect.header
    if header is None and (header := ruled or _is_header(names, rest, wanted)) is None:
        raise InputError(
            f"{head.path}, line {number}: cannot tell whether {', '.join(map(repr, names[:9]))} "
            "is a header or a row. Pass --header or --no-header"
        )
    if header:
        return head.under(number, layout.separator, names)
    start = min(number, head.body[0][0])
    # As KONECT and SNAP mark such a graph.
    symmetric = re.match(r"%\s*sym\b|#\s*undirected graph", head.lines[0], re.IGNORECASE)
    preamble = tuple(head.lines[: start - 1])
    return replace(layout, preamble=preamble, numeric_ids=edges, symmetric=bool(symmetric))


def _is_header(first: list[str], rest: list[list[str]], wanted: Sequence[str]) -> bool | None:
    """None where there is no evidence either way, or evidence both ways."""
    numeric = [bool(_NUMERIC.fullmatch(cell)) for cell in first]
    below = [all(_NUMERIC.fullmatch(row[at]) for row in rest) for at in range(len(first))]
    words = all(_HEADER_WORD.fullmatch(plain(cell)) for cell in first)
    over_numbers = any(rest and below[at] and not numeric[at] for at in range(len(first)))
    header = words or over_numbers or count_known(first, wanted) > 0
    again = not {cell for row in rest for cell in row if cell}.isdisjoint(first)
    data = again or any(below[at] and numeric[at] for at in range(len(first)))
    return None if header == data else header


def _declared_graph(head: Head) -> Layout | None:
    """MatrixMarket and DIMACS say what they are, and how many entries follow."""
    graph = Layout(head.path, width=2, separator=BLANKS, numeric_ids=True, symmetric=True)
    number, line = next((it for it in head.body if it[1].split()[0] != "c"), (1, ""))
    graph = replace(graph, preamble=tuple(head.lines[:number]))
    if size := re.fullmatch(r"p\s+(?:edge|col)\s+\d+\s+(\d{1,18})\s*", line):
        return replace(graph, entries=int(size[1]), noise=r"c[^\r\n]*|e ")
    banner = head.lines[0].lower().lstrip("% ").split()
    if banner[:2] != ["matrixmarket", "matrix"]:
        return None
    if len(banner) != 5 or banner[2] != "coordinate":
        raise InputError(f"{head.path}, line 1: only MatrixMarket's coordinate form is read")
    if not (size := re.fullmatch(r"\s*\d+\s+\d+\s+(\d{1,18})\s*", line)):
        raise InputError(f"{head.path}, line {number}: expected 'rows columns entries'")
    width = {"pattern": 2, "complex": 4}.get(banner[3], 3)
    return replace(graph, width=width, symmetric=banner[4] != "general", entries=int(size[1]))
