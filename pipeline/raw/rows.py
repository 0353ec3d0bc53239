"""The rows of a source on Spark, their faults, and the place of any of them.

Spark reads the files that it is sure to read as the driver does. The driver transcribes the others
to Parquet, and also local text where Spark has so few cores that Arrow alone is faster.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import getitem, or_
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import Column, DataFrame, Row, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import StringType, StructField, StructType

from ...core.arrow import from_numpy
from ...core.machine import cores
from ...instances.paths import AnyPath, is_remote, literal_path, parse_path
from ...instances.text.delimited import oddities
from ...instances.text.dialect import grammar
from ...instances.text.files import is_gzip, is_workbook, numbered_lines
from ...instances.text.layout import ANY_REMARK, Layout
from ...instances.text.rows import malformed_error
from ...instances.text.source import Source, batches

FEW_CORES = 8
"""Arrow splits text on one core about as fast as Spark does on so many."""

_CORRUPT = "pubsubopt corrupt record"
_CSV = {"escape": '"', "ignoreLeadingWhiteSpace": "true", "ignoreTrailingWhiteSpace": "true"}
_TEXT_AFTER_OBJECT = r'^\s*\{(?:[^{}"]++|"(?:[^"\\]++|\\.)*+")*+\}\s*[^\s,]|\}\s*,\s*\{[^\]]*$'


@dataclass(frozen=True)
class RawRows:
    """A `frame` with a text column for each role, a ``fault`` or null, and an ``origin``.

    A query counts the faults as it goes, and only when there are any does a second one look for
    the first of them. `files` has the user's file behind each that Spark reads.
    """

    source: Source
    frame: DataFrame
    files: dict[AnyPath, Layout]

    @staticmethod
    def read(
        spark: SparkSession, source: Source, scratch: AnyPath, optional: Collection[str] = ()
    ) -> "RawRows":
        """An empty cell is a fault, but in an `optional` role. Transcripts go into `scratch`."""
        alike, frames, files = defaultdict(list), [], {}
        for part in source.parts:
            alike[replace(part, path=Path())].append(part)
        for group in alike.values():
            direct = _regular(spark, group)
            copies = {_transcript(it, scratch): it for it in group if it not in direct.values()}
            files |= direct | copies
            if direct:
                frames.append(_read(spark, direct))
            if copies:
                frame = spark.read.parquet(*map(literal_path, copies))
                frames.append(frame.select(*source.columns, "fault", _origin(sql.col("line"))))
        rows = RawRows(source, reduce(DataFrame.unionByName, frames), files)
        for role in source.columns:
            if role not in optional:
                rows = rows.faulting(sql.isnull(role) | (sql.col(role) == ""), f"{role} is empty")
            if source.layout.format == "parquet":
                rows = rows.faulting(~sql.is_valid_utf8(role), f"{role} is not UTF-8 text")
        return rows

    def faulting(self, wrong: Column, cause: Column | str) -> "RawRows":
        """These rows, with `cause` as the fault of those that are `wrong` and had none."""
        fault = sql.coalesce("fault", sql.when(wrong, cause))
        return replace(self, frame=self.frame.withColumn("fault", fault))

    def values(self, **columns: Column) -> DataFrame:
        """The given columns, all of them null in a row that has a fault."""
        named = (sql.when(sql.isnull("fault"), it).alias(name) for name, it in columns.items())
        return self.frame.select(*named)

    def place(self, row: Row) -> str:
        """Such as ``follows.csv, line 7``."""
        return self.places([row["origin"]])[0]

    def places(self, origins: Sequence[Sequence[Any]]) -> list[str]:
        """Spark knows no line numbers, so the lines are sought, in one reading of each file."""
        layouts = {file: self.files[_file(file)] for file in {origin[0] for origin in origins}}
        found = {
            file: _first_lines(layout, {it[3] for it in origins if it[0] == file and not it[1]})
            for file, layout in layouts.items()
        }
        return [layouts[file].place(line or found[file][text]) for file, line, _, text in origins]

    def first(self, frame: DataFrame) -> Row:
        """The earliest row of a selection from `frame`."""
        return frame.orderBy("origin").head(1)[0]

    def require_sound(self, malformed: int, total: int, skip: bool) -> None:
        """Raise at the first of the `malformed` rows, unless they are to be skipped."""
        if malformed and (not skip or malformed == total):
            row = self.first(self.frame.dropna(subset="fault"))
            raise malformed_error(f"{self.place(row)}: {row['fault']}", malformed, total)


def _first_lines(part: Layout, texts: set[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for at, text in numbered_lines(part.path) if texts else ():
        if text in texts and found.setdefault(text, at) and len(found) == len(texts):
            break
    return found


def _file(uri: str) -> AnyPath:
    return parse_path(unquote(uri)).resolve()


def _regular(spark: SparkSession, parts: list[Layout]) -> dict[AnyPath, Layout]:
    """Those of the parts, which are written alike, that Spark reads itself, by their real paths."""
    first, master = parts[0], str(spark.conf.get("spark.master", ""))
    slower = master.startswith("local") and cores() <= FEW_CORES and not is_remote(first.path)
    # Spark knows the preamble by its text, which in some files a row could share.
    unsure = first.noise not in ("", ANY_REMARK) or first.entries or first.width == 1
    if first.format == "json array" or (first.format == "text" and (slower or unsure)):
        return {}
    found = {part.path.resolve(): part for part in parts if _is_reachable(part)}
    if first.format == "parquet" or not found:
        return found
    line, odd = sql.col("value"), [*oddities(first), ("\xa0", "\xa0")] if first.separator else []
    tests = (line.contains(mark) & line.rlike(pattern) for mark, pattern in odd)
    not_text = ~sql.is_valid_utf8(line) | line.contains("\0")
    lines = _lines(spark, found).where(reduce(or_, tests, not_text))
    others = {_file(file) for (file,) in lines.select("origin.file").distinct().collect()}
    return {path: part for path, part in found.items() if path not in others}


def _is_reachable(part: Layout) -> bool:
    """Spark hides some names, fails on a colon, and takes the compression from the suffix."""
    path = part.path.resolve()
    named = path.name[0] not in "._" and ":" not in str(getattr(path, "path", path))
    zipped = path.suffix.lower() == ".gz" and part.format != "parquet"
    return named and is_gzip(path) == zipped and not is_workbook(path)


def _transcript(part: Layout, scratch: AnyPath) -> AnyPath:
    """Write the rows as Parquet: first the sound ones of each batch, and then its faults."""
    copy, names = scratch / f"{uuid4().hex}.parquet", [*dict(part.roles), "fault"]
    schema = pa.schema([*((name, pa.string()) for name in names), ("line", pa.int64())])
    plain: dict[str, Any] = {"use_dictionary": False, "write_statistics": False}
    with copy.open("wb") as file, parquet.ParquetWriter(file, schema, **plain) as to:
        for cells, lines, faults in batches(part):
            numbers = np.arange(lines.start, lines.stop) if isinstance(lines, range) else lines
            sound = [*cells, pa.nulls(len(lines), pa.string()), from_numpy(numbers)]
            to.write_table(pa.Table.from_arrays(sound, schema=schema))
            if faults:
                wrong = [{"fault": cause, "line": line} for line, cause in faults.items()]
                to.write_table(pa.Table.from_pylist(wrong, schema))
    return copy.resolve()


def _origin(line: Column | None = None, text: Column | None = None) -> Column:
    """What is known of a row's place. Origins sort in the order of the rows in their files."""
    return sql.struct(
        sql.input_file_name().alias("file"),
        sql.lit(line).cast("long").alias("line"),
        sql.monotonically_increasing_id().alias("order"),
        sql.lit(text).cast("string").alias("text"),
    ).alias("origin")


