"""How text is written: what the user has said about it, and the grammar of rows and numbers."""

import re
from dataclasses import dataclass
from functools import cache

from ...core.errors import InputError

BLANKS = " "
"""The separator that stands for any run of blanks and tabs."""

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", BLANKS: "blanks"}
"""The separators that are found without a flag, and their names."""

PADDING = " \t\xa0"
"""What is dropped around a field, outside its quotes."""

REMARK = r"[#%]+(?![^ \t\r\n])"
"""How a comment starts. Without the blank, ``#general`` is an id."""

GROUPING = {mark: f"[{other} '’\xa0\u202f]" for mark, other in (".,", ",.")}
PATTERNS = {
    mark: rf"^[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+)(?:[{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?$"
    for mark, grouping in GROUPING.items()
}
"""For each decimal mark, the thousands separators that go with it, and a number's pattern."""

_SPELLINGS = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "space": BLANKS}


@dataclass(frozen=True)
class Dialect:
    """The flags ``--separator``, ``--decimal`` and ``--header``. None leaves it to the file.

    Flags that are `shared` by several inputs may be meant for just one of them. They do not apply
    to an input whose own header rules them out.
    """

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    shared: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is '.' or ',', not {self.decimal!r}")
        if self.separator is not None:
            mark = _SPELLINGS.get(str(self.separator).lower(), str(self.separator))
            if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
                raise InputError(f"--separator is one character, tab or blanks, not {mark!r}")
            object.__setattr__(self, "separator", mark)


@cache
def grammar(separator: str) -> tuple[str, str]:
    """Patterns for a field, whose groups are its text in quotes or without, and for a separator."""
    marks = " \t" if separator == BLANKS else re.escape(separator)
    pad = f"[{''.join(blank for blank in PADDING if blank not in marks)}]*+"
    field = rf'{pad}(?:"((?:[^"]++|"")*+)"{pad}|(?!")([^{marks}\r\n]*+))'
    return field, f"[{marks}]++" if separator == BLANKS else marks


def fields(row: str, separator: str) -> list[str]:
    field, gap = grammar(separator)
    found = re.findall(gap + field, separator + (row.strip() if separator == BLANKS else row))
    return [quoted.replace('""', '"') or bare.rstrip(PADDING) for quoted, bare in found] or [row]


def filled(cells: list[str]) -> list[str]:
    """The cells less the empty ones at the end, which trailing separators leave."""
    return cells[: next((at for at in range(len(cells), 0, -1) if cells[at - 1]), 0)]


def marks_of(cell: str) -> list[str]:
    """The decimal marks with which this is a number: none, one or both."""
    return [mark for mark, pattern in PATTERNS.items() if re.match(pattern, cell)]
