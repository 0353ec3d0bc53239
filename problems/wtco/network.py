"""The nodes, and the weight of each link that may be used.

A link is a *key*: its two nodes in one number, the lower one in the high half.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats, Indices, Ints
from ...core.arrow import compute, from_numpy
from ...core.errors import InputError
from ...core.table import Column, Table
from ...core.text import show
from ..amounts import refuse_huge
from ..ids import number_ids, positions, unique_ids
from ..workload import pair_keys

ENDS = (Column("a"), Column("b"))
LINKS = (*ENDS, Column("weight", "number"))
NODES = (
    Column("node"),
    Column("x", "number", optional=True, numbered=True),
    Column("site", optional=True),
)

_CHUNK = 50_000


def link_keys(one: Indices | Ints, other: Indices | Ints) -> Ints:
    return pair_keys(np.minimum(one, other), np.maximum(one, other))


def ends_of(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> 32, keys & 0xFFFFFFFF


def graph_of(tail: Indices | Ints, head: Indices | Ints, weight: Floats, size: int) -> Any:
    """For SciPy's graph algorithms, which are slow to import."""
    from scipy.sparse import csr_array

    return csr_array((weight, (tail, head)), shape=(size, size))


@dataclass(frozen=True)
class Links:
    """Links by ascending key, with their weights."""

    keys: Ints
    weight: Floats

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, which: np.ndarray | slice) -> "Links":
        return Links(self.keys[which], self.weight[which])

    def chunks(self) -> Iterator[slice]:
        """Ranges that are each a moment's work, and whose edges take little memory."""
        return (slice(first, first + _CHUNK) for first in range(0, len(self), _CHUNK))


@dataclass(frozen=True)
class Network:
    """The subscribers come first among the nodes, under their own numbers.

    Where links are `listed`, only those may be used. Otherwise any may, at the distance between
    the nodes' `points`, or at 1 without them. `sites` numbers each node's entry of `site_ids`.
    """

    node_ids: pa.Array
    listed: Links | None = None
    points: Floats | None = None
    sites: Indices | None = None
    site_ids: pa.Array | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_tables(
        cls, subscriber_ids: pa.Array, links: Table | None, nodes: Table | None
    ) -> "Network":
        network = cls(subscriber_ids)
        if nodes is not None:
            network = _with_nodes(network, nodes)
        return network if links is None else _with_links(network, links, nodes)

    def weigh(self, keys: Ints) -> Floats:
        """The weight of each link, or NaN for one that may not be used."""
        if self.listed is not None:
            if len(self.listed) == 0:
                return np.full(len(keys), np.nan)
            at = np.minimum(np.searchsorted(self.listed.keys, keys), len(self.listed) - 1)
            return np.where(self.listed.keys[at] == keys, self.listed.weight[at], np.nan)
        if self.points is None:
            return np.ones(len(keys))
        a, b = ends_of(keys)
        squares = np.zeros(len(keys))
        for axis in self.points.T:
            squares += np.square(axis[a] - axis[b])
        return np.sqrt(squares)

    def links(self, keys: Ints) -> Links:
        return Links(keys, self.weigh(keys))

    def node_id(self, node: int) -> str:
        return self.node_ids[int(node)].as_py()

    def ends_table(self, keys: Ints) -> pa.Table:
        ends = [compute.take(self.node_ids, from_numpy(end)) for end in ends_of(keys)]
        return pa.Table.from_arrays(ends, ["a", "b"])

    def tables(self) -> dict[str, pa.Table]:
        tables, columns = {}, {"node": self.node_ids}
        if self.listed is not None:
            weight = from_numpy(self.listed.weight)
            tables["links"] = self.ends_table(self.listed.keys).append_column("weight", weight)
        if self.points is not None:
            columns |= {f"x{axis}": from_numpy(x) for axis, x in enumerate(self.points.T)}
        if self.sites is not None:
            columns["site"] = compute.take(self.site_ids, from_numpy(self.sites))
        if len(columns) > 1:
            tables["nodes"] = pa.table(columns)
        return tables


def _extended(known: pa.Array, *more: pa.ChunkedArray) -> pa.Array:
    """The known ids, and then the others in order of first appearance."""
    chunks = [known, *(chunk for column in more for chunk in column.chunks)]
    return compute.unique(pa.chunked_array(chunks, pa.large_string()))


def _with_nodes(network: Network, nodes: Table) -> Network:
    listed_ids = unique_ids(nodes, "node")
    node_ids = _extended(network.node_ids, pa.chunked_array([listed_ids]))
    row = positions(pa.chunked_array([node_ids]), listed_ids)
    if np.any(row < 0):
        missing = network.node_id(int(np.argmin(row)))
        raise InputError(f"{nodes.source}: has no row for the subscriber {missing!r}")
    points = nodes.vectors("x")
    refuse_huge(nodes, "a coordinate", np.abs(points).max(axis=1, initial=0))
    network = Network(node_ids, points=points[row] if points.shape[1] else None)
    if "site" in nodes.data.column_names:
        site_ids, sites = number_ids(nodes.ids("site"))
        return replace(network, sites=sites[row], site_ids=site_ids)
    if network.points is None:
        raise InputError(f"{nodes.source}: needs coordinates x0, x1, ..., or a column site")
    return network


def _with_links(network: Network, links: Table, nodes: Table | None) -> Network:
    names = links.ids("a"), links.ids("b")
    node_ids = _extended(network.node_ids, *names) if nodes is None else network.node_ids
    a, b = (positions(column, node_ids) for column in names)
    for column, end in zip(names, (a, b), strict=True):
        if nodes is not None and np.any(end < 0):
            row = int(np.argmin(end))
            raise links.error(row, f"node {column[row].as_py()!r} is not in {nodes.source}")
    if np.any(a == b):
        row = int(np.argmax(a == b))
        raise links.error(row, f"links {names[0][row].as_py()!r} to itself")
    weight = links.amounts("weight")
    refuse_huge(links, "the weight", weight)
    listed = _distinct(links, link_keys(a, b), weight)
    repeats = len(links) - len(listed)
    notes = [f"links: rows that repeat an earlier one, merged: {repeats:,}"] if repeats else []
    if network.points is not None:
        notes.append("the weights are those of the links table, and not the nodes' distances")
    return replace(network, node_ids=node_ids, listed=listed, notes=notes)


def _distinct(table: Table, keys: Ints, weight: Floats) -> Links:
    """A link may be listed again, in either direction, but only at the same weight."""
    order = np.argsort(keys, kind="stable")
    links = Links(keys, weight)[order]
    first = np.diff(links.keys, prepend=-1) != 0
    differs = ~first & (np.diff(links.weight, prepend=0) != 0)
    if differs.any():
        at = int(np.argmax(differs))
        raise table.error(
            int(order[at]),
            f"weight {show(links.weight[at])}, but this link has {show(links.weight[at - 1])} at "
            f"{table.where(int(order[at - 1]))}. ingest --latencies averages the two directions",
        )
    return links[first]
