"""Column names as people write them: in any case, with blanks, or by a clear synonym."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches

from ...core.errors import InputError
from ...core.table import Column
from ...problems.parameters import MOST_DIMENSIONS

SYNONYMS = {
    "subscriber": "follower|consumer|client|sub",
    "client": "subscriber|connection",
    "publisher": "producer|sender|client",
    "group": "q(ueue)?group|queue|sharegroup",
    "zone": "az|availabilityzone",
    "topic": "publisher|followee|followed|subject|channel",
    "filter": "topicfilter|topic",
    "rate": "eventrate|messagerate|msgrate|publicationrate|publishrate",
    "time": "timestamp|ts|tst|datetime|date|eventtime|unixtime|epoch|createdat",
    "date": "day",
    "machine": "vm|server",
    "size": "(message|msg|payload)?size((in)?bytes)?|payloadlen|payloadlength",
    "count": "(message|msg|event)count|(num)?(messages|msgs|events)",
    "bytes": "totalbytes|payloadbytes",
    "a": "(a|from|source|src|origin|node1|nodea)(node|host|region)?",
    "b": "(b|to|target|dst|dest|destination|node2|nodeb)(node|host|region)?",
    "latency": "(avg|mean|median)?(latency|rtt|delay|ping|weight)(ms|us|sec)?",
}
"""Only names that leave no doubt: ``source`` and ``target`` do not say who follows whom."""

TELLING = ("subscriber", "topic", "filter", "rate", "time", "machine", "size")
"""The columns whose names mark a line as a header, whatever the table."""

_MACHINE = "node|host|pin(nedto)?"
"""These mean a machine only in a table that has one: an overlay's nodes are subscribers."""

_UNIT = "(?:in)?(?:[kmg]i?b|bits|[mu]s|sec|seconds|usd|eur|pct|percent)"


def plain(name: str) -> str:
    """A name without case, blanks or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def means(header: str, *names: str) -> bool:
    """Whether a header is one of the names or a synonym, maybe with a plural, "id" or "name"."""
    stems = "|".join(plain(name) + "|" + SYNONYMS.get(name, plain(name)) for name in names)
    return bool(names and re.fullmatch(f"(?:{stems})(?:s|id|name)?", plain(header)))


def count_known(found: Sequence[str], names: Sequence[str] = TELLING) -> int:
    return sum(means(header, *names) for header in found)


def is_kafka_listing(found: Sequence[str]) -> bool:
    """Whether this is the header that ``kafka-consumer-groups --describe`` prints."""
    return {"group", "topic", "partition"} <= set(map(plain, found))


def find_column(
    source: object, found: Sequence[str], name: str, advice: str = "", beside: Sequence[str] = ()
) -> int | None:
    """The position of the column that means `name`. Its own name wins over a synonym.

    A synonym does not count where it is the own name of a column that we look for `beside` it.
    """
    exact = [at for at, header in enumerate(found) if plain(header) == plain(name)]
    matches = exact or [
        at for at, header in enumerate(found) if means(header, name) and plain(header) not in beside
    ]
    if not matches and name == "machine":
        matches = [at for at, header in enumerate(found) if re.fullmatch(_MACHINE, plain(header))]
    if len(matches) > 1:
        both = " and ".join(repr(found[at]) for at in matches)
        raise InputError(f"{source}: the columns {both} each could be {name!r}{advice}")
    return matches[0] if matches else None


def find_columns(
    source: object, found: Sequence[str], columns: Sequence[Column]
) -> dict[Column, int]:
    """The position of each of the columns that is there. All but the optional ones must be."""
    wanted = [each for given in columns for each in _spelled_out(source, given, found)]
    names = [column.name for column in wanted]
    places = {column: find_column(source, found, column.name, "", names) for column in wanted}
    positions = {column: at for column, at in places.items() if at is not None}
    spare = [header for at, header in enumerate(found) if at not in positions.values()]
    for column in wanted:
        if column not in positions:
            if not column.optional:
                raise InputError(f"{source}: {missing_column(found, column.name, spare)}")
            refuse_misspelt(source, spare, column.name)
    if wanted and wanted[0].name in ("machine", "vm"):
        _refuse_unread_limits(source, spare, wanted)
    return positions


def _refuse_unread_limits(source: object, spare: Sequence[str], wanted: Sequence[Column]) -> None:
    """A plan would break a limit of the machines that it has not seen."""
    for header in spare:
        if re.search("^max|max$|limit|capacity|bandwidth|throughput|connections", plain(header)):
            raise InputError(
                f"{source}: the column {header!r} looks like a limit, and would not be kept. "
                f"The columns that are read are {', '.join(column.name for column in wanted)}. "
                "Rename it to one of those, or to something unlike a limit to have it ignored"
            )


def _spelled_out(source: object, column: Column, found: Sequence[str]) -> list[Column]:
    """A numbered column as NAME0, NAME1, ...: as many as were found, so that a hole is missed."""
    if not column.numbered:
        return [column]
    stem, headers = column.name, [*map(plain, found)]
    count = sum(bool(re.fullmatch(rf"{stem}\d+", header)) for header in headers)
    if count > MOST_DIMENSIONS:
        raise InputError(
            f"{source}: has {count:,} columns {stem}0, {stem}1, ..., and the limit is "
            f"{MOST_DIMENSIONS} dimensions"
        )
    axes = range(max(count, not column.optional or stem in headers))
    return [Column(f"{stem}{axis}", column.kind) for axis in axes]


def is_misspelt(written: str, name: str) -> bool:
    """Whether this is nearly `name`: but for a slip of the keys, or with a unit after it."""
    text, name = plain(re.split(r"[(\[]", written)[0]), plain(name)
    return (
        sorted(text) == sorted(name)
        or bool(re.fullmatch(name + _UNIT, text))
        or SequenceMatcher(None, text[:100], name).ratio() > 0.8
    )


def refuse_misspelt(source: object, spare: Sequence[str], name: str) -> None:
    """An optional column that is missed for its spelling would change the answer unnoticed."""
    for header in spare:
        if is_misspelt(header, name):
            raise InputError(
                f"{source}: unknown column {header!r}. Did you mean {name!r}? "
                "Rename it to that, or to something unlike it to have it ignored"
            )


def missing_column(found: Sequence[str], name: str, spare: Sequence[str]) -> str:
    """Say that there is no column `name`, with a `spare` one that is nearly it, and all others."""
    near = get_close_matches(name, spare, 1) or [it for it in spare if is_misspelt(it, name)]
    hint = f" (is {near[0]!r} meant?)" if near else ""
    listed = ", ".join(repr(header[:80]) for header in found[:30]) or "without a header"
    return f"has no column {name!r}{hint}. Its columns are: {listed}"
