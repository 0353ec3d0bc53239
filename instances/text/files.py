"""The bytes of a file: the parts of a folder, gzip, and the encoding."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from ...core.errors import InputError
from ..paths import AnyPath, matches

MAX_LINE = 1 << 20
"""The most characters that a line, or a quoted field, may have."""

HEAD_LINES = 1000
"""How many lines decide a file's layout."""

BLOCK = 1 << 22

_HEAD = 1 << 17
_GZIP = b"\x1f\x8b"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"BZh91AY": "compressed with bzip2",
    b"PAR1\x15": "Parquet",
}
_UNDECODED = re.compile("[\0\udc80-\udcff]")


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


def find_encoding(path: AnyPath, whole: bool = True) -> str:
    """UTF-16 or UTF-32 by the first bytes; else UTF-8 where all of it is; else Windows-1252.

    Unless the `whole` file is asked for, one whose first lines are UTF-8 is taken to be.
    """
    with open_bytes(path) as stream:
        block = stream.read(_HEAD)
        for magic, kind in _NOT_TEXT.items():
            if block.startswith(magic):
                raise InputError(f"{path}: is {kind}, not text. Save it as CSV, gzipped or not")
        if wide := _wide_encoding(block[:512]):
            return wide
        if block.startswith(codecs.BOM_UTF8):
            return "utf-8-sig"
        decoder, accents = codecs.getincrementaldecoder("utf-8")(), False
        try:
            while block:
                accents |= not decoder.decode(block).isascii()
                too_long = len(block) == BLOCK and b"\n" not in block and b"\r" not in block
                if too_long or (not whole and block.count(b"\n") > HEAD_LINES):
                    return "utf-8"
                block = stream.read(BLOCK)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            # A file with UTF-8 accents as well is damaged UTF-8, and `lines` names the place.
            accents |= not error.object.decode("utf-8", "ignore").isascii()
            return "utf-8-sig" if accents else "cp1252"
    return "utf-8"


def lines(path: AnyPath, encoding: str) -> Iterator[tuple[int, str]]:
    """Each line with its number, from 1, and with its own ending: LF, CRLF or CR."""
    with (
        open_bytes(path) as stream,
        io.TextIOWrapper(stream, encoding, "surrogateescape", newline="") as text,
    ):
        number = 0
        try:
            while line := text.readline(MAX_LINE):
                number += 1
                if len(line) == MAX_LINE:
                    raise InputError(f"{path}, line {number}: longer than {MAX_LINE:,} characters")
                if _UNDECODED.search(line):
                    raise _not_text(path, number)
                yield number, line
        except UnicodeError:
            raise _not_text(path, number + 1) from None


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 > 4 * min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _not_text(path: AnyPath, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: holds bytes that are not text, or not in the encoding of the rest "
        "of the file. Save it as UTF-8"
    )
