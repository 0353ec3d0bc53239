"""The columns of an event log, and the counts and sizes in them."""

import re
from dataclasses import replace

from pyspark.sql import Column
from pyspark.sql import functions as sql

from ..core.errors import InputError
from ..core.units import parse_size
from ..instances.text.dialect import GROUPING, PATTERNS
from ..instances.text.files import is_workbook
from ..instances.text.names import is_misspelt, means, plain
from ..instances.text.source import Role, Source, open_source
from .options import Options
from .raw.rows import RawRows
from .times import about

_COUNT = re.compile(
    "n|total|(total|numberof|number|num|noof|n)?(count|cnt|messages|msgs|events|hits)(count|total)?"
)
_UNITS = [f"{prefix}{binary}b" for prefix in "kmgt" for binary in ("", "i")]
_SIZE = r"(?i)^(.*?)\h*([kmgt]i?b|b|bytes?|)$"
_HOLDS = {
    "count": "how many events a row stands for",
    "size": "the size of one message in bytes",
    "bytes": "the size of all the row's messages in bytes",
}


def open_events(options: Options) -> Source:
    """A column that is given as ``none`` is not looked for. A ``date`` goes with the ``time``."""
    assert options.events is not None
    needs_times = options.timing.needs_times or bool(options.time_format)
    topic = Role("topic", "--event-topic-column", options.event_topic_column)
    time = Role("time", "--time-column", options.time_column, optional=not needs_times)
    amounts = [
        Role(name, f"--{name}-column", getattr(options, f"{name}_column"), optional=True)
        for name in _HOLDS
    ]
    first = open_source(options.events, [topic, time, *amounts], options.dialect)
    found = first.columns
    spare = [name for name in first.layout.names or () if name not in found.values()]
    hours = [name for name in spare if means(name, "hour")]
    if hours and means(found.get("time", ""), "date"):
        time = time._replace(choice=hours[0])
    for role in amounts:
        sized = role.name != "count" and not found.keys().isdisjoint({"size", "bytes"})
        if not (role.choice or role.name in found or sized):
            _refuse_unread(first, spare, role)
    unused = "size" if options.bytes_column else "bytes" if "size" in found else None
    roles = [topic, time, *(role for role in amounts if role.name != unused)]
    dated = [Role("date", optional=True)] if "time" in found else []
    return open_source(options.events, [*roles, *dated], options.dialect)


def _refuse_unread(source: Source, spare: list[str], role: Role) -> None:
    """A column that may hold counts or sizes is neither guessed at nor left out unnoticed."""
    for header in spare:
        stem = plain(re.split(r"[(\[]", header)[0])
        if role.name == "count":
            alike = _COUNT.fullmatch(stem) or sorted(stem) == sorted("count")
        else:
            alike = means(stem, role.name) or is_misspelt(header, role.name)
        if alike:
            raise InputError(
                f"{source.path}: if the column {header!r} holds {_HOLDS[role.name]}, pass "
                f"{role.flag} {header!r}. To leave it out, pass {role.flag} none"
            )


def read_amounts(rows: RawRows, decimal: str | None) -> tuple[RawRows, dict[str, Column]]:
    """The ``events`` that each row stands for, and their ``bytes``, which may be unknown.

    The flag is for text. A number that is stored as such has a decimal point.
    """
    layout = rows.source.layout
    stored = layout.format != "text" or is_workbook(layout.path)
    found, doubts = {"count": sql.lit(1.0), "size": sql.lit(None).cast("double")}, []
    for role in (role for role in _HOLDS if role in rows.source.columns):
        cell = sql.col(role)
        text, unit = (cell, sql.lit(1.0)) if role == "count" else _number_and_unit(cell)
        readings = [as_number(text, mark) for mark in (".," if stored else decimal or ".,")]
        whole = sql.when(cell.rlike(r"^\d+$"), cell.try_cast("double"))
        found[role] = sql.coalesce(whole, sql.coalesce(*readings) * unit)
        other = f"If the column means something else, pass --{role}-column none"
        mark = f" with --decimal {decimal}" if decimal and not stored else ""
        unread = found[role].isNull() & cell.rlike(r"^[^#]*\d")
        doubts.append(sql.when(unread, about(role, f"is no number{mark}. {other}")))
        if not stored:
            cause = about(role, "has two readings. Pass --decimal . or --decimal ,")
            doubts.append(sql.when(whole.isNull() & (readings[0] != readings[-1]), cause))
        sound = sql.coalesce(found[role].between(0, 1e100), cell == "", cell.isNull())
        rows = rows.faulting(~sound, about(role, f"is no number from 0 up. {other}"))
    doubt = sql.coalesce(*doubts, sql.lit(None).cast("string"))
    rows = replace(rows, frame=rows.frame.withColumn("doubt", doubt))
    volume = found.get("bytes", found["count"] * found["size"])
    amounts = {"events": found["count"], "bytes": volume}
    return rows.faulting(sql.isnotnull("doubt"), sql.col("doubt")), amounts


def require_readable(rows: RawRows) -> None:
    """An amount with digits is plainly data, so its row is never skipped."""
    for row in rows.frame.dropna(subset="doubt").orderBy("origin").head(1):
        raise InputError(f"{rows.place(row)}: {row['doubt']}")


def as_number(text: Column, mark: str) -> Column:
    """Null where the text is no number with this decimal mark."""
    digits = sql.translate(sql.regexp_replace(text, GROUPING[mark], ""), mark, ".")
    return sql.when(text.rlike(PATTERNS[mark]), digits.try_cast("double"))


def _number_and_unit(cell: Column) -> tuple[Column, Column]:
    """For a size such as ``12 kB``: its number as text, and the bytes in its unit."""
    unit = sql.lower(sql.regexp_extract(cell, _SIZE, 2))
    factors = (sql.when(unit == it, float(parse_size(f"1 {it}"))) for it in _UNITS)
    return sql.regexp_extract(cell, _SIZE, 1), sql.coalesce(*factors, sql.lit(1.0))
