"""Folders and files that appear whole or not at all, and replace only an earlier output of ours."""

import ctypes
import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from ..core.errors import InputError
from .paths import AnyPath, is_inside, remove_tree

Kind = Literal["instance", "plan"]
Folder = TypeVar("Folder", bound=AnyPath)

RECEIPT = ".pubsubopt.json"
"""Lists what we wrote into a folder. A folder with anything else in it is never replaced."""

_DESKTOP_LITTER = {".DS_Store", "Thumbs.db"}
_HEAD = 4096
_HERE, _EXCHANGE = -100, 2
"""AT_FDCWD, and RENAME_EXCHANGE or RENAME_SWAP."""


def require_replaceable(out: AnyPath, kind: Kind, inputs: Iterable[AnyPath] = ()) -> None:
    """Raise unless a folder of this kind can be written at `out` without losing a user's file."""
    try:
        _require_replaceable(out, kind, inputs)
    except (OSError, RuntimeError) as error:  # before Python 3.13, a loop of links is the latter
        raise InputError(f"{out}: cannot write: {getattr(error, 'strerror', error)}") from error


def _require_replaceable(out: AnyPath, kind: Kind, inputs: Iterable[AnyPath]) -> None:
    target = out.resolve()
    for source in (each for given in inputs for each in _with_links(given)):
        if is_inside(source, target):
            raise InputError(f"{out}: writing there would replace the input {source}")
    if isinstance(target, Path):
        if os.path.ismount(target) or (target.exists() and target.samefile(".")):
            raise InputError(
                f"{out}: is the working directory or a mount point, which cannot be replaced. "
                "Name a folder inside it"
            )
        _require_access(out, target)
    if not target.exists():
        return
    if not target.is_dir():
        raise InputError(f"{out}: is a file, and the output is a folder")
    foreign = {entry.name for entry in target.iterdir()} - _DESKTOP_LITTER - _ours(target, kind)
    if foreign:
        raise InputError(
            f"{out}: holds {min(foreign)}, which is not part of an earlier {kind} that pubsubopt "
            "wrote. Choose another folder, or remove this one yourself"
        )


def _with_links(source: AnyPath) -> list[AnyPath]:
    """An input, and those of its tables that are links to elsewhere."""
    inside = source.glob("*.*") if isinstance(source, Path) else ()
    return [source, *(entry for entry in inside if entry.is_symlink())]


def _require_access(out: AnyPath, target: Path) -> None:
    """A rename would replace even what its owner has made read-only."""
    existing = next(folder for folder in target.parents if folder.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"{out}: cannot write into {existing}")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"{out}: is read-only")


def _beside(target: Any) -> Any:
    """No leading dot or underscore: Spark takes such paths for hidden, and reads nothing there."""
    return target.with_name(f"pubsubopt-partial-{uuid.uuid4().hex[:8]}")


@contextmanager
def staged_folder(out: Folder, kind: Kind, inputs: Iterable[AnyPath] = ()) -> Iterator[Folder]:
    """Yield an empty folder beside `out`, and move it there once the block has succeeded."""
    require_replaceable(out, kind, inputs)
    target: Any = out.resolve()
    stage = _beside(target)
    try:
        stage.mkdir(parents=True)
        yield stage
        written = sorted(entry.name for entry in stage.iterdir())
        (stage / RECEIPT).write_text(json.dumps({"kind": kind, "files": written}) + "\n")
        require_replaceable(out, kind)
        _swap(stage, target)
    except OSError as error:
        raise InputError(f"{out}: cannot write: {error.strerror or error}") from error
    finally:
        remove_tree(stage)


def _ours(folder: AnyPath, kind: Kind) -> set[str]:
    try:
        receipt = json.loads((folder / RECEIPT).read_text())
        return {RECEIPT, *receipt["files"]} if receipt["kind"] == kind else set()
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system can: Linux and macOS, on most file systems."""
    library, names = ctypes.CDLL(None), (os.fsencode(first), os.fsencode(second))
    if hasattr(library, "renameat2"):
        return library.renameat2(_HERE, names[0], _HERE, names[1], _EXCHANGE) == 0
    return hasattr(library, "renamex_np") and library.renamex_np(*names, _EXCHANGE) == 0


def _swap(stage: Any, target: Any) -> None:
    if not target.exists():
        stage.rename(target)
        return
    if isinstance(target, Path) and _exchange(stage, target):
        return
    earlier = stage.with_name(stage.name.replace("partial", "earlier"))
    target.rename(earlier)
    try:
        stage.rename(target)
    except BaseException:
        earlier.rename(target)
        raise
    remove_tree(earlier)


@dataclass(frozen=True)
class FileKind:
    """A file of this kind has the `mark` near its start."""

    name: str
    mark: str
    encoding: str = "utf-8"

    def require_writable(self, path: Path) -> None:
        try:
            _require_access(path, path.resolve())
            if path.exists() and not (path.is_file() and self._is_ours(path)):
                raise InputError(
                    f"{path}: is there already, and is no {self.name} that pubsubopt wrote. "
                    "Choose another name, or remove it yourself"
                )
        except (OSError, RuntimeError, StopIteration) as error:
            cause = getattr(error, "strerror", None) or "it is no name for a file"
            raise InputError(f"{path}: cannot write: {cause}") from error

    @contextmanager
    def staged(self, path: Path) -> Iterator[Path]:
        """Yield a path in a new folder beside this one, and move its file here after the block."""
        self.require_writable(path)
        target = path.resolve()
        folder = _beside(target)
        try:
            folder.mkdir(parents=True)
            yield folder / path.name
            (folder / path.name).replace(target)
        except OSError as error:
            raise InputError(f"{path}: cannot write: {error.strerror or error}") from error
        finally:
            remove_tree(folder)

    def write(self, path: Path, text: str) -> None:
        with self.staged(path) as stage:
            stage.write_bytes(text.encode(self.encoding, "backslashreplace"))

    def _is_ours(self, path: Path) -> bool:
        with path.open("rb") as stream:
            head = stream.read(_HEAD)
        return not head or self.mark.encode() in head
