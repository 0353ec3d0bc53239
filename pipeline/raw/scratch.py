"""Stand-ins for the files that Spark would misread or refuse."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet

from ...instances.hadoop import HadoopPath
from ...instances.paths import AnyPath, literal_path, remove_tree, spark_path
from ...instances.text.files import is_gzip, open_bytes

_BATCH = 1 << 16
_SPARK_CODECS = (".gz", ".bz2", ".deflate", ".lz4", ".snappy", ".zst", ".zstd", ".gzip")


class Scratch:
    """A folder of stand-ins, and the way from each path that Spark reads to the user's file."""

    def __init__(self, folder: AnyPath) -> None:
        self._folder = folder
        self._originals: dict[HadoopPath, AnyPath] = {}
        self._numbers = count()

    def original(self, uri: str) -> AnyPath:
        return self._originals[_key(unquote(uri))]

    def readable(self, path: AnyPath) -> str:
        """The file itself, or a stand-in where Spark would hide it or take the wrong codec."""
        real, suffix = path.resolve(), ".gz" if is_gzip(path) else ""
        codec = real.suffix.lower() if real.suffix.lower() in _SPARK_CODECS else ""
        if (
            codec == suffix
            and real.name[0] not in "._"
            and ":" not in str(_key(spark_path(real)).path)
        ):
            return self._register(real, path)
        stand_in = self._fresh(suffix)
        if isinstance(stand_in, Path) and isinstance(real, Path):
            stand_in.symlink_to(real)
        else:
            with real.open("rb") as source, stand_in.open("wb") as target:
                shutil.copyfileobj(source, target)
        return self._register(stand_in, path)

    def unzipped(self, path: AnyPath) -> str:
        """The file, without gzip around it."""
        if not is_gzip(path):
            return self.readable(path)
        copy = self._fresh("")
        with open_bytes(path) as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        return self._register(copy, path)

    def transcript(self, path: AnyPath, names: Sequence[str], rows: Iterator[Sequence[Any]]) -> str:
        """Write rows of `path` as Parquet. Each is its ``line``, then text for each name."""
        schema = pa.schema([("line", pa.int64()), *((name, pa.string()) for name in names)])
        copy = self._fresh(".parquet")
        with copy.open("wb") as file, parquet.ParquetWriter(file, schema) as writer:
            while batch := list(islice(rows, _BATCH)):
                writer.write_table(pa.table(list(zip(*batch, strict=True)), schema=schema))
        return self._register(copy, path)

    def _fresh(self, suffix: str) -> AnyPath:
        return self._folder / f"input-{next(self._numbers)}{suffix}"

    def _register(self, actual: AnyPath, original: AnyPath) -> str:
        self._originals[_key(spark_path(actual))] = original
        return literal_path(actual)


@contextmanager
def scratch_in(folder: AnyPath) -> Iterator[Scratch]:
    own = folder / "scratch"
    own.mkdir()
    try:
        yield Scratch(own)
    finally:
        remove_tree(own)


def _key(uri: str) -> HadoopPath:
    """The same for ``file:/a`` and ``file:///a``."""
    parsed = HadoopPath.parse(uri)
    return HadoopPath(parsed.root.removesuffix("//"), parsed.path)