def _lines(spark: SparkSession, parts: dict[AnyPath, Layout]) -> DataFrame:
    line, preamble = sql.col("value"), next(iter(parts.values())).preamble
    rows = spark.read.text([*map(literal_path, parts)]).where(~line.isin(["", *preamble]))
    return rows.select(line, _origin(text=line))


def _read(spark: SparkSession, parts: dict[AnyPath, Layout]) -> DataFrame:
    part = next(iter(parts.values()))
    if part.format == "parquet":
        rows = spark.read.parquet(*map(literal_path, parts))
        rows = rows.select("*", _origin(sql.col("_metadata.row_index") + 1))
        rows = rows.toDF(*map(str, range(part.width)), "origin")
        single = [name for name, kind in rows.dtypes if kind == "float"]  # their text is rounded
        rows = rows.withColumns({name: sql.col(name).cast("double") for name in single})
        cells, fault = [sql.col(str(at)) for _, at in part.roles], sql.lit(None)
    else:
        parse = _delimited if part.format == "text" else _json
        rows, cells, fault = parse(_lines(spark, parts), part)
    named = dict(zip([*dict(part.roles), "fault"], [*cells, fault], strict=True))
    return rows.select(*(it.cast("string").alias(name) for name, it in named.items()), "origin")


def _delimited(lines: DataFrame, part: Layout) -> tuple[DataFrame, list[Column], Column]:
    """Spark's CSV parser on each line, which keeps the line's text at hand to find its place."""
    line, width, (field, gap) = sql.col("value"), part.width, grammar(part.separator)
    schema = ", ".join(f"`{name}` string" for name in [*range(width), _CORRUPT])
    options = _CSV | {"sep": part.separator, "columnNameOfCorruptRecord": _CORRUPT}
    # Spark also calls a row corrupt that is empty, or has trailing separators.
    nothing, row = rf'(?:{gap}|[ \t]|""(?!"))*+$', sql.col("row")
    rows = lines.where(~line.rlike(f"^{nothing}")).withColumn(
        "row", sql.from_csv(line, schema, options)
    )
    whole = line.rlike(f"^{field}(?:{gap}{field}){{{width - 1}}}{nothing}")
    cause = sql.format_string(f"expected {width} fields: '%.80s'", line)
    cells = [row[str(at)] for _, at in part.roles]
    return rows, cells, sql.when(row[_CORRUPT].isNotNull() & ~whole, cause)


