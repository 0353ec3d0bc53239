"""Tables with a row for each pair, which are written piece by piece and never held whole."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
import pyarrow as pa

from .arrays import Ints

Item = TypeVar("Item")

PIECE_ROWS = 1 << 20


@dataclass(frozen=True)
class Pieces:
    """A table of `num_rows` rows. `make` yields it as consecutive tables, at least one."""

    num_rows: int
    make: Callable[[], Iterator[pa.Table]]


Tables = Mapping[str, pa.Table | Pieces]


def pieces_of(table: pa.Table | Pieces) -> Iterator[pa.Table]:
    return made_ahead(table.make()) if isinstance(table, Pieces) else iter([table])


def whole(tables: Tables) -> dict[str, pa.Table]:
    return {name: pa.concat_tables(pieces_of(table)) for name, table in tables.items()}


def row_blocks(start: Ints) -> list[tuple[int, int]]:
    """Consecutive ranges of CSR rows, at least one, of about `PIECE_ROWS` entries each."""
    cuts = np.searchsorted(start, np.arange(PIECE_ROWS, start[-1], PIECE_ROWS))
    return list(pairwise([0, *sorted({*cuts.tolist(), len(start) - 1})]))


def made_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items. Another thread makes the next while the caller uses one."""
    with ThreadPoolExecutor(1) as beside:
        coming = beside.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = beside.submit(next, items, None)
            yield item
