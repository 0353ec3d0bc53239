"""The tables of instance and plan folders, as CSV or Parquet. Reading them starts no JVM."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import Literal

import pyarrow as pa

from ..core.errors import InputError
from ..core.pieces import PIECE_ROWS, Pieces, made_ahead
from ..core.table import Column, Table
from .parquet import count_parquet, parquet_batches, read_parquet, write_parquet
from .paths import AnyPath
from .spreadsheets import write_csv
from .text.files import entries, parts
from .text.names import is_misspelt
from .text.reader import read_text

Reader = Callable[[AnyPath, Sequence[Column]], Table]

_TABLE_FILE = re.compile(r"(?i)(.+?)(?:\.(?:csv|tsv|txt|parquet|gz|xlsx?|ods))+")


def find_table(folder: AnyPath, name: str) -> AnyPath | None:
    """``NAME.csv`` or ``NAME.parquet`` in the folder, each a file or a folder of parts."""
    paths = [folder / f"{name}.csv", folder / f"{name}.parquet"]
    found = [path for path in paths if path.exists()] or _named_otherwise(folder, name)
    if len(found) > 1:
        both = f"{found[0].name} and {found[1].name}"
        raise InputError(f"{folder}: holds both {both}. Remove one of them")
    return found[0] if found else None


def _named_otherwise(folder: AnyPath, name: str) -> list[AnyPath]:
    """Text under a name that leaves no doubt. A near miss fails, as a table may be optional."""
    listed = entries(folder)
    found = [it for it in listed if re.fullmatch(rf"(?i){name}\.[ct]sv(\.gz)?", it.name)]
    for entry in () if found else listed:
        file = _TABLE_FILE.fullmatch(entry.name)
        if file and entry.name[0] not in "._~" and is_misspelt(file[1], name):
            raise InputError(
                f"{entry}: is not read as a table. Did you mean {name}.csv or {name}.parquet? "
                "Save it as that, or under a name unlike it to have it ignored"
            )
    return found


def read_table(path: AnyPath, columns: Sequence[Column], read: Reader | None = None) -> Table:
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


def open_table(path: AnyPath, columns: Sequence[Column]) -> Table:
    """As `read_table`, but Parquet is read only as far as it is used."""
    files = parts(path) if path.suffix == ".parquet" else []
    return _Unread(path, files, columns) if files else read_table(path, columns)


class _Unread(Table):
    def __init__(self, path: AnyPath, files: list[AnyPath], columns: Sequence[Column]) -> None:
        self._path, self._files, self._columns = path, files, columns
        self._rows = sum(count_parquet(file, columns) for file in files)
        vars(self).update(source=str(path), locate=lambda row: self._whole.where(row))

    def __len__(self) -> int:
        return self._rows

    @property
    def data(self) -> pa.Table:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self._whole.data

    def batches(self) -> Iterator[Table]:
        of_files = (parquet_batches(file, self._columns, PIECE_ROWS) for file in self._files)
        return made_ahead(chain.from_iterable(of_files))

    @cached_property
    def _whole(self) -> Table:
        return read_table(self._path, self._columns)


def write_table(
    folder: AnyPath, name: str, table: pa.Table | Pieces, format: Literal["csv", "parquet"]
) -> AnyPath:
    """Write ``NAME.csv`` or ``NAME.parquet`` so that `read_table` gives the same ids back."""
    path = folder / f"{name}.{format}"
    (write_csv if format == "csv" else write_parquet)(path, table)
    return path


def _joined(path: AnyPath, tables: list[Table]) -> Table:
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
