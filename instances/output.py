"""Folders and files that appear whole or not at all.

They replace only an earlier output of ours that nobody has edited, and take over its permissions.
"""

import ctypes
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeVar

from ..core.errors import InputError
from .paths import AnyPath, is_inside, remove_tree

Kind = Literal["instance", "plan"]
Folder = TypeVar("Folder", bound=AnyPath)

RECEIPT = ".pubsubopt.json"
"""Lists what we wrote into a folder, with a digest of each file."""
SEAL = "pubsubopt-checksum-0000000000000000"
"""Stands in the text of a single file, and gets the digest of that text as it is written."""

_SEAL = re.compile(rb"pubsubopt-checksum-[0-9a-f]{16}")
_LITTER = re.compile(r"\.DS_Store|Thumbs\.db|\..*\.crc")
_HEAD = 4096
_REMOTE_HEAD = 1 << 16
_HERE, _EXCHANGE = -100, 2
"""AT_FDCWD, and RENAME_EXCHANGE or RENAME_SWAP."""


def require_replaceable(
    out: AnyPath, kind: Kind, inputs: Iterable[AnyPath] = (), kept: Collection[str] = ()
) -> list[str]:
    """Raise unless a folder of this kind can be written at `out` without losing a user's work.

    `kept` names the files whose edits the caller carries over into the new folder. Gives those of
    them that the user has edited or added.
    """
    with _writing(out):
        _require_place(out, inputs)
        return _require_unedited(out, kind, kept)


@contextmanager
def staged_folder(
    out: Folder, kind: Kind, inputs: Iterable[AnyPath] = (), kept: Collection[str] = ()
) -> Iterator[Folder]:
    """Yield an empty folder beside `out`, and move it there once the block has succeeded."""
    with _writing(out):
        _require_place(out, inputs)
        target: Any = out.resolve()
        with _stage(target) as stage:
            yield stage
            digests = {name: _digest(it) for name, it in _contents(stage) if it.is_file()}
            digests |= dict.fromkeys(_require_unedited(out, kind, kept), "edited")
            files = sorted(entry.name for entry in stage.iterdir())
            receipt = {"kind": kind, "files": files, "digests": digests}
            (stage / RECEIPT).write_text(json.dumps(receipt) + "\n")
            if target.exists():
                _inherit_permissions(stage, target)
            _swap(stage, target)


def is_taken(path: AnyPath) -> bool:
    """Whether writing there would replace anything."""
    return any(_contents(path)) if path.is_dir() else path.exists() and path.stat().st_size > 0


def reserve_beside(path: Folder, folder: bool) -> Folder:
    """A new, empty and private ``plan.progress`` for ``plan``, or ``a.progress.csv`` for ``a.csv``.

    The progress of an earlier run is work too, so the name is numbered where it is in use.
    """
    suffix = "" if folder else path.suffix
    stem = f"{path.name.removesuffix(suffix)}.progress"
    names = (stem + (f"-{number}" if number > 1 else "") + suffix for number in count(1))
    with _writing(path):
        free: Any = next(each for each in map(path.with_name, names) if not each.exists())
        if folder:
            free.mkdir(0o700)
        else:
            free.touch(0o600)
    return free


@contextmanager
def _writing(out: AnyPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{out}: cannot write: {error.strerror or error}") from error


def _require_place(out: AnyPath, inputs: Iterable[AnyPath]) -> None:
    target = _require_access(out) if isinstance(out, Path) else out.resolve()
    for source in (each for given in inputs for each in _with_links(given)):
        if is_inside(source, target):
            raise InputError(f"{out}: writing there would replace the input {source}")
    if not target.exists():
        return
    if isinstance(target, Path) and (os.path.ismount(target) or target.samefile(".")):
        raise InputError(
            f"{out}: is the working directory or a mount point, which cannot be replaced. "
            "Name a folder inside it"
        )
    if not target.is_dir():
        raise InputError(f"{out}: is a file, and the output is a folder")


def _with_links(source: AnyPath) -> list[AnyPath]:
    """An input, and those of its tables that are links to elsewhere."""
    inside = source.glob("*.*") if isinstance(source, Path) else ()
    return [source, *(entry for entry in inside if entry.is_symlink())]


def _require_access(out: Path) -> Path:
    """The real path. A rename would replace even what its owner has made read-only."""
    with suppress(FileNotFoundError, NotADirectoryError):
        out.stat()  # for a loop of links this raises OSError, and `resolve` does not
    target = out.resolve()
    existing = next((folder for folder in target.parents if folder.exists()), target)
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"{out}: cannot write into {existing}")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"{out}: is read-only")
    return target


