"""A model as an MPS or LP file, for any other solver."""

import tempfile
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.model import Model


def require_model_path(path: Path) -> None:
    if path.suffix not in (".mps", ".lp"):
        raise InputError(f"{path}: a model file's name must end in .mps or .lp")
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"{path}: must be a file in a folder that exists")


def write_model(model: Model, path: Path) -> None:
    """Write the model as it was built, with its columns named after their blocks."""
    from . import with_highs

    try:
        highs: Any = with_highs.load(model)
        names = (f"{name}_{i}" for name, size in model.blocks for i in range(size))
        for column, name in enumerate(names):
            highs.passColName(column, name)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            partial = Path(folder) / path.name
            with_highs.require(highs.writeModel(str(partial)), "write the model")
            partial.replace(path)
    except (OSError, RuntimeError) as error:
        raise InputError(f"{path}: cannot write: {error}") from error
