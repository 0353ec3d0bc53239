"""Paths as Spark's commands take them: local ones, and URIs of any file system that Spark knows."""

import glob
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

from ..core.errors import InputError
from .hadoop import HadoopPath

AnyPath = Path | HadoopPath

_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")
_WILDCARD = re.compile(r"[*?\[{]")


def parse_path(text: str | os.PathLike[str]) -> AnyPath:
    """A ``file:`` URI is a local path, with its ``%20`` decoded unless a file has that name."""
    text = os.fspath(text)
    if not _URI.match(text):
        return Path(text)
    uri = HadoopPath.parse(text)
    scheme, _, host = uri.root.partition(":")
    if scheme.lower() != "file":
        return uri
    if host not in ("", "//", "//localhost"):
        raise InputError(f"{text}: a file URI has three slashes, as in file:///data/follows.csv")
    return Path(uri.path) if os.path.lexists(uri.path) else Path(unquote(str(uri.path)))


def is_remote(*paths: AnyPath) -> bool:
    """Whether it takes a Spark session to reach any of these."""
    return any(isinstance(path, HadoopPath) for path in paths)


def spark_path(path: AnyPath) -> str:
    """For Spark's writers."""
    return f"file:{path.absolute()}" if isinstance(path, Path) else str(path)


def literal_path(path: AnyPath) -> str:
    """For Spark's readers, which take brackets and stars for a pattern."""
    return re.sub(r"([\\\[\]{}*?])", r"\\\1", spark_path(path))


def matches(pattern: AnyPath) -> list[AnyPath]:
    """What a path with wildcards stands for."""
    if not _WILDCARD.search(str(pattern)):
        return []
    if isinstance(pattern, HadoopPath):
        return [*pattern.matches()]
    names = {name for each in _alternatives(str(pattern)) for name in glob.glob(each)}  # noqa: PTH207
    return [*map(Path, names)]


def _alternatives(pattern: str) -> list[str]:
    """Spark's ``{a,b}``, spelled out."""
    found = re.fullmatch(r"(.*)\{([^{}]*)\}(.*)", pattern)
    if found is None:
        return [pattern]
    spelled = (found[1] + option + found[3] for option in found[2].split(","))
    return [each for text in spelled for each in _alternatives(text)]


def is_inside(path: AnyPath, folder: AnyPath) -> bool:
    """A folder is inside itself."""
    return f"{path.resolve()}/".startswith(f"{str(folder.resolve()).rstrip('/')}/")


def remove_tree(folder: AnyPath) -> None:
    """As much of it as can be removed."""
    if isinstance(folder, Path):
        shutil.rmtree(folder, ignore_errors=True)
        return
    with suppress(OSError):
        folder.remove_tree()


@contextmanager
def scratch_in(folder: AnyPath) -> Iterator[AnyPath]:
    """A temporary folder that Spark's executors can reach if they can reach this one."""
    scratch = folder / "scratch"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        remove_tree(scratch)
