"""From a path to text: the parts of a folder, gzip, workbooks, encodings, and their memory."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

from ...core.errors import InputError
from ...core.machine import memory_bytes
from ..paths import AnyPath, matches
from .names import count_known

MAX_LINE = 1 << 20
"""The bytes that a line, or a quoted field, may have. Text is read in blocks of about this size."""

BYTES_PER_ROW = 12
"""What Arrow needs to hold a row of two cells, beside their text."""

LINE_END = re.compile(r"\r\n?|\n")
_CELL = re.compile(rb'c [^>]*?r="([A-Z]+)(\d+)"[^>/]*>')
NO_VALUE = "#NO VALUE!"
"""Stands for a workbook's cell that holds an error, or a formula that was never calculated."""
_FAILED_CELL = re.compile(
    rb'<c (?=[^>]*?\b(r="\w+"))(?:[^>]*?\bt="e"[^>/]*>.*?'
    rb'|(?![^>]*\bt="str")[^>/]*><f[^>]*>(?:[^<]*</f>)?(?:<v */>|<v></v>)?)</c>',
    re.DOTALL,
)
_BYTES_PER_CELL, _BYTES_PER_XML_BYTE = 100, 8


@contextmanager
def _reading(path: AnyPath) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot read: {cause}") from error


def parts(path: AnyPath) -> list[AnyPath]:
    """A file itself, or the files of a folder or a pattern in name order, less hidden ones."""
    with _reading(path):
        if path.is_file():
            return [path]
        if not (found := entries(path) if path.exists() else matches(path)) and not path.is_dir():
            raise InputError(f"{path}: {'not a' if path.exists() else 'no such'} file or folder")
    found.sort(key=lambda entry: str(entry).split("/"))
    return [part for entry in found if entry.name[0] not in "._" for part in parts(entry)]


def entries(folder: AnyPath) -> list[AnyPath]:
    """What a folder holds, in name order. Anything else holds nothing."""
    with _reading(folder):
        return sorted(folder.iterdir(), key=str) if folder.is_dir() else []


def is_gzip(path: AnyPath) -> bool:
    with _reading(path), path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


@contextmanager
def open_bytes(path: AnyPath) -> Iterator[Any]:
    """The file's content, unzipped where it is gzip. A failed read becomes an `InputError`."""
    with _reading(path), path.open("rb") as stream:
        yield gzip.GzipFile(fileobj=stream) if is_gzip(path) else stream


def opening(path: AnyPath) -> bytes:
    """How the first file starts, without blanks. UTF-16 reads as ASCII without its zeros."""
    for file in parts(path)[:1]:
        with open_bytes(file) as stream:
            return stream.read(8192).translate(None, b"\0\xef\xbb\xbf\xfe\xff \t\r\n")
    return b""


def measure(file: AnyPath) -> tuple[float, float]:
    """The lines of a file, and its bytes when unzipped.

    A plain file is judged by its start. Gzip can hide any amount behind that, so it is counted
    until it ends, or until it is too large for memory in any case.
    """
    lines, size, zipped, memory = 0, 0, is_gzip(file), memory_bytes()
    with open_bytes(file) as stream:
        while size + BYTES_PER_ROW * lines <= memory and (block := stream.read(MAX_LINE)):
            lines, size = lines + (block.count(b"\n") or block.count(b"\r")), size + len(block)
            if not zipped:
                return lines * file.stat().st_size / size, file.stat().st_size
    return lines, size


def require_room(path: AnyPath, needed: float, advice: str = "") -> None:
    if needed > memory_bytes():
        raise InputError(
            f"{path}: is too large. Reading it takes {needed / 1e9:,.3g} GB or more, and this "
            f"machine has {memory_bytes() / 1e9:,.3g} GB{advice}"
        )


def whole_text(file: AnyPath, growth: int) -> str:
    """All of a file, for a reader that needs `growth` times its size in memory."""
    lines, size = measure(file)
    require_room(file, growth * size + BYTES_PER_ROW * lines)
    with open_bytes(file) as stream:
        return _decoded(stream.read(), file, 1)


def is_workbook(file: AnyPath) -> bool:
    return file.suffix.lower() == ".xlsx"


