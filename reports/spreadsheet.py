"""A sweep's rows as a CSV file in which a spreadsheet finds no formula."""

import csv
import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from .sweep import OUTCOME

_ENCODING = "utf-8-sig"
"""Without the byte order mark, Excel takes UTF-8 for the system's own encoding."""
_FORMULA_SIGNS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def require_writable(path: Path) -> None:
    """Raise unless the file can be written without replacing anything but an earlier sweep."""
    try:
        if not (path.resolve().parent.is_dir() and os.access(path.resolve().parent, os.W_OK)):
            raise InputError(f"{path}: cannot write into {path.resolve().parent}")
        if path.exists() and not (path.is_file() and _is_sweep(path)):
            raise InputError(
                f"{path}: is not the CSV of an earlier sweep. Choose another name, or remove it"
            )
    except (OSError, RuntimeError) as error:
        raise InputError(f"{path}: cannot write: {error}") from error


def write_rows(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """The file appears whole or not at all. Text is quoted, and numbers are not."""
    require_writable(path)
    header = list(dict.fromkeys(name for row in rows for name in row))
    stage = path.resolve().with_name(f"pubsubopt-partial-{uuid.uuid4().hex[:8]}")
    try:
        with stage.open("w", encoding=_ENCODING, errors="replace", newline="") as stream:
            writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerow(header)
            writer.writerows([_harmless(row.get(name)) for name in header] for row in rows)
        stage.replace(path.resolve())
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror or error}") from error
    finally:
        stage.unlink(missing_ok=True)


def _harmless(cell: Any) -> Any:
    return (
        f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_SIGNS) else cell
    )


def _is_sweep(path: Path) -> bool:
    with path.open(encoding=_ENCODING, errors="replace") as stream:
        header = stream.readline(4096)
    return header.startswith('"instance",') and ",".join(f'"{key}"' for key in OUTCOME) in header