def _json(lines: DataFrame, part: Layout) -> tuple[DataFrame, list[Column], Column]:
    line, paths = sql.col("value"), [part.keys[at] for _, at in part.roles]
    schema, row = _json_schema([*paths, (_CORRUPT,)]), sql.col("row")
    parsed = sql.from_json(line, schema, {"columnNameOfCorruptRecord": _CORRUPT})
    broken = row.isNull() | row[_CORRUPT].isNotNull() | line.rlike(_TEXT_AFTER_OBJECT)
    fault = sql.when(broken, "is not one whole JSON object")
    cells = [reduce(getitem, path, row) for path in paths]
    for cell, path in zip(cells, paths, strict=True):
        # Spark gives a nested value as its JSON text, which differs from a string by a quote.
        first = sql.left(cell, sql.lit(1))
        nested = first.isin("[", "{") & ~line.contains(sql.concat(sql.lit('"'), first))
        fault = fault.when(nested, f"{'.'.join(path)} is a list or an object")
    return lines.where(line.rlike(r"\S")).withColumn("row", parsed), cells, fault


def _json_schema(paths: list[tuple[str, ...]]) -> StructType:
    inner = {key: [it[1:] for it in paths if it[0] == key and it[1:]] for key, *_ in paths}
    kinds = {key: _json_schema(rest) if rest else StringType() for key, rest in inner.items()}
    return StructType([StructField(*named) for named in kinds.items()])
