"""A text file's separator and header, decided from its first lines."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ...core.errors import InputError
from ..paths import AnyPath
from .fields import BLANKS, QuoteError, filled, split
from .files import HEAD_LINES, find_encoding, lines
from .names import SYNONYMS, plain, spellings

MOST_COLUMNS = 1 << 14
TITLE_LINES = 20
REMARK = re.compile(r"[#%]+(?: |[\r\n]*\Z)")

_SEPARATORS = ("\t", ";", ",", "|", BLANKS)
_HEAD_CHARACTERS = 1 << 21
_DIMACS = re.compile(r"p\s+(?:edge|col)\s+\d+\s+(\d{1,18})\s*")
_EMPTY = re.compile(r'(?:[,;|\s]|(?<!")""(?!"))*+')
_NUMERIC = re.compile(r"[+-]?\.?\d[\d.,:/ TZeE+-]*")
_HEADER_WORD = re.compile(
    r"(?:source|target|src|dst|from|to|sender|receiver|user|node|item|weight|count|value|id|name)"
    r"(?:node)?(?:id|name)?\d?|.*(?:userid|itemid)"
)

_Line = tuple[int, str]
_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
    """How to read one text file.

    `names` is None where there is no header. `preamble` holds the lines above the first row, with
    their endings. A graph's file may declare that it is `symmetric`, and how many `entries` it has.
    In the `dimacs` form a row starts with ``e``, and a comment with ``c``.
    """

    path: AnyPath
    encoding: str
    separator: str
    width: int
    names: tuple[str, ...] | None
    preamble: tuple[str, ...]
    symmetric: bool = False
    entries: int | None = None
    dimacs: bool = False

    def __post_init__(self) -> None:
        if self.width > MOST_COLUMNS:
            raise InputError(
                f"{self.path}: has {self.width:,} columns, and the limit is {MOST_COLUMNS:,}"
            )


@dataclass(frozen=True)
class Head:
    """The `text` of a file's first lines, those that are `used`, and the possible `separators`."""

    text: tuple[str, ...]
    used: list[_Line]
    separators: tuple[str, ...]

    @staticmethod
    def of(path: AnyPath, encoding: str) -> "Head":
        top, characters, cut = [], 0, False
        for number, line in lines(path, encoding):
            top.append((number, line))
            characters += len(line)
            if cut := number == HEAD_LINES or characters > _HEAD_CHARACTERS:
                break
        declared = re.fullmatch(r'"?sep=([,;|\t])"?[,;|\s]*', top[0][1]) if top else None
        used = [line for line in top[bool(declared) :] if not _EMPTY.fullmatch(line[1])]
        if cut and all(REMARK.match(line) for _, line in used):
            raise InputError(f"{path}: has no row in its first {len(top):,} lines")
        separators = (declared[1],) if declared else _SEPARATORS
        return Head(tuple(line for _, line in top), used, separators)

    @property
    def body(self) -> list[_Line]:
        """Less the lines that may be comments."""
        return [line for line in self.used if line[1].lstrip()[0] not in "#%"]


def find_layout(
    path: AnyPath, expected: Iterable[str], header: bool | None = None, encoding: str | None = None
) -> Layout:
    """Decide the layout of a file whose header, if any, is likely to hold the `expected` names.

    `header` says whether there is one, where those names do not show it. A file with no rows has
    width 0.
    """
    encoding = encoding or find_encoding(path)
    head = Head.of(path, encoding)
    text, nothing = head.text, Layout(path, encoding, ",", 0, None, ())
    if text and text[0].lower().startswith("%%matrixmarket"):
        return _matrix_market(nothing, list(enumerate(text, 1)))
    if graph := _dimacs(nothing, head):
        return graph
    known = {spelling for name in (*expected, *SYNONYMS) for spelling in spellings(name)}
    if found := _known_header(path, head.used, head.separators, known, 2 if header is False else 1):
        number, separator, names = found
        return Layout(path, encoding, separator, len(names), tuple(names), text[:number])
    body = head.body or [line for line in head.used if not REMARK.match(line[1].lstrip())]
    if not body:
        return replace(nothing, preamble=text)
    separator, width = steadiest(body, head.separators)
    layout = replace(nothing, separator=separator, width=width)
    rows = [(number, _fields(line, separator)) for number, line in body]
    whole = [row for row in rows if len(row[1]) == width]
    if header is None and (header := _looks_like_header(whole)) is None:
        raise InputError(
            f"{path}, line {whole[0][0]}: cannot tell whether {', '.join(map(repr, whole[0][1]))} "
            "is a header or a row. Pass --header or --no-header"
        )
    if header:
        number, names = (whole or rows)[0]
        return replace(layout, names=tuple(names), preamble=text[:number])
    first = rows[0][0]
    marked = _marked_rows(layout, [line for line in head.used if line[0] < first])
    if marked and not _looks_like_header(marked + whole):
        first = marked[0][0]
    symmetric = text[0].startswith("% sym ")  # as KONECT marks an undirected graph
    return replace(layout, preamble=text[: first - 1], symmetric=symmetric)


def _marked_rows(layout: Layout, above: list[_Line]) -> list[_Row]:
    """The lines at the top that start as comments do, but read as rows, such as ``#general,5``."""
    rows = [(number, _fields(line, layout.separator)) for number, line in above]
    return [
        (number, fields)
        for number, fields in rows
        if layout.separator != BLANKS
        and len(fields) == layout.width
        and re.fullmatch(r"[#%]+\w\S*", fields[0])
    ]


