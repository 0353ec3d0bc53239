"""A broker's export and rates to an instance folder. Only a log or a remote path starts Spark."""

import re
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import pyarrow as pa

from ...core.arrow import from_numpy
from ...core.errors import InputError
from ...core.numbers import plain
from ...core.table import Table
from ...instances.output import require_replaceable, staged_folder
from ...instances.paths import AnyPath, is_remote
from ...instances.settings import SETTINGS, write_settings
from ...instances.tables import write_table
from ...instances.text.files import parts
from ..held_rates import HeldRates, open_rates, read_rates, total_rate
from ..options import Options
from ..prometheus import is_query_result
from ..raw.documents import opening
from .expansion import Expansion, expand
from .export import Export
from .mqtt import read_mqtt
from .nats import read_nats
from .options import Broker, BrokerOptions
from .rabbitmq import read_rabbitmq
from .report import BrokerReport

_READERS = {Broker.NATS: read_nats, Broker.RABBITMQ: read_rabbitmq, Broker.MQTT: read_mqtt}
_AN_EXPORT = re.compile(rb'[\[{].*"(server_id|vhost|rabbit_version)":')


def ingest_broker(options: Options, flags: BrokerOptions) -> BrokerReport:
    """Write the instance: each subscriber with the topics that the broker would send it."""
    assert flags.broker is not None
    flags.refuse_idle_flags(options)
    inputs = [*options.inputs, *filter(None, [flags.exchanges])]
    with _session([options.out, *inputs], options):
        files = [file for path in inputs for file in parts(path)]
        require_replaceable(options.out, "instance", files, [SETTINGS])
        export = _READERS[flags.broker](options, flags)
        with staged_folder(options.out, "instance", files, [SETTINGS]) as folder:
            rates = _logged(options, folder) if options.events else _tabled(options, flags)
            if not len(rates.topics):
                raise InputError(f"{rates.read.path}: has no topics")
            expansion = expand(export, export.route(rates.topics), len(rates.topics))
            _require_pairs(export, rates, expansion)
            report = _report(options, flags.broker, export, rates, expansion)
            _write(folder, options, rates, expansion)
    return report


def _session(paths: list[AnyPath], options: Options) -> AbstractContextManager[object]:
    if not is_remote(*paths):
        return nullcontext()
    from ..session import spark_session

    return spark_session(options.master)


def _tabled(options: Options, flags: BrokerOptions) -> HeldRates:
    assert options.rates is not None
    try:
        rates = open_rates(options)
    except InputError:
        if _is_export(options.rates):
            raise flags.without_rates(options.rates) from None
        raise
    return rates if isinstance(rates, HeldRates) else read_rates(rates, options)


def _is_export(path: AnyPath) -> bool:
    """JSON Lines, or a series' labels, may have such keys as well."""
    start = opening(path)
    return bool(_AN_EXPORT.match(start)) and not is_query_result(path) and b'"topic":' not in start


def _logged(options: Options, folder: AnyPath) -> HeldRates:
    from ..events import rates_from_events
    from ..ingest import open_events
    from ..raw.rows import RawRows
    from ..raw.scratch import scratch_in
    from ..session import spark_session

    source = open_events(options)
    with spark_session(options.master) as spark, scratch_in(folder) as scratch:
        rates = rates_from_events(RawRows.read(spark, source, scratch), options)
    data, path = rates.table.select(["topic", "rate"]), rates.read.path
    return HeldRates.of(Table(data, path, lambda _: path), rates.period, rates.read)


def _require_pairs(export: Export, rates: HeldRates, expansion: Expansion) -> None:
    if len(expansion.topic):
        return
    if not export.subscriptions:
        raise InputError(f"{export.read.path}: no binding leads from the exchange to a queue")
    raise InputError(
        f"{export.read.path}: no filter, such as {export.subscriptions[0].filter.pattern!r}, "
        f"matches any topic of {rates.read.path}, such as "
        f"{rates.topics.data.column('topic')[0].as_py()!r}. Check --from and the topics' column"
    )


def _write(folder: AnyPath, options: Options, rates: HeldRates, expansion: Expansion) -> None:
    topic_ids = rates.topics.data.column("topic").combine_chunks()
    ends = ((expansion.subscriber, expansion.subscriber_ids), (expansion.topic, topic_ids))
    columns = [pa.DictionaryArray.from_arrays(from_numpy(rows), ids) for rows, ids in ends]
    pairs = pa.Table.from_arrays(columns, ["subscriber", "topic"])
    write_table(folder, "subscriptions", pairs, "parquet")
    write_table(folder, "topics", rates.topics.data, "parquet")
    settings = {
        "problem": options.problem,
        "period": rates.period and plain(rates.period),
        "rates_are": "counts" if options.events and not rates.period else None,
    }
    write_settings(folder, {key: value for key, value in settings.items() if value is not None})


def _report(
    options: Options, broker: Broker, export: Export, rates: HeldRates, expansion: Expansion
) -> BrokerReport:
    audience = np.bincount(expansion.topic, minlength=len(rates.topics))
    untaken = rates.topics.data.column("topic").take(from_numpy(np.flatnonzero(audience == 0)))
    return BrokerReport(
        out=str(options.out),
        pairs=len(expansion.topic),
        subscribers=len(expansion.subscriber_ids),
        topics=len(rates.topics),
        total_rate=total_rate(rates),
        period=rates.period and plain(rates.period),
        topics_without_subscribers=len(untaken),
        topics_without_rate=0,
        subscriptions_without_rate=0,
        default_rate=0.0,
        read={"subscriptions": export.read, "events" if options.events else "rates": rates.read},
        broker=broker.value,
        deliveries=total_rate(rates, audience.astype(np.float64)),
        further_subscribers=expansion.further_subscribers,
        overlaps_merged=expansion.overlaps_merged,
        unmatched_filters=expansion.unmatched,
        untaken_topics=untaken.to_pylist(),
        notes=export.notes,
    )
