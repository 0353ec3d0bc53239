"""Parquet tables. Opening one reads only its files' footers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..core.errors import InputError
from ..core.pieces import PIECE_ROWS, Pieces, pieces_of
from ..core.table import Column, Table
from .paths import AnyPath
from .text.files import is_gzip, open_bytes
from .text.names import find_columns


def read_parquet(path: AnyPath, columns: Sequence[Column]) -> Table:
    with open_parquet(path) as file:
        names = _names_in(file, path, columns)
        return Table(_typed(path, file.read(list(names.values())), names), str(path))


def count_parquet(path: AnyPath, columns: Sequence[Column]) -> int:
    """The rows of a file that has these columns."""
    with open_parquet(path) as file:
        _names_in(file, path, columns)
        return file.metadata.num_rows


def parquet_batches(
    path: AnyPath, columns: Sequence[Column], rows: int, skip: int = 0
) -> Iterator[Table]:
    """A file's rows but for the first `skip`, up to so many at a time."""
    with open_parquet(path) as file:
        names, done = _names_in(file, path, columns), 0
        # One reader for all row groups would keep each of them in memory until the end.
        for group in range(file.num_row_groups):
            if done + (size := file.metadata.row_group(group).num_rows) <= skip:
                done += size
                continue
            for batch in file.iter_batches(rows, [group], list(names.values())):
                first, done = max(skip, done), done + len(batch)
                if first < done:
                    data = _typed(path, pa.Table.from_batches([batch[first - done :]]), names)
                    yield Table(
                        data, str(path), lambda row, at=first: f"{path}, row {at + row + 1}"
                    )


def write_parquet(path: AnyPath, table: pa.Table | Pieces) -> None:
    from pyarrow import parquet

    pieces = pieces_of(table)
    first = next(pieces)
    # Without Arrow's own schema, a dictionary column reads back as plain text everywhere.
    options: dict[str, Any] = {"write_statistics": False, "store_schema": False}
    with path.open("wb") as file, parquet.ParquetWriter(file, first.schema, **options) as to:
        to.write_table(first)
        for piece in pieces:
            to.write_table(piece, 2 * PIECE_ROWS)


@contextmanager
def open_parquet(path: AnyPath) -> Iterator[Any]:
    from pyarrow import parquet

    try:
        native = isinstance(path, Path) and not is_gzip(path)
        source = nullcontext(path) if native else open_bytes(path)
        with source as opened, parquet.ParquetFile(opened) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: cannot be read as Parquet: {error}") from error


def _names_in(file: Any, path: AnyPath, columns: Sequence[Column]) -> dict[Column, str]:
    names = file.schema_arrow.names
    return {column: names[at] for column, at in find_columns(path, names, columns).items()}


def _typed(path: AnyPath, data: pa.Table, names: dict[Column, str]) -> pa.Table:
    """The columns under their own names: ids as they are, and numbers as float64."""
    cells = []
    for column, name in names.items():
        try:
            own = data.column(name)
            as_it_is = column.kind == "id" or column.infinity
            cells.append(own if as_it_is else own.cast(pa.float64(), safe=False))
        except pa.ArrowException as error:
            cause = f"column {column.name!r} must hold numbers: {error}"
            raise InputError(f"{path}: {cause}") from error
    return pa.Table.from_arrays(cells, [column.name for column in names])
