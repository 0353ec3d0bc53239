"""Each raw format as a DataFrame of one shape.

It has a text column for each role; ``fault``, which says what is wrong with a row that cannot be
split; and ``origin``, from which the row's place is found. Spark reads the files that it is sure
to read as the driver does. The driver transcribes the others to Parquet.
"""

import re
from collections import defaultdict
from dataclasses import replace
from functools import reduce
from operator import getitem, or_
from pathlib import Path
from urllib.parse import unquote
from uuid import uuid4

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import StringType, StructField, StructType

from ...core.arrow import from_numpy
from ...instances.hadoop import HadoopPath
from ...instances.paths import AnyPath, is_remote, literal_path, spark_path
from ...instances.text.delimited import below_preamble, oddities
from ...instances.text.files import byte_blocks, is_gzip, open_bytes
from ...instances.text.layout import Layout
from ...instances.text.rows import Part, Source
from ...instances.text.workbooks import is_workbook

_CORRUPT = "pubsubopt corrupt record"
_CODECS = (".gz", ".bz2", ".deflate", ".lz4", ".snappy", ".zst", ".zstd", ".gzip")
_CSV = {"escape": '"', "ignoreLeadingWhiteSpace": "true", "ignoreTrailingWhiteSpace": "true"}
_TEXT_AFTER_OBJECT = r'^\s*\{(?:[^{}"]++|"(?:[^"\\]++|\\.)*+")*+\}\s*[^\s,]|\}\s*,\s*\{[^\]]*$'


def read_frame(
    spark: SparkSession, source: Source, scratch: AnyPath
) -> tuple[DataFrame, dict[str, Layout]]:
    """All rows of a source, and the user's file behind the `file_key` of each that Spark reads."""
    alike: dict[Layout, list[Part]] = defaultdict(list)
    for part in source.parts:
        alike[replace(part.layout, path=Path())].append(part)
    frames, files = [], {}
    for group in alike.values():
        if direct := _direct(spark, group):
            frames.append(_read(spark, direct))
        paths = {part.path: part.path.resolve() for part in direct}
        copies = {part.path: _transcript(part, scratch) for part in group if part.path not in paths}
        if copies:
            frame = spark.read.parquet(*map(literal_path, copies.values()))
            frames.append(frame.select(*source.columns, "fault", _origin(line=sql.col("line"))))
        paths |= copies
        files |= {file_key(spark_path(paths[part.path])): part.layout for part in group}
    return reduce(DataFrame.unionByName, frames), files


def file_key(uri: str) -> str:
    """The same for ``file:/a`` and ``file:///a``."""
    parsed = HadoopPath.parse(uri)
    return f"{parsed.root.removesuffix('//')}{parsed.path}"


def _direct(spark: SparkSession, parts: list[Part]) -> list[Part]:
    """Those of the parts, which are written alike, that Spark can read itself."""
    layout = parts[0].layout
    # Spark knows the preamble by its text, which in these files a row could share.
    if layout.noise or layout.entries is not None or (layout.header and layout.width == 1):
        return []
    parts = [part for part in parts if _is_reachable(part.layout)]
    if layout.format == "parquet" or not parts:
        return parts
    odd = [(mark, mark) for mark in "\0\ufffd"]
    odd += [*oddities(layout), ("\xa0", "\xa0")] if layout.format == "text" else []
    if not is_remote(parts[0].path):
        return [part for part in parts if not _holds(part.layout, odd)]
    line = sql.col("value")
    found = reduce(or_, (line.contains(needed) & line.rlike(pattern) for needed, pattern in odd))
    lines = _lines(spark, parts).where(found | ~sql.is_valid_utf8(line))
    others = {
        file_key(unquote(file)) for (file,) in lines.select("origin.file").distinct().collect()
    }
    return [part for part in parts if file_key(spark_path(part.path.resolve())) not in others]


def _is_reachable(layout: Layout) -> bool:
    """Spark hides some names, fails on a colon, and takes the compression from the suffix."""
    real, zipped = layout.path.resolve(), is_gzip(layout.path)
    codec = real.suffix.lower() if real.suffix.lower() in _CODECS else ""
    named = real.name[0] not in "._" and ":" not in str(HadoopPath.parse(spark_path(real)).path)
    whole = (
        layout.format == "json array"
        or is_workbook(real)
        or (zipped and layout.format == "parquet")
    )
    return named and not whole and codec == (".gz" if zipped else "")


def _holds(layout: Layout, odd: list[tuple[str, str]]) -> bool:
    """Whether any of these is in a file's rows, when its bytes are taken for UTF-8."""
    with open_bytes(layout.path) as stream:
        if b"\0" in stream.read(512):
            return True
    for number, data in enumerate(byte_blocks(layout.path)):
        text = data.decode(errors="replace")
        text = text if number else below_preamble(text, 1, layout)[1]
        if any(needed in text and re.search(pattern, text) for needed, pattern in odd):
            return True
    return False


