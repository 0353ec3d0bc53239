"""Each raw format as a DataFrame of one shape.

It has a text column for each role; ``fault``, which says what is wrong with a row that cannot be
split; and ``origin``, from which the row's place is found. Spark drops what a query does not use.
"""

import re
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import StringType, StructField, StructType

from ...core.errors import InputError
from ...instances.text.fields import BLANKS, PADDING
from ...instances.text.files import lines
from ...instances.text.layout import Layout
from ...instances.text.records import records
from .forms import by_form, is_preamble
from .scratch import Scratch
from .source import Part, Source

_CORRUPT = "pubsubopt corrupt record"
_TEXT_AFTER_OBJECT = r'^\s*\{(?:[^{}"]++|"(?:[^"\\]++|\\.)*+")*+\}\s*[^\s,]|\}\s*,\s*\{[^\]]*$'


def read_source(spark: SparkSession, source: Source, scratch: Scratch) -> DataFrame:
    """All rows of a source. Parts that are written alike are read by one scan."""
    groups = by_form(spark, source.parts, scratch)
    return reduce(DataFrame.unionByName, (_read(spark, *group, scratch) for group in groups))


def _read(spark: SparkSession, form: str, parts: list[Part], scratch: Scratch) -> DataFrame:
    first = parts[0]
    if form == "parquet":
        return _parquet(spark.read.parquet(*(scratch.unzipped(part.path) for part in parts)), first)
    if form == "irregular":
        names = [*first.positions, "fault"]
        paths = [scratch.transcript(part.path, names, _transcribed(part)) for part in parts]
        return spark.read.parquet(*paths).select(*names, _origin(line=sql.col("line")))
    if form == "encoded json":
        numbered = [(part.path, lines(part.path, part.encoding)) for part in parts]
        paths = [scratch.transcript(path, ["value"], rows) for path, rows in numbered]
        text = spark.read.parquet(*paths).select("value", _origin(line=sql.col("line")))
        return _json(text, first)
    text = spark.read.text([scratch.readable(part.path) for part in parts])
    text = text.select("value", _origin(text=sql.col("value")))
    if first.layout is None:
        return _json(text, first)
    return _delimited(text, first.layout, first.positions, quoted=form == "quoted")


def _origin(
    *, line: Column | None = None, row: Column | None = None, text: Column | None = None
) -> Column:
    """What is known of a row's place. Origins sort in the order of the rows in their files."""
    nothing = sql.lit(None)
    return sql.struct(
        sql.input_file_name().alias("file"),
        (nothing if line is None else line).cast("long").alias("line"),
        (nothing if row is None else row).cast("long").alias("row"),
        sql.input_file_block_start().alias("block"),
        sql.monotonically_increasing_id().alias("order"),
        (nothing if text is None else text).cast("string").alias("text"),
    ).alias("origin")


def _parquet(frame: DataFrame, part: Part) -> DataFrame:
    cells = [
        sql.col(f"`{name.replace('`', '``')}`").cast("string").alias(role)
        for role, name in part.columns.items()
    ]
    origin = _origin(row=sql.col("_metadata.row_index") + 1)
    return frame.select(*cells, sql.lit(None).cast("string").alias("fault"), origin)


def _transcribed(part: Part) -> Iterator[list[Any]]:
    assert part.layout is not None
    count = 0
    for line, fields, fault in records(part.layout):
        count += 1
        yield [line, *(None if fault else fields[at] for at in part.positions.values()), fault]
    if part.layout.entries not in (None, count):
        raise InputError(
            f"{part.path}, line {len(part.layout.preamble)}: announces "
            f"{part.layout.entries:,} entries, but {count:,} follow"
        )


