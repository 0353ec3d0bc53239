"""The tables of instance and plan folders. Reading them starts no JVM."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Literal

import pyarrow as pa

from ..core.arrow import with_nulls
from ..core.errors import InputError
from ..core.pieces import PIECE_ROWS, Pieces, made_ahead
from ..core.table import Column, Table
from .memory import joined
from .parquet import count_parquet, parquet_batches, read_parquet, write_parquet
from .paths import AnyPath
from .spreadsheets import write_csv
from .text.dialect import Dialect
from .text.files import BYTES_PER_ROW, entries, parts, require_room
from .text.layout import find_layout
from .text.names import find_columns, is_misspelt
from .text.rows import Rows, matching
from .text.source import Source, typed_layout

_TABLE_FILE = re.compile(r"(?i)(.+?)(?:\.(?:csv|tsv|txt|parquet|gz|xlsx?|ods|(?:nd)?jsonl?))+")


def find_table(folder: AnyPath, name: str, others: Container[str] = ()) -> AnyPath | None:
    """``NAME.csv`` or ``NAME.parquet`` in the folder, each a file or a folder of parts.

    The names of the `others` are tables of their own, however much they look like this one.
    """
    paths = [folder / f"{name}.csv", folder / f"{name}.parquet"]
    found = [path for path in paths if path.exists()] or _named_otherwise(folder, name, others)
    if len(found) > 1:
        both = f"{found[0].name} and {found[1].name}"
        raise InputError(f"{folder}: holds both {both}. Remove one of them")
    return found[0] if found else None


def _named_otherwise(folder: AnyPath, name: str, others: Container[str]) -> list[AnyPath]:
    """A table under a name that leaves no doubt. A near miss fails, as a table may be optional."""
    listed = entries(folder)
    found = [it for it in listed if re.fullmatch(rf"(?i){name}\.([ct]sv(\.gz)?|xlsx)", it.name)]
    for entry in () if found else listed:
        file = _TABLE_FILE.fullmatch(entry.name)
        if (
            file
            and entry.name[0] not in "._~"
            and file[1] not in others
            and is_misspelt(file[1], name)
        ):
            raise InputError(
                f"{entry}: is not read as a table. Did you mean {name}.csv or {name}.parquet? "
                "Save it as that, or under a name unlike it to have it ignored"
            )
    return found


def read_table(path: AnyPath, columns: Sequence[Column], dialect: Dialect | None = None) -> Table:
    """The listed columns under their own names: ids as they are, and numbers as float64.

    An optional column that the file lacks is left out, and so is any column not listed.
    """
    if path.suffix == ".parquet" and (files := parts(path)):
        require_room(path, BYTES_PER_ROW * sum(count_parquet(file, columns) for file in files))
        return joined(path, [read_parquet(file, columns) for file in files])
    rows = Rows(open_source(path, columns, dialect))
    stems = [column.name for column in columns if column.kind == "number"]
    names = [name for name in rows.source.columns if name.rstrip("0123456789") in stems]
    data, words = rows.table.data, {column.name: column.infinity for column in columns}
    for name in names:
        values = rows.numbers(name, names, word := words.get(name, ""))
        rows.refuse_total(values)
        if word:
            values[matching(data.column(name), f"(?i)^{word}$")] = float("inf")
        data = data.set_column(data.column_names.index(name), name, with_nulls(values))
    return replace(rows.kept(None), data=data)


def open_source(path: AnyPath, columns: Sequence[Column], dialect: Dialect | None) -> Source:
    """Where the listed columns are in each part. These tables always have a header."""
    wanted = [it.name + ("0" if it.numbered else "") for it in columns if not it.optional]
    found = []
    for file in parts(path):
        headed = replace(dialect or Dialect(), header=True)
        layout = typed_layout(file) or find_layout(file, wanted, headed)
        if layout.names:
            place = layout.place(layout.header) if layout.header else file
            positions = find_columns(place, layout.names, columns)
            roles = tuple((column.name, at) for column, at in positions.items())
            found.append(replace(layout, roles=roles))
    return Source(path, found, dialect)


def open_table(path: AnyPath, columns: Sequence[Column], dialect: Dialect | None = None) -> Table:
    """As `read_table`, but Parquet is read only as far as it is used."""
    files = parts(path) if path.suffix == ".parquet" else []
    return _Unread(path, files, columns) if files else read_table(path, columns, dialect)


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
