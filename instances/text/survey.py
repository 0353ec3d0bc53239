"""Whether a file is regular enough for a fast reader."""

import codecs
import re
from typing import Literal

from .fields import BLANKS
from .files import BLOCK, MAX_LINE, open_bytes
from .layout import Layout

Form = Literal["bare", "quoted", "irregular"]

REMARK = re.compile(rb"[#%](?<![^\r\n].)[#%]*(?:[ \r\n]|\Z)")


def survey(layout: Layout) -> Form:
    """Scan the bytes of a file's rows.

    It is ``bare`` when it is UTF-8 without quotes, and ``quoted`` when each quoted field is on one
    line and has no blanks at its ends. Anything else is ``irregular``, and is left to `records`.
    """
    if not layout.encoding.startswith("utf-8"):
        return "irregular"
    form: Form = "bare"
    delimited = layout.separator != BLANKS
    quoting = simply_quoted(layout.separator)
    with open_bytes(layout.path) as stream:
        stream.seek(rows_offset(layout))
        while block := stream.read(BLOCK):
            rest = stream.readline(MAX_LINE)
            block += rest
            if len(rest) == MAX_LINE or b"\0" in block or not _is_utf8(block):
                return "irregular"
            if delimited and (b"#" in block or b"%" in block) and REMARK.search(block):
                return "irregular"
            if b'"' in block:
                if not delimited or not quoting.fullmatch(block):
                    return "irregular"
                form = "quoted"
    return form


def rows_offset(layout: Layout) -> int:
    """The number of bytes above the first row of a UTF-8 file."""
    with open_bytes(layout.path) as stream:
        mark = len(codecs.BOM_UTF8) if stream.read(3) == codecs.BOM_UTF8 else 0
    return mark + len("".join(layout.preamble).encode())


def _is_utf8(block: bytes) -> bool:
    try:
        return block.isascii() or bool(block.decode())
    except UnicodeDecodeError:
        return False


def simply_quoted(separator: str) -> re.Pattern[bytes]:
    edge = rf"[^{separator}\r\n]"
    field = rf'(?<!{edge})"(?![ \t]|\xc2\xa0)(?:[^"\r\n]++|"")*+(?<![ \t\xa0])"(?!{edge})'
    return re.compile(rf'(?:[^"]*+{field})*+[^"]*+'.encode())
