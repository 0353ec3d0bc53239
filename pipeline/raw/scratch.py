"""Stand-ins for the files that Spark would misread or refuse."""

import re
import shutil
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

import pyarrow as pa
from pyarrow import parquet

from ...instances.text.files import is_gzip, open_bytes

_BATCH = 1 << 16
_SPARK_CODECS = (".gz", ".bz2", ".deflate", ".lz4", ".snappy", ".zst", ".zstd", ".gzip")


class Scratch:
    """A folder of stand-ins, and the way from each path that Spark reads to the user's file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._originals: dict[str, Path] = {}

    def original(self, uri: str) -> Path:
        return self._originals[unquote(urlparse(uri).path)]

    def readable(self, path: Path) -> str:
        """The file itself, or a link where Spark would hide it or take the wrong codec for it."""
        real, suffix = path.resolve(), ".gz" if is_gzip(path) else ""
        codec = real.suffix.lower() if real.suffix.lower() in _SPARK_CODECS else ""
        if codec == suffix and real.name[0] not in "._" and ":" not in str(real):
            return self._register(real, path)
        link = self._fresh(suffix)
        link.symlink_to(real)
        return self._register(link, path)

    def unzipped(self, path: Path) -> str:
        """The file, without gzip around it."""
        if not is_gzip(path):
            return self.readable(path)
        copy = self._fresh("")
        with open_bytes(path) as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        return self._register(copy, path)

    def transcript(self, path: Path, names: Sequence[str], rows: Iterator[Sequence[Any]]) -> str:
        """Write rows of `path` as Parquet. Each is its ``line``, then text for each name."""
        schema = pa.schema([("line", pa.int64()), *((name, pa.string()) for name in names)])
        copy = self._fresh(".parquet")
        with parquet.ParquetWriter(copy, schema) as writer:
            while batch := list(islice(rows, _BATCH)):
                writer.write_table(pa.table(list(zip(*batch, strict=True)), schema=schema))
        return self._register(copy, path)

    def _fresh(self, suffix: str) -> Path:
        return self._folder / f"input-{len(list(self._folder.iterdir()))}{suffix}"

    def _register(self, actual: Path, original: Path) -> str:
        self._originals[str(actual)] = original
        return literal_path(actual)


def literal_path(path: Path) -> str:
    """An absolute local path for Spark's readers, which take brackets and stars for a pattern."""
    return "file:" + re.sub(r"([\\\[\]{}*?])", r"\\\1", str(path))