def _delimited(
    text: DataFrame, layout: Layout, positions: dict[str, int], quoted: bool
) -> DataFrame:
    """Split regular lines as `records` does."""
    line, width = sql.col("value"), layout.width
    if layout.separator == BLANKS:
        content = sql.btrim(line, sql.lit(PADDING))
        is_row = ~content.startswith("#") & ~content.startswith("%") & (content != "")
        fields = sql.split(content, "[ \t]+")
    else:
        nothing = re.escape(layout.separator + PADDING) + ('"' if quoted else "")
        empty = f'^(?:[{re.escape(PADDING + layout.separator)}]|(?<!")""(?!"))*+$'
        is_row = line.rlike(f"[^{nothing}]") | ~line.rlike(empty)
        outside_quotes = '(?=(?:[^"]*+"[^"]*+")*+[^"]*+$)' if quoted else ""
        separator = r"\|" if layout.separator == "|" else layout.separator
        fields = sql.split(line, separator + outside_quotes)
    # Patterns and trimming cost more than all the rest, so each has a quick test before it.
    is_row = (
        sql.ascii(line).between(ord("<"), ord("z"))
        | sql.ascii(line).between(ord("0"), ord("9"))
        | is_row
    )
    marks = [mark for mark in PADDING + '"' * quoted if mark != layout.separator]
    padded = reduce(or_, map(line.contains, marks))
    rows = text.where(is_row & ~is_preamble(line, layout)).withColumn("padded", padded)
    if width == 2:
        rows, fields = _split_in_two(rows, layout.separator, fields)
    rows = rows.select(fields.alias("fields"), "padded", "origin")

    def cell(field: Column) -> Column:
        bare = sql.when(sql.col("padded"), sql.btrim(field, sql.lit(PADDING))).otherwise(field)
        inside = sql.replace(
            bare.substr(sql.lit(2), sql.length(bare) - 2), sql.lit('""'), sql.lit('"')
        )
        return sql.when(bare.startswith('"'), inside).otherwise(bare) if quoted else bare

    count = sql.size("fields")
    surplus = sql.array_join(sql.slice("fields", width + 1, count), " ")
    overfull = (count > width) & ~surplus.rlike(f'^(?:[{PADDING}]|(?<!")""(?!"))*+$')
    fault = sql.format_string(f"expected {width} fields and found %d", count)
    cells = [cell(sql.get("fields", at)).alias(role) for role, at in positions.items()]
    return rows.select(*cells, sql.when((count < width) | overfull, fault).alias("fault"), "origin")


def _split_in_two(rows: DataFrame, separator: str, otherwise: Column) -> tuple[DataFrame, Column]:
    """The fields of a line with one separator and no padding, without a pattern."""
    ends = {end: sql.substring_index("value", separator, at) for end, at in (("a", 1), ("b", -1))}
    a, b, line = map(sql.octet_length, ("a", "b", "value"))
    plain = ~sql.col("padded") & (a > 0) & (b > 0) & (a + b + 1 == line)
    return rows.withColumns(ends), sql.when(plain, sql.array("a", "b")).otherwise(otherwise)


def _json(text: DataFrame, part: Part) -> DataFrame:
    line = sql.col("value")
    keys = [*part.columns.values(), _CORRUPT]
    schema = StructType([StructField(key, StringType()) for key in keys])
    parsed = sql.from_json(line, schema, {"columnNameOfCorruptRecord": _CORRUPT})
    rows = text.where(line.rlike(r"\S")).select(line, parsed.alias("object"), "origin")
    found = sql.col("object")
    broken = found.isNull() | found[_CORRUPT].isNotNull() | line.rlike(_TEXT_AFTER_OBJECT)
    fault = sql.when(broken, "is not one whole JSON object")
    for key in part.columns.values():
        # Spark gives a nested value as its JSON text, which differs from a string by a quote.
        opening = sql.left(found[key], sql.lit(1))
        nested = opening.isin("[", "{") & ~line.contains(sql.concat(sql.lit('"'), opening))
        fault = fault.when(nested, f"{key} is a list or an object")
    cells = [found[key].alias(role) for role, key in part.columns.items()]
    return rows.select(*cells, fault.alias("fault"), "origin")
