"""The subscribers: where each is, what it wants, and which leaves it may join."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags, Floats, Ints
from ...core.arrow import distinct_rows
from ...core.numbers import TOLERANCE
from ...core.table import Column, Table
from ..ids import unique_ids
from .columns import (
    RECTANGLE,
    coordinates,
    numbered_columns,
    optional_column,
    rectangle_columns,
    rectangles,
)
from .tree import Tree

INTERESTS = (
    Column("subscriber"),
    Column("x", "number", numbered=True),
    *RECTANGLE,
    Column("max_latency", "number", optional=True),
)

_CELLS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Interests:
    """A row for each subscriber. `max_latency` is NaN where `max_delay` applies."""

    ids: pa.Array
    points: Floats
    faces: Floats
    max_latency: Floats

    @classmethod
    def from_table(cls, table: Table) -> "Interests":
        ids, latency = unique_ids(table, "subscriber"), table.optional_amounts("max_latency")
        return cls(ids, coordinates(table, "x"), rectangles(table), latency)

    def __len__(self) -> int:
        return len(self.points)

    def name(self, subscriber: int) -> str:
        return self.ids[subscriber].as_py()

    @cached_property
    def distinct(self) -> tuple[Floats, Ints]:
        """The different rectangles, and each subscriber's number among them."""
        first, number = distinct_rows(self.faces)
        return self.faces[first], number

    def table(self) -> pa.Table:
        return pa.table(
            {"subscriber": self.ids}
            | numbered_columns(x=self.points)
            | rectangle_columns(self.faces)
            | optional_column("max_latency", self.max_latency)
        )


@dataclass(frozen=True)
class Reach:
    """What the latency limits mean. Subscribers who may join the same leaves form a *group*.

    For each subscriber: its `shortest` path from the publisher, its `limit`, and its `group`. For
    each group, whether each leaf is `allowed`.
    """

    shortest: Floats
    limit: Floats
    group: Ints
    allowed: Flags

    @classmethod
    def of(cls, tree: Tree, interests: Interests, max_delay: float) -> "Reach":
        from scipy.spatial.distance import cdist

        first, place = distinct_rows(np.column_stack([interests.points, interests.max_latency]))
        leaves = tree.leaves
        shortest, limit = np.empty(len(first)), interests.max_latency[first]
        bits = np.empty((len(first), len(leaves) // 8 + 1), np.uint8)
        blocks = 1 + len(first) * len(leaves) // _CELLS_AT_ONCE
        for some in np.array_split(np.arange(len(first)), blocks):
            path = tree.latency[leaves] + cdist(interests.points[first[some]], tree.points[leaves])
            shortest[some] = path.min(axis=1, initial=np.inf)
            relative = shortest[some] * (1 + max_delay)
            limit[some] = np.where(np.isnan(limit[some]), relative, limit[some])
            near = (path <= limit[some, None] * (1 + TOLERANCE)) & (tree.share > 0)
            bits[some] = np.packbits(np.pad(near, ((0, 0), (0, 1))), axis=1)
        typical, group = distinct_rows(bits)
        allowed = np.unpackbits(bits[typical], axis=1, count=len(leaves)).view(np.bool_)
        return cls(shortest[place], limit[place], group[place], allowed)

    @cached_property
    def sizes(self) -> Ints:
        """The subscribers of each group."""
        return np.bincount(self.group, minlength=len(self.allowed))
