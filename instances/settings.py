"""``instance.toml``: the problem and its parameters."""

import json
import tomllib
from collections.abc import Mapping
from typing import Any

from ..core.errors import InputError
from ..core.version import FORMAT_VERSION
from .paths import AnyPath
from .text.files import entries

SETTINGS = "instance.toml"


def read_settings(folder: AnyPath) -> dict[str, Any]:
    """The folder's settings less ``format_version``, or none where it has no such file."""
    path = folder / SETTINGS
    if not path.exists():
        path = next((it for it in entries(folder) if it.name.lower() == SETTINGS), None)
        if path is None:
            return {}
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
    require_known_format(path, settings.pop("format_version", FORMAT_VERSION))
    return settings


def require_known_format(path: AnyPath, version: object) -> None:
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path}: format_version is {version!r}, and this release reads {FORMAT_VERSION}. "
            "A folder from a later release needs an upgrade of pubsubopt"
        )


def write_settings(folder: AnyPath, settings: Mapping[str, str | float]) -> None:
    """Write text and finite numbers, which TOML spells as JSON does."""
    entries = {"format_version": FORMAT_VERSION, **settings}
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in entries.items())
    (folder / SETTINGS).write_text("".join(lines), encoding="utf-8")