def _fields(line: str, separator: str) -> list[str]:
    try:
        return filled(split(line, separator))
    except QuoteError:
        return []


def _known_header(
    path: AnyPath, head: list[_Line], separators: tuple[str, ...], known: set[str], least: int
) -> tuple[int, str, list[str]] | None:
    """The line near the top with the most names we know: its number, separator and fields.

    It has at least `least` of them. A title may hold such names too, so first comes a line that
    is as wide as those below it. The last comment above the rows may be the header.
    """
    best, best_score = None, (False, 0)
    first = next((at for at, (_, line) in enumerate(head) if line[0] not in "#%"), len(head))
    for at in range(max(first - 1, 0), min(first + TITLE_LINES, len(head))):
        number, line = head[at]
        for separator in separators:
            names, hits = _names(line, separator, known)
            if hits < least:
                continue
            below = [len(_fields(row, separator)) for _, row in head[at + 1 : at + 6]]
            fits = len(names) in below or (not below and at == first)
            on_top = _under_title(head[first:at], number, separator, names)
            if at == first and hits == len(names) and (fits or hits > 1):
                return number, separator, names
            likely = hits > 1 or (on_top and (fits or (at == first and len(names) == 1)))
            if likely and (fits, hits) > best_score:
                best, best_score = (on_top, number, separator, names), (fits, hits)
    if best and not best[0]:
        raise InputError(
            f"{path}, line {best[1]}: looks like the header, but there are rows above it. Move it "
            "to the top, or leave an empty line between a title and the header"
        )
    return best and best[1:]


def _names(line: str, separator: str, known: set[str]) -> tuple[list[str], int]:
    """A line's fields, and how many are known names: none, if it can be no header."""
    names = _fields(line.lstrip("#% "), separator)
    hits = sum(plain(name) in known for name in names[:MOST_COLUMNS])
    unlikely = (
        (len(names) == 1 and separator != ",")
        or (separator == BLANKS and re.search("[,;|]", line))
        or (line[0] in "#%" and hits < max(2, len(names) - 1))
        or (hits < 2 and any(_NUMERIC.fullmatch(name) for name in names))
    )
    return names, 0 if unlikely else hits


def _under_title(above: list[_Line], number: int, separator: str, names: list[str]) -> bool:
    """Whether the lines above a header cannot be rows: they are set apart, or of another width."""
    if above and above[-1][0] < number - 1 and sum(1 for name in names if name) > 1:
        return len(above) <= 5 or _no_rows(above, separator, len(names))
    if above and len(names) == 1:
        return above[-1][0] < number - 1
    return _no_rows(above, separator, len(names))


def _no_rows(above: list[_Line], separator: str, width: int) -> bool:
    return all(len(_fields(line, separator)) != width for _, line in above if line[0] not in "#%")


def steadiest(body: list[_Line], separators: tuple[str, ...]) -> tuple[str, int]:
    """The first separator that splits most lines, and the width that it mostly gives."""
    sample = body[:200]
    for separator in separators:
        widths = Counter(len(_fields(line, separator)) for _, line in sample)
        several = Counter({width: count for width, count in widths.items() if width > 1})
        if 2 * several.total() >= len(sample):
            return separator, several.most_common(1)[0][0]
    return separators[0] if len(separators) == 1 else ",", 1


def _looks_like_header(rows: list[_Row]) -> bool | None:
    """Whether the first row, which has no name we know, is a header all the same. None in doubt."""
    if not rows:
        return False
    first, rest = rows[0][1], [fields for _, fields in rows[1:]]
    if any(_NUMERIC.fullmatch(cell) for cell in first):
        return False
    columns = list(zip(*rest, strict=True))
    if any(all(_NUMERIC.fullmatch(cell) for cell in column) for column in columns):
        return True
    if any(cell in column for cell, column in zip(first, columns, strict=False)):
        return False
    words = [bool(_HEADER_WORD.fullmatch(plain(cell))) for cell in first]
    if all(words):
        return True
    if not any(words) and any(re.search(r"[\d/.@]", cell) for cell in first):
        return False
    return None


def _dimacs(layout: Layout, head: Head) -> Layout | None:
    """An undirected graph: comments, ``p edge NODES EDGES``, and a line ``e A B`` for each edge."""
    number, line = next((row for row in head.used if row[1].split()[0] != "c"), (0, ""))
    if (size := _DIMACS.fullmatch(line)) is None:
        return None
    layout = replace(layout, separator=BLANKS, width=2, preamble=head.text[:number])
    return replace(layout, symmetric=True, entries=int(size[1]), dimacs=True)


def _matrix_market(layout: Layout, head: list[_Line]) -> Layout:
    banner = head[0][1].lower().split()
    number, line = next((row for row in head if row[1].strip() and row[1][0] != "%"), head[0])
    size = line.split()
    if len(banner) != 5 or banner[2] != "coordinate":
        raise InputError(f"{layout.path}, line 1: only MatrixMarket's coordinate form is read")
    if len(size) != 3 or not all(re.fullmatch(r"\d{1,18}", cell) for cell in size):
        raise InputError(f"{layout.path}, line {number}: expected 'rows columns entries'")
    return replace(
        layout,
        separator=BLANKS,
        width={"pattern": 2, "complex": 4}.get(banner[3], 3),
        preamble=tuple(line for _, line in head[:number]),
        symmetric=banner[4] != "general",
        entries=int(size[2]),
    )
