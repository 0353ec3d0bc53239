"""How each part of a source is to be read. Spark splits only what it is sure to split right."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as sql

from ...instances.paths import is_remote
from ...instances.text.fields import BLANKS
from ...instances.text.files import MAX_LINE, find_encoding
from ...instances.text.layout import Layout
from ...instances.text.survey import REMARK, simply_quoted, survey
from .scratch import Scratch
from .source import Part

_BY_SEVERITY = ("bare", "quoted", "irregular")


def by_form(
    spark: SparkSession, parts: Sequence[Part], scratch: Scratch
) -> Iterator[tuple[str, list[Part]]]:
    """Groups of parts that one scan can read, each with its form."""
    alike: dict[Any, list[Part]] = defaultdict(list)
    for part in parts:
        layout = part.layout and replace(part.layout, path=Path())
        alike[_evident_form(part), layout, part.names].append(part)
    for (form, *_), group in alike.items():
        if form is None:
            yield from _surveyed_on_spark(spark, group, scratch).items()
        else:
            yield form, group


def is_preamble(line: Column, layout: Layout) -> Column:
    return line.isin([above.rstrip("\r\n") for above in layout.preamble])


def _evident_form(part: Part) -> str | None:
    """None where only a scan can tell, and the file is not at the driver's hand."""
    layout = part.layout
    if part.format == "parquet":
        return "parquet"
    if not part.encoding.startswith("utf-8"):
        return "irregular" if layout else "encoded json"
    # Spark knows the preamble by its text, which in these files a row could share.
    if layout and (layout.entries is not None or (layout.width == 1 and layout.names)):
        return "irregular"
    if is_remote(part.path):
        return None
    return survey(layout) if layout else "json"


def _surveyed_on_spark(
    spark: SparkSession, parts: list[Part], scratch: Scratch
) -> dict[str, list[Part]]:
    """As `survey`, with its patterns, for parts that are written alike."""
    layout = parts[0].layout
    text = spark.read.text([scratch.readable(part.path) for part in parts])
    rated = text.select("_metadata.file_path", _severity(sql.col("value"), layout).alias("level"))
    worst = rated.where("level > 0").groupBy("file_path").max("level").collect()
    levels = {scratch.original(file): level for file, level in worst}
    groups: dict[str, list[Part]] = defaultdict(list)
    for part in parts:
        form = _BY_SEVERITY[levels.get(part.path, 0)]
        if form == "irregular":
            encoding = find_encoding(part.path)
            own = part.layout and replace(part.layout, encoding=encoding)
            part = replace(part, encoding=encoding, layout=own)
        if layout is None:
            form = "json" if part.encoding.startswith("utf-8") else "encoded json"
        groups[form].append(part)
    return groups


def _severity(line: Column, layout: Layout | None) -> Column:
    irregular = ~sql.is_valid_utf8(line)
    if layout is None:
        return sql.when(irregular, 2).otherwise(0)
    octets = sql.decode(line.cast("binary"), "ISO-8859-1")
    irregular |= line.contains("\0") | (sql.octet_length(line) >= MAX_LINE)
    if layout.separator == BLANKS:
        irregular |= line.contains('"')
    else:
        marked = line.contains("#") | line.contains("%")
        irregular |= marked & octets.rlike(REMARK.pattern.decode())
        quoting = rf"\A{simply_quoted(layout.separator).pattern.decode()}\z"
        irregular |= line.contains('"') & ~octets.rlike(quoting)
    level = sql.when(is_preamble(line, layout), 0).when(irregular, 2)
    return level.when(line.contains('"'), 1).otherwise(0)
