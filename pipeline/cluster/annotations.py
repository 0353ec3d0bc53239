"""The table of clients, with the zones and pins that the user has added to an earlier one."""

import numpy as np
import pyarrow as pa

from ...core.arrow import compute, from_numpy
from ...core.errors import InputError
from ...core.table import Table
from ...instances.folders import LARGEST_CSV
from ...instances.paths import AnyPath
from ...instances.spreadsheets import first_formula
from ...instances.tables import find_table, open_source, read_table, write_table
from ...problems.cluster.instance import CLIENTS
from ...problems.cluster.messaging import Messaging, as_arrow, optional_ids
from ...problems.ids import positions, unique_ids

_TABLES = ("clients", "disconnected")
"""The second keeps the rows of clients that are not in the export, until they come back."""
FILES = [f"{name}.{form}" for name in _TABLES for form in ("csv", "parquet")]
_ADDED = ("zone", "machine")


def write_clients(folder: AnyPath, messaging: Messaging, out: AnyPath) -> list[str]:
    """Returns what was kept of the folder at `out`."""
    found = [path for name in _TABLES if (path := find_table(out, name))]
    ids, kept = messaging.client_ids, []
    tables = {"clients": as_arrow({"client": ids})}
    if found:
        earlier = Table(pa.concat_tables(map(_read, found)), "")
        marks = {name: optional_ids(earlier, name)[1] >= 0 for name in _ADDED}
        kept, known = [name for name in _ADDED if marks[name].any()], earlier.ids("client")
        row = compute.index_in(ids, value_set=known.combine_chunks())
        tables["clients"] = as_arrow(
            {"client": ids} | {it: earlier.data[it].take(row) for it in kept}
        )
        first = positions(known, known.combine_chunks()) == np.arange(len(known))
        gone = (marks["zone"] | marks["machine"]) & first & (positions(known, ids) < 0)
        if gone.any():
            tables["disconnected"] = earlier.data.take(from_numpy(np.flatnonzero(gone)))
    for name, table in tables.items():
        editable = len(table) <= LARGEST_CSV and first_formula(table) is None
        write_table(folder, name, table, "csv" if editable else "parquet")
    return [f"{name} in {' and '.join(tables)}" for name in kept]


def _read(path: AnyPath) -> pa.Table:
    source = open_source(path, CLIENTS, None)
    read = [source.columns[name] for name in ("client", *_ADDED) if name in source.columns]
    if spare := {*filter(None, source.layout.names or ())} - {*read}:
        raise InputError(f"{path}: its column {min(spare)!r} would be lost. Remove it first")
    table = read_table(path, CLIENTS)
    blank = pa.nulls(len(table), pa.large_string())
    added = {it: table.ids(it, empty=True) if it in source.columns else blank for it in _ADDED}
    return as_arrow({"client": unique_ids(table, "client"), **added})
