"""What the columns and rows of a model stand for, so that they can be told under the user's ids."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np

from .arrays import Flags, Floats

if TYPE_CHECKING:
    import pyarrow as pa

Ids = Callable[[str, np.ndarray], "pa.Array"]
"""From a kind of thing, such as "topic", and some of their numbers to their ids."""

_LONGEST_ID = 28
"""With three such ids, a name stays within the 100 characters that CBC reads."""


@dataclass(frozen=True)
class Block:
    """A run of columns or rows. For each kind of thing, `keys` has the number that each is about.

    A row's coefficients and limits count in multiples of the `unit`.
    """

    name: str
    size: int
    keys: Mapping[str, np.ndarray] = field(default_factory=dict)
    unit: float = 1.0

    def only(self, kept: Flags) -> "Block":
        keys = {kind: numbers.ravel()[kept] for kind, numbers in self.keys.items()}
        return replace(self, size=int(kept.sum()), keys=keys)

    def id_columns(self, ids: Ids) -> dict[str, "pa.Array"]:
        return {kind: ids(kind, numbers.ravel()) for kind, numbers in self.keys.items()}


def with_parts(blocks: Sequence[Block], whole: np.ndarray) -> Iterator[tuple[Block, np.ndarray]]:
    """Each block with its own part of an array that has an entry for each column or row."""
    ends = np.cumsum([block.size for block in blocks], dtype=np.int64)
    return zip(blocks, np.split(whole, ends), strict=False)


def values_table(heading: str, blocks: Sequence[Block], values: Floats, ids: Ids) -> "pa.Table":
    """A row for each value that is not 0. In a block without keys, ``number`` tells them apart."""
    import pyarrow as pa  # a backend's process needs none of it, and starts sooner without

    from .arrow import from_numpy, text_column

    tables = [pa.table({heading: text_column([])})]
    for block, own in with_parts(blocks, values):
        kept, name = own != 0, text_column([block.name])
        columns = {heading: name.take(from_numpy(np.zeros(kept.sum(), np.int32)))}
        columns |= block.only(kept).id_columns(ids)
        if not block.keys and block.size > 1:
            columns["number"] = from_numpy(np.flatnonzero(kept))
        tables.append(pa.table(columns))
    table = pa.concat_tables(tables, promote_options="permissive")
    units = np.repeat([block.unit for block in blocks], [block.size for block in blocks])
    return table.append_column("value", from_numpy((values / units)[values != 0]))


def names(blocks: Sequence[Block], ids: Ids) -> Iterator[str]:
    """Such as ``serve(ann)(news)``, in the characters that every solver reads. No two are equal.

    An id is percent-encoded, and a long one is ``#`` and its number from 1. What has no keys is
    named by its position in the model, as in ``row_17``.
    """
    position = 0
    for block in blocks:
        cells = [
            map(_safe, column.to_pylist(), block.keys[kind].ravel().tolist())
            for kind, column in block.id_columns(ids).items()
        ]
        for _, *parts in zip(repeat(None, block.size), *cells, strict=True):
            yield block.name + ("".join(parts) or f"_{position}")
            position += 1


def _safe(id: object, number: int) -> str:
    text = quote(str(id), safe="").replace("-", "%2D")
    return f"({text})" if len(text) <= _LONGEST_ID else f"(#{number + 1})"
