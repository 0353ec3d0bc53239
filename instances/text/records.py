"""The rows of a text file, one at a time, with their line numbers.

This reader is slow and takes every form. It reads the irregular files, and finds the place of a
fault that a fast reader has met.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ...core.errors import InputError
from .fields import BLANKS, OpenQuoteError, QuoteError, filled, split
from .files import MAX_LINE, lines
from .layout import REMARK, Layout


class Record(NamedTuple):
    """A row that starts on `line`. With a `fault`, its `fields` are not to be used."""

    line: int
    fields: list[str]
    fault: str | None = None


def records(layout: Layout) -> Iterator[Record]:
    """The rows below the preamble, less empty rows, comments and repeats of the header."""
    source = islice(lines(layout.path, layout.encoding), len(layout.preamble), None)
    if layout.dimacs:
        source = ((at, line.removeprefix("e")) for at, line in source if line[0] != "c")
    header = layout.preamble[-1].rstrip("\r\n") if layout.names and layout.width > 1 else None
    for number, line in source:
        if layout.separator == BLANKS and line.lstrip(" \t").startswith(("#", "%")):
            continue
        try:
            fields = _whole_record(line, source, layout.separator)
        except OpenQuoteError as error:
            raise InputError(f"{layout.path}, line {number}: {error}") from None
        except QuoteError as error:
            if not REMARK.match(line):
                yield Record(number, [], str(error))
            continue
        used = filled(fields)
        if not used or line.rstrip("\r\n") == header:
            continue
        fits = len(used) <= layout.width <= len(fields)
        if REMARK.match(line):
            if fits and line.strip("#% \r\n"):
                doubt = "could be a comment or a row. Remove it, or put its first field in quotes"
                yield Record(number, [], doubt)
        elif fits:
            yield Record(number, fields[: layout.width])
        else:
            count = len(used) if len(used) > layout.width else len(fields)
            cause = f"expected {layout.width} fields and found {count}: {line.strip()[:80]!r}"
            yield Record(number, [], cause)


def _whole_record(text: str, source: Iterator[tuple[int, str]], separator: str) -> list[str]:
    """Split a line, taking further lines from `source` while a quote is open."""
    while True:
        try:
            return split(text, separator)
        except OpenQuoteError:
            if REMARK.match(text):
                raise QuoteError from None
            for _, line in source:
                text += line
                if len(text) > MAX_LINE:
                    raise
                if '"' in line.replace('""', ""):
                    break
            else:
                raise
