"""Clients, rates and publishers to an instance folder. Only a log or a remote path starts Spark."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...core.arrow import compute, from_numpy
from ...core.errors import InputError
from ...core.table import Table
from ...core.version import FORMAT_VERSION
from ...instances.output import require_replaceable, staged_folder
from ...instances.paths import AnyPath, is_inside
from ...instances.plans import write_plan
from ...instances.tables import write_table
from ...instances.text.files import parts
from ...problems.cluster.messaging import Messaging, as_arrow
from ...problems.ids import positions
from ..brokers.ingest import read_export, session_if_remote
from ..options import Options
from ..rates import Rates
from ..report import ClusterReport
from ..settings import KEPT, Earlier
from .annotations import FILES, write_clients
from .clients import Clients, from_export, from_table, with_publishers
from .publishers import among_namesakes, rates_and_publications, topic_ids
from .summary import report_on


def ingest_cluster(options: Options) -> ClusterReport:
    """The zones and pins that the user has added to the table of clients are kept."""
    outputs, kept = (
        [path for path in (options.out, options.plan_out) if path],
        [*KEPT, *FILES],
    )
    with session_if_remote([*outputs, *options.inputs], options):
        files = [file for path in options.inputs for file in parts(path)]
        edited = require_replaceable(options.out, "instance", files, kept)
        _require_place_for_plan(options, files)
        earlier = Earlier.at(options.out, [name for name in edited if name in KEPT])
        with staged_folder(options.out, "instance", files, kept) as folder:
            rates, publications, senders = rates_and_publications(options, folder, earlier)
            clients, topics = _clients(rates, options)
            clients = with_publishers(clients, publications)
            tables = {"topics": topics, "subscriptions": clients.subscriptions}
            tables["clients"] = Table(clients.today.select(["client"]), "")
            if publications is not None:
                tables["publications"] = among_namesakes(publications, clients)
            messaging = Messaging.from_tables(tables.get)
            report = report_on(options, messaging, clients, rates, senders)
            if options.plan_out and not len(clients.placed):
                cause = f"{options.subscriptions} does not say. Give it a column named machine"
                raise InputError(f"--plan-out needs to know where the clients are, and {cause}")
            for name, table in messaging.tables_in_pieces().items():
                write_table(folder, name, table, "parquet")
            annotated = write_clients(folder, messaging, options.out)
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


def _clients(rates: Rates, options: Options) -> tuple[Clients, Table]:
    """With the topics: those that have a rate, and then any other that a table subscribes to."""
    if options.broker:
        return from_export(read_export(rates, options), topic_ids(rates), options), rates.topics
    clients = from_table(options)
    names = clients.subscriptions.ids("topic")
    unrated = np.flatnonzero(positions(names, topic_ids(rates)) < 0)
    further = compute.unique(names.take(from_numpy(unrated)))
    quiet = options.events and len(unrated) < len(names)
    if len(further) and options.default_rate is None and not quiet:
        raise clients.subscriptions.error(
            int(unrated[0]),
            f"topic {further[0].as_py()!r} has no rate in {rates.read.path}. --default-rate R "
            f"gives a rate to such topics ({len(further):,} in all)",
        )
    rate = np.r_[rates.topics.amounts("rate"), np.full(len(further), options.default_rate or 0.0)]
    data = as_arrow(
        {"topic": pa.concat_arrays([topic_ids(rates), further]), "rate": from_numpy(rate)}
    )
    return clients, Table(rates.extend(data), rates.topics.source)
