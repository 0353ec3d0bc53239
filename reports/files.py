"""Single files that appear whole or not at all, and replace only an earlier output of ours."""

import os
import uuid
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError

_HEAD = 4096


@dataclass(frozen=True)
class FileKind:
    """A file of this kind has the `mark` near its start."""

    name: str
    mark: str
    encoding: str = "utf-8"

    def require_writable(self, path: Path) -> None:
        try:
            existing = next(folder for folder in path.resolve().parents if folder.exists())
            if not existing.is_dir() or not os.access(existing, os.W_OK):
                raise InputError(f"{path}: cannot write into {existing}")
            if path.exists() and not (path.is_file() and self._is_ours(path)):
                raise InputError(
                    f"{path}: is there already, and is no {self.name} that pubsubopt wrote. "
                    "Choose another name, or remove it yourself"
                )
        except (OSError, RuntimeError, StopIteration) as error:
            cause = getattr(error, "strerror", None) or "it is no name for a file"
            raise InputError(f"{path}: cannot write: {cause}") from error

    def write(self, path: Path, text: str) -> None:
        self.require_writable(path)
        target = path.resolve()
        stage = target.with_name(f"pubsubopt-partial-{uuid.uuid4().hex[:8]}")
        try:
            stage.parent.mkdir(parents=True, exist_ok=True)
            stage.write_bytes(text.encode(self.encoding, "backslashreplace"))
            stage.replace(target)
        except OSError as error:
            raise InputError(f"{path}: cannot write: {error.strerror or error}") from error
        finally:
            stage.unlink(missing_ok=True)

    def _is_ours(self, path: Path) -> bool:
        with path.open("rb") as stream:
            head = stream.read(_HEAD)
        return not head or self.mark.encode() in head


GENERATOR = '<meta name="generator" content="pubsubopt'
REPORT = FileKind("report", GENERATOR)
ROWS = FileKind("table", '"status","stopped","objective"', "utf-8-sig")
"""Without the byte order mark, Excel takes UTF-8 for the system's own encoding."""
