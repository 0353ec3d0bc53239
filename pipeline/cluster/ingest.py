"""Clients, rates and publishers to an instance folder. Only a log or a remote path starts Spark."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...core.arrow import compute, from_numpy, text_column
from ...core.errors import InputError
from ...core.table import Table
from ...core.version import FORMAT_VERSION
from ...instances.folders import LARGEST_CSV
from ...instances.output import require_replaceable, staged_folder
from ...instances.paths import AnyPath, is_inside
from ...instances.plans import write_plan
from ...instances.spreadsheets import first_formula
from ...instances.tables import find_table, open_source, read_table, write_table
from ...instances.text.files import parts
from ...problems.cluster.instance import CLIENTS
from ...problems.cluster.messaging import PUBLICATIONS, Messaging, as_arrow, optional_ids
from ...problems.ids import positions, unique_ids
from ..brokers.ingest import published, rates_of, read_export, session_if_remote
from ..options import Options
from ..rates import Rates, read_publications
from ..report import ClusterReport, Input
from ..settings import KEPT, Earlier
from .clients import Clients, from_export, from_table
from .summary import report_on

_OWN_CLIENTS = ("clients.csv", "clients.parquet")


def ingest_cluster(options: Options) -> ClusterReport:
    """The zones and pins that the user has added to the table of clients are kept."""
    outputs, kept = (
        [path for path in (options.out, options.plan_out) if path],
        [*KEPT, *_OWN_CLIENTS],
    )
    with session_if_remote([*outputs, *options.inputs], options):
        files = [file for path in options.inputs for file in parts(path)]
        edited = require_replaceable(options.out, "instance", files, kept)
        _require_place_for_plan(options, files)
        earlier = Earlier.at(options.out, [name for name in edited if name in KEPT])
        with staged_folder(options.out, "instance", files, kept) as folder:
            rates, publications = _rates(options, folder, earlier)
            clients, topics = _clients(rates, options)
            tables = {"topics": topics, "subscriptions": clients.subscriptions}
            tables["clients"] = Table(clients.today.select(["client"]), "")
            if publications is not None:
                tables["publications"] = _among_namesakes(publications, clients)
            messaging = Messaging.from_tables(tables.get)
            report = report_on(options, messaging, clients, rates)
            if options.plan_out and not len(clients.placed):
                cause = f"{options.subscriptions} does not say. Give it a column machine"
                raise InputError(f"--plan-out needs to know where the clients are, and {cause}")
            for name, table in messaging.tables_in_pieces().items():
                write_table(folder, name, table, "parquet")
            annotated = _write_clients(folder, messaging, options.out)
            names = earlier.write(folder, "cluster", rates.period, not options.timing.period)
        if options.plan_out:
            result = {"format_version": FORMAT_VERSION, "problem": "cluster", "method": "ingest"}
            result |= {"notes": [], "seconds": {}}
            write_plan(options.plan_out, lambda: {"connections": clients.placed}, result, None)
        return replace(report, kept=names + annotated)


def _require_place_for_plan(options: Options, files: list[AnyPath]) -> None:
    if (plan := options.plan_out) is not None:
        if is_inside(plan, options.out.resolve()) or is_inside(options.out, plan.resolve()):
            raise InputError("--plan-out and --out must be two folders, neither inside the other")
        require_replaceable(plan, "plan", files)


def _rates(options: Options, folder: AnyPath, earlier: Earlier) -> tuple[Rates, Table | None]:
    """Beside other rates, the publications say only who sends a topic, and maybe how much of it."""
    publications, path = None, options.publications
    if options.rates or options.events:
        if path and (flag := options.given("publisher_column")):
            raise InputError(f"{flag} cannot go with --rates or --events: name it publisher")
        rates = rates_of(options, folder)
        publications = read_table(path, PUBLICATIONS, options.dialect) if path else None
    elif path:
        rates, publications = read_publications(options)
    else:
        nothing = as_arrow({"topic": text_column([]), "rate": from_numpy(np.empty(0))})
        rates = Rates(
            Table(nothing, ""), options.timing.period, Input(path="", rows=0, malformed=0)
        )
    rates = earlier.settle(rates, options.timing.period)
    if not options.broker:
        return rates, publications
    wanted = published(rates, options)
    if publications is not None and options.skip_topic:
        listed, left = (positions(publications.ids("topic"), _ids(it)) for it in (rates, wanted))
        publications = _rows(publications, np.flatnonzero((left >= 0) | (listed < 0)))
    return wanted, publications


def _ids(rates: Rates) -> pa.Array:
    return rates.topics.ids("topic").combine_chunks()


def _rows(table: Table, rows: np.ndarray) -> Table:
    return Table(table.data.take(from_numpy(rows)), table.source, lambda at: table.where(rows[at]))


def _clients(rates: Rates, options: Options) -> tuple[Clients, Table]:
    """With the topics: those that have a rate, and then any other that a table subscribes to."""
    if options.broker:
        return from_export(read_export(rates, options), _ids(rates), options), rates.topics
    clients = from_table(options)
    names = clients.subscriptions.ids("topic")
    unrated = np.flatnonzero(positions(names, _ids(rates)) < 0)
    further = compute.unique(names.take(from_numpy(unrated)))
    quiet = options.events and len(unrated) < len(names)
    if len(further) and options.default_rate is None and not quiet:
        raise clients.subscriptions.error(
            int(unrated[0]),
            f"topic {further[0].as_py()!r} has no rate in {rates.read.path}. --default-rate R "
            f"gives a rate to such topics ({len(further):,} in all)",
        )
    rate = np.r_[rates.topics.amounts("rate"), np.full(len(further), options.default_rate or 0.0)]
    data = as_arrow({"topic": pa.concat_arrays([_ids(rates), further]), "rate": from_numpy(rate)})
    return clients, Table(rates.extend(data), rates.topics.source)


def _among_namesakes(publications: Table, clients: Clients) -> Table:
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


def _write_clients(folder: AnyPath, messaging: Messaging, out: AnyPath) -> list[str]:
    """As CSV for the user to add to, where that is safe. A client with a zone or a pin stays."""
    table, path = as_arrow({"client": messaging.client_ids}), find_table(out, "clients")
    if path is not None:
        source = open_source(path, CLIENTS, None)
        if spare := {*filter(None, source.layout.names or ())} - {*source.columns.values()}:
            raise InputError(f"{path}: its column {min(spare)!r} would be lost. Remove it first")
        table = _with_annotations(messaging.client_ids, read_table(path, CLIENTS))
    readable = len(table) <= LARGEST_CSV and first_formula(table) is None
    write_table(folder, "clients", table, "csv" if readable else "parquet")
    return [f"{name} in clients" for name in table.column_names[1:]]


def _with_annotations(ids: pa.Array, earlier: Table) -> pa.Table:
    known = unique_ids(earlier, "client")
    names = [name for name in ("zone", "machine") if len(optional_ids(earlier, name)[0])]
    marked = sum(optional_ids(earlier, name)[1] >= 0 for name in names) + np.zeros(len(known)) > 0
    gone = np.flatnonzero(marked & (positions(pa.chunked_array([known]), ids) < 0))
    ids = pa.concat_arrays([ids, known.take(from_numpy(gone))])
    row = compute.index_in(ids, value_set=known)
    return as_arrow({"client": ids} | {it: earlier.ids(it, empty=True).take(row) for it in names})
