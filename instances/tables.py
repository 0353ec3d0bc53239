"""The tables of instance and plan folders, as CSV or Parquet. Reading them starts no JVM."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Literal

import pyarrow as pa

from ..core.errors import InputError
from ..core.table import Column, Table
from .text.files import parts
from .text.names import find_columns
from .text.reader import read_text
from .text.writer import write_csv

Reader = Callable[[Path, Sequence[Column]], Table]


def find_table(folder: Path, name: str) -> Path | None:
    """``NAME.csv`` or ``NAME.parquet`` in the folder, each a file or a folder of parts."""
    paths = [folder / f"{name}.csv", folder / f"{name}.parquet"]
    found = [path for path in paths if path.exists()]
    if len(found) > 1:
        raise InputError(f"{folder}: holds both {name}.csv and {name}.parquet. Remove one of them")
    return found[0] if found else None


def read_table(path: Path, columns: Sequence[Column], read: Reader | None = None) -> Table:
    """The listed columns under their own names: ids as they are, and numbers as float64.

    An optional column that the file lacks is left out, and so is any column not listed. Each
    file is `read` as the path's suffix says, unless a reader is given.
    """
    read = read or (read_parquet if path.suffix == ".parquet" else read_text)
    tables = [table for part in parts(path) if (table := read(part, columns)).data.num_columns]
    if not tables:
        header = ", ".join(column.name for column in columns if not column.optional)
        raise InputError(f"{path}: is empty. Even a table without rows names its columns: {header}")
    return tables[0] if path.is_file() else _joined(path, tables)


def write_table(
    folder: Path, name: str, table: pa.Table, format: Literal["csv", "parquet"]
) -> Path:
    """Write ``NAME.csv`` or ``NAME.parquet`` so that `read_table` gives the same ids back."""
    path = folder / f"{name}.{format}"
    if format == "csv":
        write_csv(path, table)
    else:
        from pyarrow import parquet

        # Without Arrow's own schema, a dictionary column reads back as plain text everywhere.
        parquet.write_table(table, path, write_statistics=False, store_schema=False)
    return path


def read_parquet(path: Path, columns: Sequence[Column]) -> Table:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            names = file.schema_arrow.names
            found = find_columns(path, names, columns)
            data = file.read([names[at] for at in found.values()])
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: cannot be read as Parquet: {error}") from error
    cells = [_typed(path, column, data.column(names[at])) for column, at in found.items()]
    return Table(pa.Table.from_arrays(cells, [column.name for column in found]), str(path))


def _typed(path: Path, column: Column, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.kind == "id":
        return cells
    try:
        return cells.cast(pa.float64(), safe=False)
    except pa.ArrowException as error:
        raise InputError(f"{path}: column {column.name!r} must hold numbers: {error}") from error


def _joined(path: Path, tables: list[Table]) -> Table:
    """The parts of a folder as one table, whose rows keep their places in the parts."""
    first = tables[0]
    for table in tables:
        if table.data.column_names != first.data.column_names:
            raise InputError(f"{table.source}: its columns differ from those of {first.source}")
    try:
        data = pa.concat_tables([table.data for table in tables], promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"{path}: its parts hold different types: {error}") from error
    starts = list(accumulate(map(len, tables), initial=0))

    def locate(row: int) -> str:
        part = bisect_right(starts, row) - 1
        return tables[part].where(row - starts[part])

    return Table(data, str(path), locate)
