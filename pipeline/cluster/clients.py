"""Whole clients with their subscriptions, from a broker's export or from a table."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
import pyarrow as pa

from ...core.arrays import Indices
from ...core.arrow import from_numpy, text_column, with_nulls
from ...core.table import Table
from ...instances.text.rows import Rows
from ...instances.text.source import Role, open_source
from ...problems.cluster.messaging import as_arrow, optional_ids
from ...problems.ids import positions
from ...problems.workload import pair_keys
from ..brokers.export import Connection, Counters, Export, Filter, today_of
from ..brokers.wildcards import require_room
from ..options import Options, Overlap
from ..report import Input, Unmatched


@dataclass(frozen=True)
class Clients:
    """`today` has each ``client`` that is known to be connected, with its ``machine`` or "".

    `namesakes` has, for a name that several have, the id of each and the messages that it has sent.
    """

    subscriptions: Table
    today: pa.Table
    read: Input
    namesakes: dict[str, dict[str, int]] = field(default_factory=dict)
    counters: dict[str, Counters] = field(default_factory=dict)
    unmatched: list[Unmatched] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def machines(self) -> tuple[pa.Array, Indices]:
        return optional_ids(Table(self.today, ""), "machine")

    @property
    def placed(self) -> pa.Table:
        return self.today.take(from_numpy(np.flatnonzero(self.machines[1] >= 0)))


def from_export(export: Export, topic_ids: pa.Array, options: Options) -> Clients:
    kept = [each for each in export.connections if each.name not in options.skip_subscriber]
    named, matches = _by_id(kept), export.matches
    held = [
        (at, group, matches[Filter(pattern)], pattern)
        for at, each in enumerate(named.values())
        for pattern, group in each.filters
        if Filter(pattern) in matches and group.partition("/")[0] not in options.skip_subscriber
    ]
    sizes, ids = [len(each[2]) for each in held], text_column([*named])
    require_room(sum(sizes))
    holders = {key: at for at, key in enumerate(dict.fromkeys(each[:2] for each in held))}
    holder = np.repeat(np.array([holders[each[:2]] for each in held], np.int64), sizes)
    topic: Indices = np.concatenate([np.empty(0, np.int32), *(each[2] for each in held)])
    keys, copies = np.unique(pair_keys(holder, topic), return_counts=True)
    row = from_numpy(keys >> 32)
    columns = {
        "subscriber": ids.take(from_numpy(np.array([at for at, _ in holders], np.int64))).take(row),
        "topic": topic_ids.take(from_numpy(keys & 0xFFFFFFFF)),
        "group": text_column([group for _, group in holders]).take(row),
        "copies": from_numpy(np.ones_like(copies) if options.overlap == Overlap.ONE else copies),
    }
    namesakes: dict[str, dict[str, int]] = defaultdict(dict)
    for id, each in named.items():
        namesakes[each.name][id] = each.sent
    return Clients(
        Table(as_arrow(columns), export.read.path),
        as_arrow({"client": ids, "machine": text_column([it.machine for it in named.values()])}),
        export.read,
        {name: own for name, own in namesakes.items() if len(own) > 1},
        export.counters,
        [
            Unmatched(ids[at].as_py(), pattern, None)
            for at, _, rows, pattern in held
            if not len(rows)
        ],
        export.notes,
    )


def _by_id(connections: list[Connection]) -> dict[str, Connection]:
    """A name's first holder has the name itself, and the others ``name#2`` and so on.

    They are numbered by what lasts over a reconnect, and so not by their servers or their ports.
    """
    taken, seen, named = {each.name for each in connections}, Counter[str](), {}
    for each in sorted(connections, key=lambda it: (it.name, it.lasts, not it.sent, it.machine)):
        id = each.name
        if seen[id]:
            number = next(n for n in count(seen[id] + 1) if f"{each.name}#{n}" not in taken)
            id, seen[each.name] = f"{each.name}#{number}", number - 1
        named[id] = each
        seen[each.name] += 1
    return named


def from_table(options: Options) -> Clients:
    """Beside a subscriber and a topic, a row may have a group, copies, and today's machine."""
    roles = [
        Role("subscriber", "--subscriber-column", options.subscriber_column, 0),
        Role("topic", "--topic-column", options.topic_column, 1),
        *(Role(name, optional=True) for name in ("group", "copies", "machine")),
    ]
    rows = Rows(open_source(options.subscriptions, roles, options.dialect, options.undirected))
    rows.require("subscriber", "topic")
    copies = rows.numbers("copies", ()) if "copies" in rows.source.columns else None
    table = rows.kept(options.skip_malformed)
    columns = dict(zip(table.data.column_names, table.data.columns, strict=True))
    columns |= {} if copies is None else {"copies": with_nulls(copies[rows.sound])}
    data = as_arrow(columns)
    today = (
        today_of(table, "subscriber")
        if "machine" in columns
        else as_arrow(dict.fromkeys(("client", "machine"), text_column([])))
    )
    if options.undirected or rows.source.layout.symmetric:
        turned = columns | {"subscriber": columns["topic"], "topic": columns["subscriber"]}
        data = pa.concat_tables([data, as_arrow(turned)])
    both = Table(data, table.source, lambda row: table.where(row % len(table)))
    unread = [it for it in rows.source.layout.names or () if it not in rows.source.columns.values()]
    notes = [f"columns that are not read: {', '.join(map(repr, unread))}"] if unread else []
    return Clients(both, today, Input(**rows.summary), notes=notes)


def with_publishers(clients: Clients, publications: Table | None) -> Clients:
    """A column machine of the publications places those whom the subscriptions do not."""
    if publications is None or "machine" not in publications.data.column_names:
        return clients
    own = today_of(publications, "publisher")
    known = clients.today.cast(own.schema)
    new = np.flatnonzero(positions(own["client"], known["client"].combine_chunks()) < 0)
    return replace(clients, today=pa.concat_tables([known, own.take(from_numpy(new))]))
