"""From a line to its fields."""

import re
from functools import cache

BLANKS = " "
"""The separator that stands for any run of blanks and tabs."""

PADDING = " \t\xa0"
"""What is dropped around a field, outside its quotes."""


class QuoteError(ValueError):
    """Text follows a closing quote."""


class OpenQuoteError(QuoteError):
    """The text ends inside quotes, so the field may go on in the next line."""


def split(text: str, separator: str) -> list[str]:
    """The fields of one record. A quote counts only at a field's start, and is doubled inside."""
    text = text.rstrip("\r\n")
    if separator == BLANKS:
        text = text.strip(PADDING)
    if '"' in text:
        return _split_quoted(text, separator)
    cells = re.split("[ \t]+", text) if separator == BLANKS else text.split(separator)
    return [cell.strip(PADDING) for cell in cells]


def filled(fields: list[str]) -> list[str]:
    """The fields less the empty ones at the end, which trailing separators leave."""
    end = len(fields)
    while end and not fields[end - 1]:
        end -= 1
    return fields[:end]


def _split_quoted(text: str, separator: str) -> list[str]:
    field, fields, at = _field_pattern(separator), [], 0
    while match := field.match(text, at):
        quoted, unclosed, bare, end = match.groups()
        if unclosed:
            raise OpenQuoteError("a quote opens here and is never closed")
        fields.append(bare.strip(PADDING) if quoted is None else quoted.replace('""', '"'))
        if not end:
            return fields
        at = match.end()
    raise QuoteError('text follows a closing quote. A quote inside quotes is written twice: ""')


@cache
def _field_pattern(separator: str) -> re.Pattern[str]:
    stop = " \t" if separator == BLANKS else separator
    padding = "" if separator == BLANKS else f"[{PADDING.replace(separator, '')}]*+"
    end = f"[{stop}]+" if separator == BLANKS else f"[{stop}]"
    inside = '(?:[^"]++|"")*+'
    return re.compile(
        rf'{padding}(?:"({inside})"{padding}|("{inside}\Z)|(?!")([^{stop}]*+))({end}|\Z)'
    )