def _require_unedited(out: AnyPath, kind: Kind, kept: Collection[str]) -> list[str]:
    """Return those of the `kept` files that were edited.

    An old receipt has no digests. It was written last, so a file newer than it was edited.
    """
    if not out.exists():
        return []
    listed, digests, edited = {RECEIPT}, None, []
    with suppress(OSError, ValueError, KeyError, TypeError):
        receipt = json.loads((out / RECEIPT).read_text())
        listed = {RECEIPT, *receipt["files"]} if receipt["kind"] == kind else listed
        digests = dict(receipt["digests"])
    advice = "Choose another folder, or remove this one yourself"
    for name, entry in _contents(out):
        if name.partition("/")[0] not in listed and not (name in kept and len(listed) > 1):
            raise InputError(
                f"{out}: holds {name}, which is not part of an earlier {kind} that pubsubopt "
                f"wrote. {advice}"
            )
        if name == RECEIPT or entry.is_dir():
            continue
        if digests is None:
            changed = name not in listed or entry.stat().st_mtime > (out / RECEIPT).stat().st_mtime
        else:
            changed = digests.get(name) != _digest(entry)
        if changed and name not in kept:
            raise InputError(f"{out}: {name} was changed after pubsubopt wrote it. {advice}")
        if changed:
            edited.append(name)
    return edited


def _contents(folder: AnyPath, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The files and folders at any depth, each with its name from the top."""
    for entry in sorted(folder.iterdir(), key=str):
        if not _LITTER.fullmatch(entry.name):
            yield prefix + entry.name, entry
            if entry.is_dir():
                yield from _contents(entry, f"{prefix}{entry.name}/")


def _digest(file: AnyPath) -> str:
    """A file at a URI goes by its size and its start, lest a cluster's output cross the driver."""
    stream: Any
    with file.open("rb") as stream:
        if isinstance(file, Path):
            return hashlib.file_digest(stream, "sha256").hexdigest()
        return f"{file.stat().st_size}:{hashlib.sha256(stream.read(_REMOTE_HEAD)).hexdigest()}"


@contextmanager
def _stage(target: Any) -> Iterator[Any]:
    """A folder beside the target, which is private if there is an earlier output.

    Its name has no leading dot or underscore: Spark takes such paths for hidden.
    """
    stage = target.with_name(f"pubsubopt-partial-{uuid.uuid4().hex[:8]}")
    try:
        stage.mkdir(0o700 if target.exists() else 0o777, parents=True)
        yield stage
    finally:
        remove_tree(stage)


def _inherit_permissions(stage: AnyPath, earlier: AnyPath) -> None:
    """What has no namesake in the earlier folder follows the most private of its kind there."""
    before = dict(_contents(earlier))
    by_privacy = sorted([earlier, *before.values()], key=lambda it: -(it.stat().st_mode & 0o77))
    most_private = {entry.is_dir(): entry for entry in by_privacy}
    for name, entry in _contents(stage):
        alike = name in before and before[name].is_dir() == entry.is_dir()
        if model := before[name] if alike else most_private.get(entry.is_dir()):
            _copy_permissions(model, entry)
    _copy_permissions(earlier, stage)


def _copy_permissions(model: Any, path: AnyPath) -> None:
    """Where the group cannot be kept, ours does not get what that one was allowed."""
    facts = model.stat()
    mode = facts.st_mode & 0o7777
    try:
        if isinstance(path, Path):
            shutil.copystat(model, path)  # this brings the access control list, and the old times
            os.utime(path)
            os.chown(path, facts.st_uid if os.geteuid() == 0 else -1, facts.st_gid)
        elif path.stat().group != facts.group:
            path.set_group(facts.group)
    except OSError:
        mode &= ~0o070
    path.chmod(mode)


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
        advice = "Choose another name, or remove it yourself"
        with _writing(path):
            if not _require_access(path).exists():
                return
            if not (path.is_file() and self._is_marked(path)):
                raise InputError(
                    f"{path}: is there already, and is no {self.name} that pubsubopt wrote. "
                    + advice
                )
            if _sealed(content := path.read_bytes()) != content:
                raise InputError(f"{path}: was changed after pubsubopt wrote it. {advice}")

    def write(self, path: Path, text: str) -> None:
        self.require_writable(path)
        target = path.resolve()
        with _writing(path), _stage(target) as stage:
            file = stage / target.name
            file.write_bytes(_sealed(text.encode(self.encoding, "backslashreplace")))
            if target.exists():
                _copy_permissions(target, file)
            file.replace(target)

    def _is_marked(self, path: Path) -> bool:
        with path.open("rb") as stream:
            head = stream.read(_HEAD)
        return not head or self.mark.encode() in head


def _sealed(content: bytes) -> bytes:
    """With the digest of all the rest in its seal. A file without a seal stays as it is."""
    digest = hashlib.sha256(_SEAL.sub(b"", content, 1)).hexdigest()[:16]
    return _SEAL.sub((SEAL[:-16] + digest).encode(), content, 1)
