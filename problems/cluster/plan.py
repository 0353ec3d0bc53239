"""A plan: each client's machine and backup. And the plan in service, to count moves from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...core.arrays import Indices, Ints
from ...core.arrow import text_column
from ...core.errors import unknown_name
from ...core.table import Column, Table
from ..base import Schema, row_faults
from ..ids import positions, unique_ids
from .fleet import Fleet
from .messaging import optional_ids

NOWHERE = -1
CONNECTIONS: Schema = {
    "connections": (Column("client"), Column("machine"), Column("backup", optional=True))
}
FLEET: Schema = {
    "fleet": (Column("machine"), Column("zone", optional=True), Column("vm", optional=True))
}


@dataclass(frozen=True)
class Connections:
    """`machine` and `backup` are positions in `names`, or `NOWHERE`. Each of the names is in use.

    Each machine has a `zone` and a `kind`, or −1 where the plan does not say.
    """

    machine: Indices
    backup: Indices
    names: tuple[str, ...]
    zone: Ints
    kind: Ints

    @classmethod
    def of(
        cls, machine: Indices, backup: Indices, names: list[str], zone: Ints, kind: Ints
    ) -> "Connections":
        """Less the machines that no client has."""
        used = np.zeros(len(names) + 1, np.bool_)
        used[machine] = used[backup] = True
        kept = np.flatnonzero(used[:-1])
        number = np.append(np.cumsum(used[:-1]) - 1, NOWHERE).astype(np.int32)
        own = tuple(names[at] for at in kept)
        return cls(number[machine], number[backup], own, zone[kept], kind[kept])


@dataclass(frozen=True)
class InService:
    """`home` has each client's machine in the `plan`, as a position among the fleet's names."""

    plan: Connections
    home: Ints
    max_moves: int | None


def read_connections(
    tables: Mapping[str, Table], client_ids: pa.Array, fleet: Fleet, with_backups: bool
) -> tuple[Connections, list[str]]:
    """Also a sentence for each row that is left out."""
    table = tables["connections"]
    ids = table.ids("client")
    client = positions(ids, client_ids)
    first = np.zeros(len(client), np.bool_)
    first[np.unique(client, return_index=True)[1]] = True
    causes = {
        "client {client} is not in the instance": client < 0,
        "client {client} is listed again": (client >= 0) & ~first,
    }
    table.ids("machine")  # refuses an empty cell
    columns = [optional_ids(table, name) for name in ("machine", "backup")[: 1 + with_backups]]
    names = sorted({name for own, _ in columns for name in own.to_pylist()}, key=by_number)
    places, sound = np.full((2, len(client_ids)), NOWHERE, np.int32), first & (client >= 0)
    known = text_column(names).cast(pa.large_string())
    for place, (own, number) in zip(places, columns, strict=False):
        place[client[sound]] = np.append(positions(pa.chunked_array([own]), known), NOWHERE)[
            number[sound]
        ]
    described = tables.get("fleet")
    zone = _stated(described, names, "zone", fleet.zones)
    kind = _stated(described, names, "vm", fleet.types)
    plan = Connections.of(places[0], places[1], names, zone, kind)
    return plan, row_faults(table, {"client": ids}, causes)


def by_number(name: str) -> tuple[int, str]:
    """Sorts m2 before m10."""
    return len(name), name


def _stated(table: Table | None, names: list[str], column: str, known: tuple[str, ...]) -> Ints:
    """What the table ``fleet`` says of each machine, as a position among the `known`, or −1."""
    if table is None or not known:
        return np.full(len(names), -1)
    ids, number = optional_ids(table, column)
    cells = ids.to_pylist()
    for at, cell in enumerate(cells):
        if cell not in known:
            raise table.error(int(np.argmax(number == at)), unknown_name(column, cell, known))
    stated = np.array([*map(known.index, cells), -1])[number]
    of_machine = dict(zip(unique_ids(table, "machine").to_pylist(), stated.tolist(), strict=True))
    return np.array([of_machine.get(name, -1) for name in names], np.int64)
