"""CSV that reads back exactly, with quotes only around the cells that need them."""

import numpy as np
import pyarrow as pa

from ...core.arrow import compute
from ...core.pieces import Pieces, pieces_of
from ..paths import AnyPath
from .records import text_column

_NEEDS_QUOTES = '[,"\r\n]|^[ \t\xa0#%\ufeff]|[ \t\xa0]$'
_BATCH = 1 << 18


def write_csv(path: AnyPath, table: pa.Table | Pieces) -> None:
    """Write UTF-8 with a header. Arrow's own writer quotes either all text or none."""
    with path.open("wb") as stream:
        for number, piece in enumerate(pieces_of(table)):
            if number == 0:
                stream.write(_lines([text_column([name]) for name in piece.column_names]))
            for batch in piece.to_batches(_BATCH):
                stream.write(_lines(batch.columns, batch.schema.names))


def _lines(columns: list[pa.Array], names: list[str] | None = None) -> pa.Buffer | bytes:
    if len(columns[0]) == 0:
        return b""
    nothing, comma, newline = text_column(["", ",", "\n"]).cast(pa.large_string())
    cells = [_cells(column, names[at] if names else None) for at, column in enumerate(columns)]
    rows = compute.binary_join_element_wise(*cells, comma, null_handling="replace")
    lines = compute.binary_join_element_wise(rows, nothing, newline)
    _, offsets, content = lines.buffers()
    return content[: int(np.frombuffer(offsets, np.int64)[len(lines)])]


def _cells(column: pa.Array, name: str | None) -> pa.Array:
    """A column as text. A cell that equals its header is quoted, lest its row pass for one."""
    text = column.cast(pa.large_string())
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return text
    nothing, quote, header = text_column(["", '"', name or ""]).cast(pa.large_string())
    special = compute.or_(
        compute.match_substring_regex(text, _NEEDS_QUOTES), compute.equal(text, header)
    )
    if not compute.any(special).as_py():
        return text
    doubled = compute.replace_substring(text, '"', '""')
    quoted = compute.binary_join_element_wise(quote, doubled, quote, nothing)
    return compute.if_else(special, quoted, text)
