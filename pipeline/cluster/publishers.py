"""The rates of a cluster's topics, and which client sends how much of each."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...core.arrow import from_numpy, text_column, with_nulls
from ...core.table import Table
from ...instances.paths import AnyPath
from ...instances.text.names import means
from ...instances.text.rows import Rows
from ...instances.text.source import Role, open_source
from ...problems.cluster.messaging import as_arrow
from ...problems.ids import positions
from ..brokers.ingest import published, rates_of
from ..options import Options
from ..rates import Rates, read_publications
from ..report import Input
from ..settings import Earlier
from .clients import Clients


def rates_and_publications(
    options: Options, folder: AnyPath, earlier: Earlier
) -> tuple[Rates, Table | None, Input | None]:
    """Beside other rates, the publications say only who sends a topic, and maybe how much of it."""
    publications = read = None
    if options.rates or options.events:
        rates = rates_of(options, folder)
        publications, read = _senders(options) if options.publications else (None, None)
    elif options.publications:
        rates, publications = read_publications(options)
    else:
        nothing = as_arrow({"topic": text_column([]), "rate": from_numpy(np.empty(0))})
        rates = Rates(
            Table(nothing, ""), options.timing.period, Input(path="", rows=0, malformed=0)
        )
    rates = earlier.settle(rates, options.timing.period)
    if not options.broker:
        return rates, publications, read
    wanted = published(rates, options)
    if publications is not None and options.skip_topic:
        listed, left = (
            positions(publications.ids("topic"), topic_ids(it)) for it in (rates, wanted)
        )
        publications = _rows(publications, np.flatnonzero((left >= 0) | (listed < 0)))
    return wanted, publications, read


def topic_ids(rates: Rates) -> pa.Array:
    return rates.topics.ids("topic").combine_chunks()


def _rows(table: Table, rows: np.ndarray) -> Table:
    return Table(table.data.take(from_numpy(rows)), table.source, lambda at: table.where(rows[at]))


def _senders(options: Options) -> tuple[Table, Input]:
    """A column of rates or of counts is optional here."""
    assert options.publications is not None
    roles = [
        Role("publisher", "--publisher-column", options.publisher_column, 0),
        Role("topic", position=1),
        Role("machine", optional=True),
    ]
    headers = open_source(options.publications, roles, options.dialect).layout.names or ()
    rated = [it for it in headers if it == options.rate_column or means(it, "rate", "count")]
    roles += [Role("rate", choice=name) for name in rated[:1]]
    rows = Rows(open_source(options.publications, roles, options.dialect))
    rows.require("publisher", "topic")
    rate = rows.numbers("rate", ()) if rated else None
    table = rows.kept(options.skip_malformed)
    if rate is not None:
        data = table.data.drop_columns("rate").append_column("rate", with_nulls(rate[rows.sound]))
        table = replace(table, data=data)
    return table, Input(**rows.summary)


def among_namesakes(publications: Table, clients: Clients) -> Table:
    """What a shared name publishes goes to its holders, by the messages that each has sent.

    Where the publications tell the holders apart, they are taken at their word.
    """
    if not clients.namesakes:
        return publications
    names = publications.ids("publisher").to_pylist()
    listed, rows = set(names), []
    for row, name in enumerate(names):
        holders = clients.namesakes.get(name, {name: 1})
        holders = holders if listed.isdisjoint(holders.keys() - {name}) else {name: 1}
        holders = {id: sent for id, sent in holders.items() if sent} or dict.fromkeys(holders, 1)
        total = sum(holders.values())
        rows += [(row, id, sent / total) for id, sent in holders.items()]
    split = _rows(publications, np.array([row for row, _, _ in rows], np.int64))
    columns = {"publisher": text_column([id for _, id, _ in rows]), "topic": split.data["topic"]}
    rate = split.optional_amounts("rate") * np.array([share for _, _, share in rows])
    return replace(split, data=as_arrow(columns | {"rate": from_numpy(rate)}))
