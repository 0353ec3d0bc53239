"""From a path to text: the parts of a folder, gzip, the encoding, and the memory that it takes."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from ...core.errors import InputError
from ...core.machine import memory_bytes
from ..paths import AnyPath, matches, size_of
from .workbooks import is_workbook, workbook_as_csv

MAX_LINE = 1 << 20
"""The bytes that a line, or a quoted field, may have. Text is read in blocks of about this size."""

BYTES_PER_ROW = 12
"""What Arrow needs to hold a row of two cells, beside their text."""

LINE_END = re.compile(r"\r\n?|\n")
_GZIP = b"\x1f\x8b"


def parts(path: AnyPath) -> list[AnyPath]:
    """A file itself, or the files of a folder or a pattern in name order, less hidden ones."""
    try:
        if path.is_file():
            return [path]
        if path.is_dir():
            found = entries(path)
        elif path.exists():
            raise InputError(f"{path}: not a file")
        elif not (found := matches(path)):
            raise InputError(f"{path}: no such file or folder")
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from error
    shown = (entry for entry in found if entry.name[0] not in "._")
    return [
        part for entry in sorted(shown, key=lambda it: str(it).split("/")) for part in parts(entry)
    ]


def entries(folder: AnyPath) -> list[AnyPath]:
    """What a folder holds, in name order. Anything else holds nothing."""
    try:
        return sorted(folder.iterdir(), key=str) if folder.is_dir() else []
    except OSError as error:
        raise InputError(f"{folder}: cannot read: {error.strerror}") from error


@contextmanager
def open_bytes(path: AnyPath) -> Iterator[IO[bytes]]:
    """The file's content, unzipped where it is gzip. A failed read becomes an `InputError`."""
    try:
        with path.open("rb") as stream:
            zipped = stream.read(2) == _GZIP
            stream.seek(0)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if zipped else stream
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot read: {cause}") from error


def is_gzip(path: AnyPath) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == _GZIP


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
                return lines * size_of(file) / size, size_of(file)
    return lines, size


def require_room(path: AnyPath, needed: float) -> None:
    if needed > memory_bytes():
        raise InputError(
            f"{path}: is too large. Reading it takes {needed / 1e9:,.3g} GB or more, and this "
            f"machine has {memory_bytes() / 1e9:,.3g} GB"
        )


def whole_text(file: AnyPath, growth: int) -> str:
    """All of a file, for a reader that needs `growth` times its size in memory."""
    lines, size = measure(file)
    require_room(file, growth * size + BYTES_PER_ROW * lines)
    with open_bytes(file) as stream:
        return _decoded(stream.read(), file, 1)


def blocks(file: AnyPath) -> Iterator[tuple[int, str]]:
    """The text in blocks of whole rows, each with the number of its first line."""
    line = 1
    for data in byte_blocks(file):
        yield line, _decoded(data, file, line)
        line += _line_ends(data)


def numbered_lines(file: AnyPath) -> Iterator[tuple[int, str]]:
    """The lines that are not empty, each with its number."""
    for first, text in blocks(file):
        yield from (line for line in enumerate(LINE_END.split(text), first) if line[1].strip())


def byte_blocks(file: AnyPath) -> Iterator[bytes]:
    """A workbook comes as CSV. UTF-16 and UTF-32 cannot be cut at a byte, and come as UTF-8."""
    with open_bytes(file) as stream:
        start, rest = stream.read(512), b""
        stream.seek(0)
        if is_workbook(file):
            stream = io.BytesIO(workbook_as_csv(file, stream).encode())
        elif b"\0" in start:
            stream = io.BytesIO(whole_text(file, 4).encode())
        while more := stream.read(MAX_LINE):
            data = rest + more
            end = _end_of_rows(data) if len(more) == MAX_LINE else len(data)
            if end:
                yield data[:end]
            elif rest:
                raise InputError(f"{file}: has a line of more than {MAX_LINE:,} bytes")
            rest = data[end:]
        if rest:
            yield rest


def _decoded(data: bytes, file: AnyPath, line: int) -> str:
    """`data` starts on `line`. Importing the decoder takes longer than a small solve."""
    if data.isascii():
        text, damage = data.decode(), "\0"
    else:
        from bs4 import UnicodeDammit

        found = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
        text = found.unicode_markup or ""
        damage = "\ufffd" if found.contains_replacement_characters else "\0"
    if damage in text:
        line += _line_ends(text[: text.index(damage)].encode())
        raise InputError(
            f"{file}, line {line}: holds bytes that are not text. Save the table as CSV in UTF-8, "
            "gzipped or not, or as a workbook whose name ends in .xlsx"
        )
    return text


def _line_ends(data: bytes) -> int:
    return data.count(b"\n") + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)


def _end_of_rows(data: bytes) -> int:
    """The end of the last whole line, or of an earlier one if that leaves no quote open."""
    mark = b"\n" if b"\n" in data else b"\r"
    last = end = data.rfind(mark, 0, -1) + 1
    quotes = data.count(b'"', 0, end) if b'"' in data else 0
    while quotes % 2:
        start = data.rfind(mark, 0, end - 1) + 1
        end, quotes = start, quotes - data.count(b'"', start, end)
    return end or last
