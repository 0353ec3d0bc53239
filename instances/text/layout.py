"""A text file's separator and header, found in its first lines."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product, takewhile
from typing import Literal

from ...core.errors import InputError
from ..paths import AnyPath
from .dialect import BLANKS, REMARK, SEPARATORS, Dialect, fields, filled, marks_of
from .files import LINE_END, blocks, is_workbook
from .names import TELLING, count_known, is_kafka_listing, plain

MOST_COLUMNS, HEAD_LINES = 1 << 14, 1000

ANY_REMARK = r"[#%][^\r\n]*"
"""The noise in a list of edges between numbers, where no id starts with these marks."""

_TITLE_LINES, _SAMPLE_LINES = 20, 200
_EMPTY = re.compile(r'(?:[,;|\s]|(?<!")""(?!"))*+')
_RULE = re.compile(r"[-=+|:,;\s]*[-=]{2}[-=+|:,;\s]*")
_NUMERIC = re.compile(r"[+-]?\.?\d[\d.,:/ TZeE+-]*")
_HEADER_WORD = re.compile(r"(source|target|src|dst|from|to|sender|receiver|user|item)(id|name)?")
_KAFKA_NOISE = r"(?:(?:Warning: )?Consumer group '|\S+ - )[^\r\n]*"


@dataclass(frozen=True)
class Layout:
    """How to read one file.

    `names` is None without a header, and `header` is the number of its line. The `preamble` is all
    lines above the first row. Below it, what fits the pattern `noise` at the start of a line is
    dropped. A graph's file may declare that it is `symmetric`, and how many `entries` it has. For
    JSON, `keys` has the way through nested objects to each column. `roles` has our name and the
    position of each column that we read.
    """

    path: AnyPath
    format: Literal["text", "json lines", "json array", "parquet"] = "text"
    width: int = 0
    names: tuple[str, ...] | None = None
    separator: str = ""
    header: int | None = None
    preamble: tuple[str, ...] = ()
    noise: str = ""
    symmetric: bool = False
    entries: int | None = None
    keys: tuple[tuple[str, ...], ...] = ()
    roles: tuple[tuple[str, int], ...] = ()

    def __post_init__(self) -> None:
        if self.width > MOST_COLUMNS:
            raise InputError(f"{self.path}: has more than {MOST_COLUMNS:,} columns")

    def place(self, number: int) -> str:
        unit = {"parquet": "row", "json array": "entry"}.get(self.format, "line")
        return f"{self.path}, {unit} {number}"


class Head:
    """A file's first `lines`. Those in the `body` are neither empty nor likely to be comments."""

    def __init__(self, path: AnyPath, dialect: Dialect) -> None:
        self.path, self.dialect = path, dialect
        self.lines = LINE_END.split(next(blocks(path), (1, ""))[1], HEAD_LINES)[:HEAD_LINES]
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
            # A line that ends within quotes is only a part of its row.
            whole = takewhile(lambda row: row[1].count('"') % 2 == 0, self.used[at + 1 : at + 6])
            below = [fields(row, separator) for _, row in whole]
            fits = not below or any(len(filled(row)) <= len(names) <= len(row) for row in below)
            if (fits, hits, at >= first) > best_rank and not (commented and len(names) > hits):
                best, best_rank = self.under(number, separator, names), (fits, hits, at >= first)
        return best

    def under(self, number: int, separator: str, names: Sequence[str]) -> Layout:
        """The layout whose header is on this line. A rule of dashes below belongs to it."""
        ruled = number < len(self.lines) and bool(_RULE.fullmatch(self.lines[number]))
        above = tuple(self.lines[: number + ruled])
        layout = Layout(self.path, "text", len(names), tuple(names), separator, number, above)
        return replace(layout, noise=_KAFKA_NOISE) if is_kafka_listing(names) else layout

    def unnamed(self) -> Layout:
        """The layout of all lines as rows, split at the only separator that fits them."""
        sample = [line for _, line in self.body[:_SAMPLE_LINES]]
        separator = self.given or self._only_separator(sample)
        rows, count = [fields(line, separator) for line in sample], _usual(sample, separator)[0]
        width = max(len(filled(row)) for row in rows if len(row) == count)
        preamble = tuple(self.lines[: self.body[0][0] - 1])
        return Layout(self.path, width=width, separator=separator, preamble=preamble)

    def _only_separator(self, sample: list[str]) -> str:
        steady = {separator: _usual(sample, separator)[1] for separator in SEPARATORS}
        blanks, best = steady.pop(BLANKS), max(steady.values())
        if 2 * best < len(sample):
            return BLANKS if 2 * blanks >= len(sample) else ","
        fitting = [mark for mark in steady if steady[mark] == best]
        cells = [cell for line in sample for cell in fields(line, fitting[0])]
        if fitting[0] != "," and all(marks_of(cell) for cell in cells if "," in cell):
            fitting = [mark for mark in fitting if mark != ","]
        # Blanks beside a separator, or between a date and its time, separate nothing.
        joined = [re.sub(r"\s*[,;|]\s*|(?<=\d) (?=\d\d?:\d\d)", ",", line) for line in sample]
        if fitting[0] != "\t" and _usual(joined, BLANKS)[1] >= best:
            fitting.append(BLANKS)
        if len(fitting) > 1:
            flags = " or ".join(f"--separator {SEPARATORS[mark]}" for mark in fitting)
            raise InputError(
                f"{self.path}, line {self.body[0][0]}: {sample[0][:80]!r} can be split in more "
                f"than one way, and no header shows which is meant. Pass {flags}"
            )
        return fitting[0]


