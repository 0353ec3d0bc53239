"""The dissemination tree: the publisher at its root, and the brokers below."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags, Floats, Ints
from ...core.arrow import compute, from_numpy
from ...core.errors import InputError
from ...core.table import Column, Table
from ..amounts import in_range
from ..ids import positions, unique_ids
from .columns import coordinates, numbered_columns, optional_column

BROKERS = (
    Column("broker"),
    Column("parent"),
    Column("x", "number", numbered=True),
    Column("share", "number", optional=True),
    Column("alpha", "number", optional=True),
)


@dataclass(frozen=True)
class Tree:
    """A node for each row of the brokers table. The root, whose `parent` is −1, is the publisher.

    `given_share` and `given_alpha` are NaN where the table says nothing.
    """

    ids: pa.Array
    parent: Ints
    points: Floats
    given_share: Floats
    given_alpha: Floats

    @classmethod
    def from_table(cls, table: Table) -> "Tree":
        ids = unique_ids(table, "broker")
        given = (in_range(table, name, optional=True) for name in ("share", "alpha"))
        tree = cls(ids, _parents(table, ids), coordinates(table, "x"), *given)
        if (tree.depth < 0).any():
            raise _cycle(table, tree)
        _check_shares(table, tree)
        for row in np.flatnonzero((tree.given_alpha < 1) | (tree.given_alpha % 1 > 0))[:1]:
            raise table.error(int(row), "alpha must be a whole number, 1 or more")
        return tree

    def __len__(self) -> int:
        return len(self.parent)

    def name(self, node: int) -> str:
        return self.ids[node].as_py()

    @cached_property
    def root(self) -> int:
        return int(np.argmin(self.parent))

    @cached_property
    def children(self) -> list[Ints]:
        order = np.argsort(self.parent, kind="stable")
        return np.split(order, np.searchsorted(self.parent[order], np.arange(len(self))))[1:]

    @cached_property
    def top_down(self) -> Ints:
        """The root and all that hang from it, each after its parent."""
        order = [self.root]
        for node in order:
            order.extend(self.children[node].tolist())
        return np.array(order)

    @cached_property
    def depth(self) -> Ints:
        depth = np.full(len(self), -1)
        for node in self.top_down:
            depth[node] = 0 if node == self.root else depth[self.parent[node]] + 1
        return depth

    @cached_property
    def latency(self) -> Floats:
        """The length of the path from the publisher to each node."""
        hop = np.linalg.norm(self.points - self.points[self.parent], axis=1)
        latency = np.zeros(len(self))
        for node in self.top_down[1:]:
            latency[node] = latency[self.parent[node]] + hop[node]
        return latency

    @cached_property
    def leaves(self) -> Ints:
        """The brokers that take subscribers. A leaf's *number* is its position here."""
        return np.flatnonzero([len(below) == 0 for below in self.children] & (self.parent >= 0))

    @cached_property
    def below(self) -> Flags:
        """For each node, whether each leaf is in its subtree."""
        below = np.zeros((len(self), len(self.leaves)), np.bool_)
        below[self.leaves, np.arange(len(self.leaves))] = True
        for node in self.top_down[:0:-1]:
            below[self.parent[node]] |= below[node]
        return below

    def above_leaves(self, depth: int) -> Ints:
        """For each leaf, the node at this depth on its path, or the leaf itself if it is higher."""
        node = self.leaves
        while (deeper := self.depth[node] > depth).any():
            node = np.where(deeper, self.parent[node], node)
        return node

    @cached_property
    def share(self) -> Floats:
        """Each leaf's share of the subscribers. They add up to 1."""
        share = np.nan_to_num(self.given_share[self.leaves], nan=1.0)
        return share / (share.sum() or 1.0)

    def table(self) -> pa.Table:
        parent = pa.array(self.parent, mask=self.parent < 0)
        return pa.table(
            {"broker": self.ids, "parent": compute.take(self.ids, parent)}
            | numbered_columns(x=self.points)
            | optional_column("share", self.given_share)
            | optional_column("alpha", self.given_alpha)
        )

    def names(self, nodes: Ints) -> pa.Array:
        return compute.take(self.ids, from_numpy(nodes))


def _parents(table: Table, ids: pa.Array) -> Ints:
    names = table.ids("parent", empty=True)
    parent = positions(names, ids).astype(np.int64)
    roots = [row for row, name in enumerate(names.to_pylist()) if not name]
    for row in np.setdiff1d(np.flatnonzero(parent < 0), roots)[:1].tolist():
        raise table.error(row, f"parent {names[row].as_py()!r} is not a broker of this table")
    if not roots:
        raise InputError(f"{table.source}: needs one row with an empty parent: the publisher")
    if len(roots) > 1:
        raise table.error(
            roots[1], f"parent is empty, but the publisher is at {table.where(roots[0])}"
        )
    return parent


def _cycle(table: Table, tree: Tree) -> InputError:
    walk = [int(np.argmin(tree.depth))]
    seen = set(walk)
    while (node := int(tree.parent[walk[-1]])) not in seen:
        walk.append(node)
        seen.add(node)
    cycle = [repr(tree.name(member)) for member in walk[walk.index(node) :]]
    shown = [*cycle[:10], *["..."] * (len(cycle) > 10), cycle[0]]
    return table.error(node, f"the parents form a cycle: {' -> '.join(shown)}")


def _check_shares(table: Table, tree: Tree) -> None:
    given = ~np.isnan(tree.given_share)
    for row in np.setdiff1d(np.flatnonzero(tree.given_share > 0), tree.leaves)[:1].tolist():
        raise table.error(row, "only a leaf takes subscribers, so only a leaf has a share")
    if given[tree.leaves].any():
        for row in tree.leaves[~given[tree.leaves]][:1].tolist():
            raise table.error(row, "share is empty, though other leaves have one")
        if not tree.share.any():
            raise InputError(f"{table.source}: the shares of the leaves are all 0")
