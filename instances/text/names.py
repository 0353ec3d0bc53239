"""Column names as people write them: in any case, with blanks, or by a clear synonym."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from ...core.errors import InputError
from ...core.table import Column

SYNONYMS = {
    "subscriber": ("follower", "consumer", "client", "sub"),
    "topic": ("publisher", "followee", "followed", "subject", "channel"),
    "filter": ("topicfilter", "topic"),
    "rate": ("eventrate", "messagerate", "msgrate", "publicationrate", "publishrate"),
    "time": ("timestamp", "ts", "datetime", "date", "eventtime", "unixtime", "epoch", "createdat"),
    "machine": ("vm", "server"),
}
"""Only names that leave no doubt: ``source`` and ``target`` do not say who follows whom."""


def plain(name: str) -> str:
    """A name without case, blanks or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def spellings(name: str) -> set[str]:
    """The plain forms of every header that means `name`."""
    stems = (plain(name), *SYNONYMS.get(name, ()))
    return {stem + ending for stem in stems for ending in ("", "s", "id", "name")}


def find_column(source: object, found: Sequence[str], name: str) -> int | None:
    """The position of the column that means `name`. Its own name wins over a synonym."""
    for accepted in ({plain(name)}, spellings(name)):
        matches = [at for at, header in enumerate(found) if plain(header) in accepted]
        if len(matches) > 1:
            both = " and ".join(repr(found[at]) for at in matches)
            raise InputError(f"{source}: the columns {both} each could be {name!r}")
        if matches:
            return matches[0]
    return None


def find_columns(
    source: object, found: Sequence[str], columns: Sequence[Column]
) -> dict[Column, int]:
    """The position of each of the columns that is there. All but the optional ones must be."""
    positions = {}
    for column in [each for given in columns for each in _spelled_out(given, found)]:
        if (at := find_column(source, found, column.name)) is not None:
            positions[column] = at
        elif not column.optional:
            raise InputError(missing_column(source, found, column.name))
    return positions


def _spelled_out(column: Column, found: Sequence[str]) -> list[Column]:
    """A numbered column as NAME0, NAME1, ...: as many as were found, so that a hole is missed."""
    if not column.numbered:
        return [column]
    count = sum(bool(re.fullmatch(rf"{column.name}\d+", plain(header))) for header in found)
    axes = range(max(count, not column.optional))
    return [Column(f"{column.name}{axis}", column.kind) for axis in axes]


def missing_column(source: object, found: Sequence[str], name: str) -> str:
    """Say that there is no column `name`, with the nearest one and all the others."""
    by_plain = {plain(header): header for header in found}
    nearest = get_close_matches(plain(name), by_plain, n=1)
    hint = f" (is {by_plain[nearest[0]]!r} meant?)" if nearest else ""
    listed = ", ".join(map(repr, found[:30])) or "none"
    return f"{source}: has no column {name!r}{hint}. Its columns are: {listed}"
