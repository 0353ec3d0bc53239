"""A model as an MPS or LP file, for any other solver."""

import os
import shutil
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.model import Model
from ...instances.output import FileKind

_MODEL = FileKind("model", "Written by pubsubopt")
_COMMENT_AND_END = {".mps": ("*", b"ENDATA"), ".lp": ("\\", b"end")}


def require_model_path(path: Path) -> None:
    if path.suffix not in _COMMENT_AND_END:
        raise InputError(f"{path}: a model file's name must end in .mps or .lp")
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"{path}: must be a file in a folder that exists")
    _MODEL.require_writable(path)


def write_model(model: Model, path: Path) -> None:
    """Write the model as it was built, with its columns named after their blocks."""
    from . import with_highs

    try:
        highs: Any = with_highs.load(model)
        names = (f"{name}_{i}" for name, size in model.blocks for i in range(size))
        for column, name in enumerate(names):
            highs.passColName(column, name)
        with _MODEL.staged(path) as stage:
            bare = stage.with_stem("a" if stage.stem != "a" else "b")
            with_highs.require(highs.writeModel(str(bare)), "write the model")
            _copy_with_mark(bare, stage)
    except RuntimeError as error:
        raise InputError(f"{path}: cannot write: {error}") from error


def _copy_with_mark(bare: Path, marked: Path) -> None:
    """HiGHS reports success on a full disk, so the file must be seen to have its last line."""
    comment, end = _COMMENT_AND_END[bare.suffix]
    with bare.open("rb") as source, marked.open("wb") as target:
        source.seek(max(source.seek(0, os.SEEK_END) - 16, 0))
        if not source.read().rstrip().endswith(b"\n" + end):
            raise OSError("the file was cut short. The disk may be full")
        source.seek(0)
        target.write(f"{comment} {_MODEL.mark}\n".encode())
        shutil.copyfileobj(source, target)