def _transcript(part: Part, scratch: AnyPath) -> AnyPath:
    """Write the rows as Parquet: first the sound ones of each batch, and then its faults."""
    copy, names = scratch / f"{uuid4().hex}.parquet", [*part.positions, "fault"]
    schema = pa.schema([*((name, pa.string()) for name in names), ("line", pa.int64())])
    with copy.open("wb") as file, parquet.ParquetWriter(file, schema, use_dictionary=False) as to:
        for cells, lines, faults in part.batches():
            numbers = np.arange(lines.start, lines.stop) if isinstance(lines, range) else lines
            sound = [*cells, pa.nulls(len(lines), pa.string()), from_numpy(numbers)]
            to.write_table(pa.Table.from_arrays(sound, schema=schema))
            if faults:
                wrong = [{"fault": cause, "line": line} for line, cause in faults.items()]
                to.write_table(pa.Table.from_pylist(wrong, schema))
    return copy


def _origin(line: Column | None = None, text: Column | None = None) -> Column:
    """What is known of a row's place. Origins sort in the order of the rows in their files."""
    return sql.struct(
        sql.input_file_name().alias("file"),
        sql.lit(line).cast("long").alias("line"),
        sql.input_file_block_start().alias("block"),
        sql.monotonically_increasing_id().alias("order"),
        sql.lit(text).cast("string").alias("text"),
    ).alias("origin")


def _lines(spark: SparkSession, parts: list[Part]) -> DataFrame:
    text = spark.read.text([literal_path(part.path.resolve()) for part in parts])
    rows = text.where(~sql.col("value").isin(["", *parts[0].layout.preamble]))
    return rows.select("value", _origin(text=sql.col("value")))


def _read(spark: SparkSession, parts: list[Part]) -> DataFrame:
    first = parts[0]
    if first.layout.format != "parquet":
        return (_delimited if first.layout.format == "text" else _json)(_lines(spark, parts), first)
    frame = spark.read.parquet(*(literal_path(part.path.resolve()) for part in parts))
    cells = [
        sql.col(f"`{name.replace('`', '``')}`").cast("string").alias(role)
        for role, name in first.columns.items()
    ]
    origin = _origin(line=sql.col("_metadata.row_index") + 1)
    return frame.select(*cells, sql.lit(None).cast("string").alias("fault"), origin)


def _delimited(lines: DataFrame, part: Part) -> DataFrame:
    """Spark's CSV parser on each line, which keeps the line's text at hand to find its place."""
    line, width, mark = sql.col("value"), part.layout.width, re.escape(part.layout.separator)
    schema = ", ".join(f"`{name}` string" for name in [*range(width), _CORRUPT])
    options = _CSV | {"sep": part.layout.separator, "columnNameOfCorruptRecord": _CORRUPT}
    rows = lines.select(line, sql.from_csv(line, schema, options).alias("row"), "origin")
    cells = [sql.col("row")[str(at)] for at in range(width)]
    # Spark also calls a row corrupt that is empty, or has trailing separators.
    bare = sql.regexp_replace(
        sql.regexp_replace(line, f'(?<![^{mark}])""(?!")', ""), '"[^"]*"', "x"
    )
    found = sql.regexp_count(bare, sql.lit(mark)) + 1
    used = sql.regexp_replace(bare, rf"[{mark} \t]+$", "")
    ragged = (found < width) | (sql.regexp_count(used, sql.lit(mark)) >= width)
    cause = sql.format_string(f"expected {width} fields and found %d: '%.80s'", found, line)
    fault = sql.when(sql.col("row")[_CORRUPT].isNotNull() & (used != "") & ragged, cause)
    named = [cells[at].alias(role) for role, at in part.positions.items()]
    rows = rows.select(*named, fault.alias("fault"), "origin", sql.coalesce(*cells).alias("any"))
    return rows.where(sql.coalesce("any", "fault").isNotNull()).drop("any")


def _json(lines: DataFrame, part: Part) -> DataFrame:
    line, paths = sql.col("value"), [part.layout.keys[at] for at in part.positions.values()]
    schema = _json_schema([*paths, (_CORRUPT,)])
    parsed = sql.from_json(line, schema, {"columnNameOfCorruptRecord": _CORRUPT})
    rows = lines.where(line.rlike(r"\S")).select(line, parsed.alias("object"), "origin")
    found = sql.col("object")
    broken = found.isNull() | found[_CORRUPT].isNotNull() | line.rlike(_TEXT_AFTER_OBJECT)
    fault = sql.when(broken, "is not one whole JSON object")
    cells = [reduce(getitem, path, found) for path in paths]
    for cell, name in zip(cells, part.columns.values(), strict=True):
        # Spark gives a nested value as its JSON text, which differs from a string by a quote.
        first = sql.left(cell, sql.lit(1))
        nested = first.isin("[", "{") & ~line.contains(sql.concat(sql.lit('"'), first))
        fault = fault.when(nested, f"{name} is a list or an object")
    named = [cell.alias(role) for cell, role in zip(cells, part.positions, strict=True)]
    return rows.select(*named, fault.alias("fault"), "origin")


def _json_schema(paths: list[tuple[str, ...]]) -> StructType:
    fields = []
    for key in dict.fromkeys(path[0] for path in paths):
        inner = [path[1:] for path in paths if path[0] == key and path[1:]]
        fields.append(StructField(key, _json_schema(inner) if inner else StringType()))
    return StructType(fields)