def _usual(sample: list[str], separator: str) -> tuple[int, int]:
    """The commonest number of fields in the lines that a separator splits, and how many have it."""
    counts = Counter(len(fields(line, separator)) for line in sample)
    return next((usual for usual in counts.most_common() if usual[0] > 1), (1, 0))


def find_layout(path: AnyPath, wanted: Sequence[str], dialect: Dialect) -> Layout:
    def score(names: list[str]) -> int:
        known = count_known(names, [*wanted, *TELLING])
        exact = len({*map(plain, names)} & {*wanted})
        if dialect.header is False:
            beyond_doubt = exact == len(wanted) > 1 or count_known(names, ["rate", "time"])
            known = known if dialect.shared and beyond_doubt else 0
        alone = known == len(wanted) == 1 and not any(map(_NUMERIC.fullmatch, names))
        return known + exact if known > 1 or (alone and count_known(names, wanted)) else 0

    head = Head(path, dialect)
    if not (layout := _declared_graph(head) or head.named(score)):
        return _by_first_row(head, wanted) if head.body else Layout(path)
    # A title has an empty line below it, or differs from the rows in its width. It may well list
    # a few keys with their values, but hardly wider lines.
    above = [line for line in head.body if line[0] < (layout.header or 0)]
    rows = sum(len(filled(fields(line, layout.separator))) == layout.width for _, line in above)
    if rows and (above[-1][0] + 1 == layout.header or rows > (5 if layout.width < 3 else 1)):
        flag = ". If it is a row too, pass --no-header" if dialect.header is None else ""
        raise InputError(
            f"{path}, line {layout.header}: looks like the header, but there are rows above it. "
            f"Move it to the top, or leave an empty line between a title and the header{flag}"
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
    number, names = next((row for row in rows if len(row[1]) == layout.width), rows[0])
    rest = [row for _, row in rows if len(row) == layout.width and row != names]
    headed, header = head.under(number, layout.separator, names), head.dialect.header
    ruled = len(headed.preamble) > number
    if header is None and (header := ruled or _is_header(names, rest, wanted)) is None:
        raise InputError(
            f"{head.path}, line {number}: cannot tell whether {', '.join(map(repr, names[:9]))} "
            "is a header or a row. Pass --header or --no-header"
        )
    preamble = tuple(head.lines[: min(number, head.body[0][0]) - 1])
    bare = replace(layout, preamble=preamble, noise=ANY_REMARK if edges else "")
    # As KONECT and SNAP mark such a graph.
    symmetric = re.match(r"%\s*sym\b|#\s*undirected graph", head.lines[0], re.IGNORECASE)
    return replace(headed if header else bare, symmetric=bool(symmetric))


def _is_header(first: list[str], rest: list[list[str]], wanted: Sequence[str]) -> bool | None:
    """None where there is no evidence either way, or evidence both ways."""
    numeric = [bool(_NUMERIC.fullmatch(cell)) for cell in first]
    below = [all(_NUMERIC.fullmatch(row[at]) for row in rest) for at in range(len(first))]
    words = all(_HEADER_WORD.fullmatch(plain(cell)) for cell in first)
    over_numbers = any(rest and below[at] and not numeric[at] for at in range(len(first)))
    header = words or over_numbers or count_known(first, [*wanted, *TELLING]) > 0
    again = not {cell for row in rest for cell in row if cell}.isdisjoint(first)
    data = again or any(below[at] and numeric[at] for at in range(len(first)))
    return None if header == data else header


def _declared_graph(head: Head) -> Layout | None:
    """MatrixMarket and DIMACS say what they are, and how many entries follow."""
    number, line = next((it for it in head.body if it[1].split()[0] != "c"), (1, ""))
    graph = Layout(head.path, width=2, separator=BLANKS, preamble=tuple(head.lines[:number]))
    if size := re.fullmatch(r"p\s+(?:edge|col)\s+\d+\s+(\d{1,18})\s*", line):
        return replace(graph, noise=r"c[^\r\n]*|e ", symmetric=True, entries=int(size[1]))
    if not (banner := re.match(r"[% ]*matrixmarket +matrix +(.*)", head.lines[0].lower())):
        return None
    kind, size = banner[1].split(), re.fullmatch(r"\s*\d+\s+\d+\s+(\d{1,18})\s*", line)
    if len(kind) != 3 or kind[0] != "coordinate" or not size:
        cause = "expected MatrixMarket's coordinate form, which starts with 'rows columns entries'"
        raise InputError(f"{graph.place(number)}: {cause}")
    graph = replace(graph, width={"pattern": 2, "complex": 4}.get(kind[1], 3), noise=ANY_REMARK)
    return replace(graph, symmetric=kind[2] != "general", entries=int(size[1]))
