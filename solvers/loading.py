"""From a folder, or from tables in memory, to an instance of the problem that they name."""

import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ..core.errors import InputError, require_known, unknown_name
from ..core.table import Column, Table
from ..instances.catalogue import with_vm
from ..instances.folders import require_folder
from ..instances.footprint import require_memory
from ..instances.memory import as_table
from ..instances.paths import parse_path
from ..instances.settings import SETTINGS, read_settings
from ..instances.tables import find_table, open_table
from ..instances.text.dialect import Dialect
from ..problems.base import Instance
from ..problems.parameters import flag
from ..problems.registry import PARAMETERS, PROBLEMS, parse_parameters
from ..problems.units import LIMITS
from .log import log
from .machine_types import EachType
from .problem import find_problem

EXAMPLES = Path(__file__).parents[1] / "instances" / "examples"
"""``optima.toml`` there gives the optimum of each."""


def load(
    folder: str | os.PathLike[str], problem: str | None = None, **parameters: Any
) -> Instance[Any]:
    """Read an instance folder. `problem` and the parameters win over its ``instance.toml``.

    The keywords `separator` and `decimal` say how its text tables are written.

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
        require_memory(folder, find_problem(named).footprint)

    @cache
    def table(name: str, columns: Sequence[Column]) -> Table | None:
        path = find_table(folder, name)
        return None if path is None else open_table(path, columns, dialect_of(given))

    return from_folder(str(folder), settings, table, problem, given, defaults)


def dialect_of(given: Mapping[str, Any]) -> Dialect:
    """How the tables are written, by the keywords that are `given` beside the parameters."""
    return Dialect(given.get("separator"), given.get("decimal"))


def from_folder(
    folder: str,
    settings: dict[str, Any],
    table: Callable[[str, Sequence[Column]], Table | None],
    problem: str | None,
    given: Mapping[str, Any],
    defaults: Mapping[str, Any] | None = None,
) -> Instance[Any]:
    """The instance of a folder's `settings` and tables, wherever these were read from."""
    known, file = ["problem", "format_version", *PARAMETERS], f"{folder}/{SETTINGS}"
    if unknown := [name for name in settings if name not in known]:
        raise InputError(f"{file}: {unknown_name('parameter', unknown[0], known)}")
    problem_in_file = settings.pop("problem", None)
    if problem is None and problem_in_file is None:
        raise InputError(
            f"{folder}: no problem is named. Give --problem ({', '.join(PROBLEMS)}), "
            f"or set it in {SETTINGS}"
        )
    kind, stored = (
        find_problem(problem or problem_in_file).instance,
        parse_parameters(settings, file),
    )

    if problem_in_file == "cluster" != kind.problem:
        log.warning("%s: %s reads no queue groups, copies or publishers.", folder, kind.problem)

    def build(parameters: dict[str, Any]) -> Instance[Any]:
        try:
            return kind.from_tables(lambda name: table(name, kind.schema[name]), parameters)
        except InputError as error:
            placed = str(error).startswith(folder)
            raise InputError(error if placed else f"{folder}: {error}") from None

    if "catalogue" in stored:
        stored["catalogue"] = str(Path(folder, stored["catalogue"]).absolute())
    instance = with_parameters(build, given, stored, defaults)
    if not getattr(instance, "first", instance).reads_machines_table:
        _account_for_fleet(folder, instance, {**(defaults or {}), **given})
    return instance


def _account_for_fleet(folder: str, instance: Instance[Any], given: Mapping[str, Any]) -> None:
    """The solve would not use a table of machines. Only the caller can have meant that."""
    if (fleet := find_table(parse_path(folder), "machines")) is None:
        return
    own = [name for name in ("machines", "vm", *LIMITS) if name in instance.parameters]
    own = own[:1] if "machines" in own else own
    if own and all(given.get(name) is None for name in own):
        raise InputError(
            f"{fleet}: this fleet would be ignored, as {instance.problem} takes its machines from "
            f"{own[0]} in {SETTINGS}. To confirm that, give {flag(own[0])} outright, or remove the "
            "table. To plan for the table's fleet, use --problem maxdatarcvd without machines"
        )
    log.warning("%s is not used by this %s solve.", fleet, instance.problem)


def from_tables(problem: str, **tables_and_parameters: Any) -> Instance[Any]:
    """Build an instance from its tables and parameters, named as in an instance folder.

    A table is an Arrow table, a pandas or Spark DataFrame, a dict of columns, or a list of rows.
    """
    kind = find_problem(problem).instance
    tables, parameters = {}, {}
    for name, value in tables_and_parameters.items():
        if name in kind.schema and not isinstance(value, numbers.Number | str | None):
            tables[name] = as_table(name, value, kind.schema[name])
        elif name in PARAMETERS:
            parameters[name] = value
        elif name in kind.schema:
            raise InputError(f"{name} must be a table, not {value!r}")
        else:
            raise InputError(unknown_name("table or parameter", name, [*kind.schema, *PARAMETERS]))
    return with_parameters(lambda parsed: kind.from_tables(tables.get, parsed), parameters)


def example_folder(name: str) -> Path:
    names = sorted(folder.name for folder in EXAMPLES.iterdir() if folder.is_dir())
    require_known("example", name, names)
    return EXAMPLES / name


def example(name: str = "mcss", **parameters: Any) -> Instance[Any]:
    """A bundled instance. Each problem has one of its own name."""
    return load(example_folder(name), **parameters)


def with_parameters(
    build: Callable[[dict[str, Any]], Instance[Any]],
    given: Mapping[str, Any],
    stored: Mapping[str, Any] | None = None,
    defaults: Mapping[str, Any] | None = None,
) -> Any:
    """A file's parameters may be meant for another problem, but each `given` one must count.

    A folder that leaves a question open still loads as it stands. Solving it asks.
    """
    dialect, given = dialect_of(given), {**given, "separator": None, "decimal": None}
    given = parse_parameters({name: value for name, value in given.items() if value is not None})
    if "catalogue" in given:
        given["catalogue"] = str(Path(given["catalogue"]).absolute())
    _require_same_period(given, stored or {})
    parameters, types = with_vm(stored or {}, given, defaults or {}, dialect)
    instance = build(next(iter(types.values()), parameters))
    if types and "vm" in instance.parameters:
        instance = EachType(instance, parameters, types)
    if unused := given.keys() - instance.parameters.keys():
        raise InputError(f"{flag(min(unused))} has no effect on this {instance.problem} instance")
    if given:
        instance.require_answers()
    return instance


def _require_same_period(given: Mapping[str, Any], stored: Mapping[str, Any]) -> None:
    recorded = stored.get("period")
    if recorded is not None and (asked := given.get("period", recorded)) != recorded:
        raise InputError(
            f"{SETTINGS} records that the rates are for {recorded:g} s, and --period would read "
            f"the same numbers as for {asked:g} s. Leave --period out. To rescale the rates, run "
            f"ingest with --period. If the record is wrong, correct period in {SETTINGS}"
        )
