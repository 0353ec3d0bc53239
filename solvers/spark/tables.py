"""A table whose rows the shards make: as a DataFrame, or written by the tasks themselves."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import pyarrow as pa
from pyarrow import parquet
from pyspark.sql import DataFrame

from .shards import Shards


@dataclass(frozen=True)
class ShardedTable:
    """Its columns are the `texts` and then the `numbers`."""

    shards: Shards[Any]
    pieces: Callable[[Any], Iterable[pa.Table]]
    texts: tuple[str, ...]
    numbers: tuple[str, ...] = ()

    def frame(self) -> DataFrame:
        schema = ", ".join(f"{field.name} {field.type}" for field in self._schema)
        return self.shards.rows(partial(_typed, self._schema, self.pieces), schema)

    def write_parquet(self, folder: Path) -> bool:
        """Whether the driver sees every part. Arrow writes them much faster than the JVM does."""
        folder.mkdir()
        pieces = self.shards.map(partial(_typed, self._schema, self.pieces))
        written = pieces.map_numbered(partial(_write_part, folder, self._schema)).collect()
        for leftover in folder.glob(".*"):  # of a task that failed, and was run again
            leftover.unlink(missing_ok=True)
        return all(part.exists() for part in written)

    @property
    def _schema(self) -> pa.Schema:
        kinds = dict.fromkeys(self.texts, pa.string()) | dict.fromkeys(self.numbers, pa.float64())
        return pa.schema(kinds)


def frame_of(table: DataFrame | ShardedTable) -> DataFrame:
    return table.frame() if isinstance(table, ShardedTable) else table


def _typed(
    schema: pa.Schema, pieces: Callable[[Any], Iterable[pa.Table]], item: Any
) -> Iterator[pa.Table]:
    return (piece.cast(schema) for piece in pieces(item))


def _write_part(folder: Path, schema: pa.Schema, number: int, pieces: Iterable[pa.Table]) -> Path:
    """Under a hidden name first, as Spark may run a task twice. Readers skip such names."""
    part, hidden = folder / f"part-{number:07}.parquet", folder / f".{uuid4().hex}"
    if folder.is_dir():
        repeating = [name for name in schema.names if name not in ("subscriber", "topic")]
        options = {"use_dictionary": repeating, "write_statistics": False, "store_schema": False}
        with parquet.ParquetWriter(hidden, schema, **options) as writer:
            for piece in filter(len, pieces):
                writer.write_table(piece)
        hidden.replace(part)
    return part
