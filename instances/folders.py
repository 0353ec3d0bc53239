"""Instance folders: ``instance.toml`` and the tables."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ..core.errors import InputError, unknown_name
from ..core.pieces import Tables
from ..core.table import Column, Table
from ..problems.base import Instance, require_instance
from ..problems.parameters import PARAMETERS, flag, parse_parameters
from ..problems.registry import PROBLEMS, instance_class
from .catalogue import with_vm
from .footprint import require_memory
from .output import staged_folder
from .paths import AnyPath
from .settings import SETTINGS, read_settings, write_settings
from .tables import find_table, open_table, write_table

FORMATS = ("csv", "parquet")
LARGEST_CSV = 1_000_000
"""With more rows than this in a table, a folder is written as Parquet unless CSV is asked for."""


def load(
    folder: str | os.PathLike[str], problem: str | None = None, **parameters: Any
) -> Instance[Any]:
    """Read an instance folder. `problem` and the parameters win over its ``instance.toml``.

    Raises
    ------
    InputError
        With the file, the row and the cause.
    """
    if not isinstance(folder, str | os.PathLike):
        raise InputError(f"load takes the path of a folder, not {folder!r}")
    return load_with_defaults(Path(folder), problem, parameters, {})


def load_with_defaults(
    folder: Path, problem: str | None, given: Mapping[str, Any], defaults: Mapping[str, Any]
) -> Instance[Any]:
    """As `load`, with `defaults` for the parameters that neither the caller nor the file sets."""
    require_folder(folder, "an instance")
    settings = read_settings(folder)
    if (named := problem or settings.get("problem")) is not None:
        require_memory(folder, instance_class(named).problem)

    @cache
    def table(name: str, columns: Sequence[Column]) -> Table | None:
        path = find_table(folder, name)
        return None if path is None else open_table(path, columns)

    return from_folder(str(folder), settings, table, problem, given, defaults)


def from_folder(
    folder: str,
    settings: dict[str, Any],
    table: Callable[[str, Sequence[Column]], Table | None],
    problem: str | None,
    given: Mapping[str, Any],
    defaults: Mapping[str, Any] | None = None,
) -> Instance[Any]:
    """The instance of a folder's `settings` and tables, wherever these were read from."""
    known = ["problem", "format_version", *PARAMETERS]
    for name in (name for name in settings if name not in known):
        raise InputError(f"{folder}/{SETTINGS}: {unknown_name('parameter', name, known)}")
    problem_in_file = settings.pop("problem", None)
    if problem is None and problem_in_file is None:
        raise InputError(
            f"{folder}: no problem is named. Give --problem ({', '.join(PROBLEMS)}), "
            f"or set it in {SETTINGS}"
        )
    kind = instance_class(problem or problem_in_file)
    stored = parse_parameters(settings, f"{folder}/{SETTINGS}")

    def build(parameters: dict[str, Any]) -> Instance[Any]:
        try:
            return kind.from_tables(lambda name: table(name, kind.schema[name]), parameters)
        except InputError as error:
            placed = str(error).startswith(folder)
            raise InputError(error if placed else f"{folder}: {error}") from None

    if "catalogue" in stored:
        stored["catalogue"] = str(Path(folder, stored["catalogue"]).absolute())
    return with_parameters(build, given, stored, defaults)


def with_parameters(
    build: Callable[[dict[str, Any]], Instance[Any]],
    given: Mapping[str, Any],
    stored: Mapping[str, Any] | None = None,
    defaults: Mapping[str, Any] | None = None,
) -> Instance[Any]:
    """A file's parameters may be meant for another problem, but each `given` one must count."""
    given = parse_parameters({name: value for name, value in given.items() if value is not None})
    if "catalogue" in given:
        given["catalogue"] = str(Path(given["catalogue"]).absolute())
    instance = build(with_vm(stored or {}, given, defaults or {}))
    for name in given.keys() - instance.parameters.keys():
        raise InputError(f"{flag(name)} has no effect on this {instance.problem} instance")
    return instance


def save(
    instance: Instance[Any], folder: str | os.PathLike[str], format: str | None = None
) -> None:
    """Write an instance folder: tables as ``csv`` or ``parquet``, by default whichever suits."""
    require_instance(instance, "save")
    write_instance(instance, Path(folder), format)


def write_instance(instance: Instance[Any], out: AnyPath, format: str | None) -> None:
    with staged_folder(out, "instance") as stage:
        write_tables(stage, instance.tables_in_pieces(), format)
        write_settings(stage, {"problem": instance.problem, **instance.settings()})


def write_tables(folder: AnyPath, tables: Tables, format: str | None) -> None:
    require_format(format)
    large = any(table.num_rows > LARGEST_CSV for table in tables.values())
    parquet = format == "parquet" or (format is None and large)
    for name, table in tables.items():
        write_table(folder, name, table, "parquet" if parquet else "csv")


def require_format(format: str | None) -> None:
    if format is not None and format not in FORMATS:
        raise InputError(unknown_name("format", format, FORMATS))


def require_folder(path: AnyPath, kind: str) -> None:
    if not path.is_dir():
        cause = f"is a file, and {kind} is a folder" if path.exists() else "no such folder"
        raise InputError(f"{path}: {cause}")
