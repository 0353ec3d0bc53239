"""An Excel workbook as CSV, so that its titles, totals and numbers follow the rules for text."""

import csv
import io
import re
import zipfile
from typing import IO

from ...core.errors import InputError
from ...core.machine import memory_bytes
from ..paths import AnyPath
from .names import count_known

_CELL = re.compile(rb'c [^>]*?r="([A-Z]+)(\d+)"[^>/]*>')
_BYTES_PER_CELL, _BYTES_PER_XML_BYTE = 100, 8


def is_workbook(file: AnyPath) -> bool:
    return file.suffix.lower() == ".xlsx"


def workbook_as_csv(file: AnyPath, stream: IO[bytes]) -> str:
    """The sheet named as the file is, or else the only one with our columns, or with cells."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _require_room(file, zipfile.ZipFile(stream))
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        sheets = [sheet for sheet in map(book.get_sheet_by_name, book.sheet_names) if sheet.height]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{file}: cannot be read as a workbook: {error}") from None
    named = [sheet for sheet in sheets if f"{sheet.name}.xlsx".lower() == file.name.lower()]
    headed = [
        sheet
        for sheet in sheets
        if any(count_known([*map(str, row)], ()) > 1 for row in sheet.to_python(nrows=20))
    ]
    if len(chosen := named or headed or sheets) > 1:
        raise InputError(
            f"{file}: has the sheets {', '.join(repr(sheet.name) for sheet in sheets)}. Rename the "
            f"one that holds the table to {file.name[:-5]!r}, or save it on its own"
        )
    text = io.StringIO()
    for sheet in chosen:
        for row in sheet.to_python(skip_empty_area=False):
            cells = [int(cell) if type(cell) is float and cell % 1 == 0 else cell for cell in row]
            csv.writer(text).writerow(cells)
    return text.getvalue()


def _require_room(file: AnyPath, archive: zipfile.ZipFile) -> None:
    """A sheet is read as a full grid from A1 to its last cell, however few cells are filled."""
    needed = _BYTES_PER_XML_BYTE * sum(member.file_size for member in archive.infolist())
    for name in archive.namelist():
        if "worksheets/" in name and needed <= memory_bytes():
            rows, columns = 0, {b"A"}
            for cell in _CELL.finditer(archive.read(name)):
                rows = max(rows, int(cell[2]))
                columns.add(cell[1])
            last = max(columns, key=lambda letters: (len(letters), letters))
            width = sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1]))
            needed += _BYTES_PER_CELL * rows * width
    if needed > memory_bytes():
        raise InputError(
            f"{file}: is too large. Its sheets take {needed / 1e9:,.2f} GB or more, and this "
            f"machine has {memory_bytes() / 1e9:,.2f} GB. Delete any stray cell far from the table"
        )