def blocks(file: AnyPath) -> Iterator[tuple[int, str]]:
    """The text in blocks of whole rows, each with its first line's number. A workbook gives CSV."""
    with open_bytes(file) as data:
        if is_workbook(file):
            data = io.BytesIO(_sheet_as_csv(file, data).encode())
        elif b"\0" in data.peek(512)[:512]:  # UTF-16 and UTF-32 cannot be cut before decoding
            data = io.BytesIO(whole_text(file, 4).encode())
        # Latin-1 leaves the bytes as they are, and lets Python find each kind of line end.
        lines, line = io.TextIOWrapper(data, "latin-1", newline=""), 1
        while block := lines.read(MAX_LINE):
            quotes = block.count('"')
            while more := lines.readline(MAX_LINE):
                if len(more) == MAX_LINE:
                    raise InputError(f"{file}: has a line of more than {MAX_LINE:,} bytes")
                block += more
                quotes += more.count('"')
                if quotes % 2 == 0 or len(block) > 2 * MAX_LINE:
                    break
            yield line, _decoded(block.encode("latin-1"), file, line)
            line += line_ends(block)


def numbered_lines(file: AnyPath) -> Iterator[tuple[int, str]]:
    """The lines that are not empty, each with its number."""
    for first, text in blocks(file):
        yield from (line for line in enumerate(LINE_END.split(text), first) if line[1].strip())


def line_ends(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _decoded(data: bytes, file: AnyPath, line: int) -> str:
    """`data` starts on `line`. Importing the decoder takes longer than a small solve."""
    if data.isascii() and b"\0" not in data:
        return data.decode()
    from bs4 import UnicodeDammit

    wide = {0: ["utf-16-be"], 1: ["utf-16-le"]}.get(data.find(b"\0")) if line == 1 else None
    found = UnicodeDammit(data, user_encodings=wide or ["utf-8", "cp1252"])
    text = found.unicode_markup or ""
    damage = "\ufffd" if found.contains_replacement_characters else "\0"
    if damage in text:
        raise InputError(
            f"{file}, line {line + line_ends(text.partition(damage)[0])}: holds bytes that are not "
            "text. Save the table as CSV in UTF-8, or as a workbook whose name ends in .xlsx"
        )
    return text


def _sheet_as_csv(file: AnyPath, stream: Any) -> str:
    """The sheet named as the file is, or else the only one with our columns, or with cells."""
    from python_calamine import CalamineError, CalamineWorkbook

    archive, rows, width = zipfile.ZipFile(stream), 0, 0
    require_room(file, _BYTES_PER_XML_BYTE * sum(it.file_size for it in archive.infolist()))
    for name in archive.namelist():
        # A sheet is read as a full grid from A1 to its last cell, however few cells are filled.
        for cell in _CELL.finditer(archive.read(name)):
            column = reduce(lambda number, letter: 26 * number + letter - 64, cell[1], 0)
            rows, width = max(rows, int(cell[2])), max(width, column)
    require_room(file, _BYTES_PER_CELL * rows * width, ". Delete any stray cell far from the table")
    try:
        book = CalamineWorkbook.from_filelike(_with_failures_marked(archive))
        sheets = {name: book.get_sheet_by_name(name).to_python(False) for name in book.sheet_names}
    except CalamineError as error:
        raise InputError(f"{file}: cannot be read as a workbook: {error}") from None
    used, text = [name for name in sheets if sheets[name]], io.StringIO()
    named = [name for name in used if f"{name}.xlsx".lower() == file.name.lower()]
    headed = [it for it in used if any(count_known([*map(str, r)]) > 1 for r in sheets[it][:20])]
    if len(chosen := named or headed or used) > 1:
        raise InputError(
            f"{file}: has the sheets {', '.join(map(repr, used))}. Rename the one that holds the "
            f"table to {file.name[:-5]!r}, or save it on its own"
        )
    for row in sheets[chosen[0]] if chosen else ():
        csv.writer(text).writerow(
            int(it) if type(it) is float and it % 1 == 0 else it for it in row
        )
    return text.getvalue()


def _with_failures_marked(archive: zipfile.ZipFile) -> io.BytesIO:
    """The library reads such cells as empty, which in an optional column means the default."""
    copy, marked = io.BytesIO(), rb'<c \1 t="str"><v>%s</v></c>' % NO_VALUE.encode()
    with zipfile.ZipFile(copy, "w") as book:
        for name in archive.namelist():
            book.writestr(name, _FAILED_CELL.sub(marked, archive.read(name)))
    copy.seek(0)
    return copy
