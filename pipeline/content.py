"""Raw brokers and interests to an instance. A solve holds them in memory, so they need no Spark."""

import json
from collections.abc import Sequence

import pyarrow as pa

from ..core.errors import InputError
from ..core.table import Column, Table
from ..instances.output import require_replaceable, staged_folder
from ..instances.parquet import read_parquet
from ..instances.paths import AnyPath
from ..instances.settings import SETTINGS
from ..instances.tables import read_table, write_table
from ..instances.text.files import find_encoding, lines
from ..instances.text.names import find_columns
from ..instances.text.reader import read_text
from ..problems.sa.instance import Sa
from .raw.source import format_of
from .report import ContentReport, Input
from .settings import Earlier


def ingest_content(brokers: AnyPath, interests: AnyPath, out: AnyPath) -> ContentReport:
    """Write the instance, after the same checks as when one is loaded."""
    paths = {"brokers": brokers, "interests": interests}
    require_replaceable(out, "instance", [brokers, interests], [SETTINGS])
    tables = {name: read_table(path, Sa.schema[name], _read_file) for name, path in paths.items()}
    instance = Sa.from_tables(tables.get, {})
    with staged_folder(out, "instance", [brokers, interests], [SETTINGS]) as folder:
        for name, table in instance.tables().items():
            write_table(folder, name, table, "parquet")
        Earlier.at(out).write(folder, instance.problem, None, measured=False)
    return ContentReport(
        out=str(out),
        subscribers=len(instance.interests),
        different_interests=len(instance.interests.distinct[0]),
        brokers=len(instance.tree) - 1,
        leaves=len(instance.tree.leaves),
        levels=int(instance.tree.depth.max()),
        network_dimensions=instance.tree.points.shape[1],
        event_dimensions=instance.interests.faces.shape[1] // 2,
        read={
            name: Input(path=str(paths[name]), columns={}, rows=len(table), malformed=0)
            for name, table in tables.items()
        },
    )


def _read_file(path: AnyPath, columns: Sequence[Column]) -> Table:
    return {"text": read_text, "parquet": read_parquet, "json": _read_json}[format_of(path)](
        path, columns
    )


def _read_json(path: AnyPath, columns: Sequence[Column]) -> Table:
    """JSON Lines. Every value is kept as the text that it was written as."""
    cells: dict[str, list[str | None]] = {}
    numbers: list[int] = []
    for number, line in lines(path, find_encoding(path)):
        if line.strip():
            for key, value in _json_row(f"{path}, line {number}", line).items():
                column = cells.setdefault(key, [])
                column.extend([*[None] * (len(numbers) - len(column)), value])
            numbers.append(number)
    keys, arrays = list(cells), {}
    for column, at in find_columns(path, keys, columns).items():
        own = cells[keys[at]]
        arrays[column.name] = pa.array(own + [None] * (len(numbers) - len(own)), pa.string())
    return Table(pa.table(arrays), str(path), lambda row: f"{path}, line {numbers[row]}")


def _json_row(place: str, line: str) -> dict[str, str | None]:
    try:
        row = json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise InputError(f"{place}: is not a JSON object. JSON Lines has one on each line")
    return {
        key: value if isinstance(value, str | None) else json.dumps(value)
        for key, value in row.items()
    }
