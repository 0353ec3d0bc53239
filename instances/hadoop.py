"""A path on any file system that Spark knows, with the part of `pathlib.Path` that we use.

It goes through the Hadoop client of the running Spark session, so it has that session's
connectors and credentials. Naming a path needs no session.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from types import SimpleNamespace
from typing import IO, Any, Literal

from ..core.errors import InputError

_BUFFER = 1 << 18


@dataclass(frozen=True, order=True)
class HadoopPath:
    """`root` is a scheme with its authority, such as ``hdfs://name:8020``. Faults are OSErrors."""

    root: str
    path: PurePosixPath

    @classmethod
    def parse(cls, uri: str) -> "HadoopPath":
        """As in Hadoop, the text is literal: ``%20`` is no blank."""
        root, path = re.findall(r"([^:]+:(?://[^/]*)?)/*(.*)", uri, re.DOTALL)[0]
        return cls(root, PurePosixPath("/", path))

    def __str__(self) -> str:
        return f"{self.root}{self.path}"

    def __truediv__(self, name: str) -> "HadoopPath":
        return replace(self, path=self.path / name)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def suffix(self) -> str:
        return self.path.suffix

    @property
    def parent(self) -> "HadoopPath":
        return replace(self, path=self.path.parent)

    def with_name(self, name: str) -> "HadoopPath":
        return replace(self, path=self.path.parent / name)

    def resolve(self) -> "HadoopPath":
        with self._client() as (files, own):
            return self.parse(files.makeQualified(own).toString())

    def exists(self) -> bool:
        with self._client() as (files, own):
            return files.exists(own)

    def is_file(self) -> bool:
        with self._client() as (files, own):
            return files.isFile(own)

    def is_dir(self) -> bool:
        with self._client() as (files, own):
            return files.isDirectory(own)

    def stat(self) -> SimpleNamespace:
        with self._client() as (files, own):
            status = files.getFileStatus(own)
            return SimpleNamespace(
                st_size=status.getLen(),
                st_mtime=status.getModificationTime() / 1000,
                st_mode=status.getPermission().toShort(),
                group=status.getGroup(),
            )

    def chmod(self, mode: int) -> None:
        with self._client() as (files, own):
            permission = _class("permission.FsPermission")(f"{mode & 0o1777:04o}")
            files.setPermission(own, permission)

    def set_group(self, group: str) -> None:
        with self._client() as (files, own):
            files.setOwner(own, None, group)

    def iterdir(self) -> list["HadoopPath"]:
        with self._client() as (files, own):
            return [self / entry.getPath().getName() for entry in files.listStatus(own)]

    def matches(self) -> list["HadoopPath"]:
        """What this path stands for as a pattern."""
        with self._client() as (files, own):
            return [self.parse(entry.getPath().toString()) for entry in files.globStatus(own) or ()]

    def mkdir(self, mode: int = 0o777, parents: Literal[True] = True) -> None:
        with self._client() as (files, own):
            if not files.mkdirs(own):
                raise OSError(0, f"cannot make the folder {self}")
        if mode != 0o777:
            self.chmod(mode)

    def rename(self, target: Any) -> None:
        with self._client() as (files, own), target._client() as (_, other):
            if not files.rename(own, other):
                raise OSError(0, f"cannot rename {self} to {target}")

    def remove_tree(self) -> None:
        with self._client() as (files, own):
            files.delete(own, True)

    def open(self, mode: Literal["rb", "wb"]) -> IO[bytes]:
        with self._client() as (files, own):
            if mode == "wb":
                return io.BufferedWriter(_Writer(files.create(own, True)), _BUFFER)
            return io.BufferedReader(_Reader(files.open(own), self.stat().st_size), _BUFFER)

    def read_text(self, encoding: str = "utf-8") -> str:
        with self.open("rb") as stream:
            return stream.read().decode(encoding)

    def write_text(self, text: str, encoding: str = "utf-8") -> None:
        with self.open("wb") as stream:
            stream.write(text.encode(encoding))

    @contextmanager
    def _client(self) -> Iterator[tuple[Any, Any]]:
        """Hadoop's file system for this path, and its form of the path."""
        from pyspark.sql import SparkSession

        spark: Any = SparkSession.active()
        if not hasattr(spark, "sparkContext"):
            raise InputError(
                f"{self}: Spark Connect cannot open a folder at a URI. Read the tables with "
                "spark.read and pass those, and write a plan's from result.tables()"
            )
        with _as_os_error():
            own = _class("Path")(str(self))
            yield own.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf()), own


def _class(name: str) -> Any:
    from pyspark.sql import SparkSession

    return getattr(SparkSession.active()._jvm, f"org.apache.hadoop.fs.{name}")


@contextmanager
def _as_os_error() -> Iterator[None]:
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        yield
    except Py4JJavaError as error:
        raise OSError(0, error.java_exception.getMessage() or str(error.java_exception)) from error
    except PySparkException as error:
        raise OSError(0, str(error)) from error


class _Stream(io.RawIOBase):
    def __init__(self, stream: Any) -> None:
        self._stream, self._position = stream, 0

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        if not self.closed:
            super().close()
            with _as_os_error():
                self._stream.close()


class _Reader(_Stream):
    def __init__(self, stream: Any, size: int) -> None:
        super().__init__(stream)
        self._size = size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        with _as_os_error():
            self._stream.seek(self._position)
            data = self._stream.readNBytes(min(len(buffer), _BUFFER))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class _Writer(_Stream):
    def writable(self) -> bool:
        return True

    def write(self, buffer: Any) -> int:
        data = bytes(buffer[:_BUFFER])
        with _as_os_error():
            self._stream.write(data, 0, len(data))
        self._position += len(data)
        return len(data)
