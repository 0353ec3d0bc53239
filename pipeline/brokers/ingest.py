"""A broker's export and rates to an instance folder. Only a log or a remote path starts Spark."""

import re
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...core.arrow import from_numpy, to_numpy
from ...core.errors import InputError
from ...core.numbers import plain
from ...core.table import Table
from ...instances.output import require_replaceable, staged_folder
from ...instances.paths import AnyPath, is_remote, scratch_in
from ...instances.tables import write_table
from ...instances.text.files import opening, parts
from ..options import Broker, Options
from ..prometheus import is_query_result
from ..rates import Rates, read_rates, total_rate
from ..report import BrokerReport
from ..settings import KEPT, Earlier
from .expansion import Expansion, expand
from .export import Export
from .mqtt import read_mqtt
from .nats import read_nats
from .rabbitmq import read_rabbitmq
from .wildcards import AMQP, MQTT, NATS, match

_SYNTAX = {Broker.NATS: NATS, Broker.RABBITMQ: AMQP, Broker.MQTT: MQTT}
_AN_EXPORT = re.compile(rb'[\[{].*"(server_id|vhost|rabbit_version)":')


def ingest_broker(options: Options) -> BrokerReport:
    """Write the instance: each subscriber with the topics that the broker would send it."""
    with session_if_remote([options.out, *options.inputs], options):
        files = [file for path in options.inputs for file in parts(path)]
        edited = require_replaceable(options.out, "instance", files, KEPT)
        with staged_folder(options.out, "instance", files, KEPT) as folder:
            earlier = Earlier.at(options.out, edited)
            rates = rates_of(options, folder)
            rates = published(earlier.settle(rates, options.timing.period), options)
            export = read_export(rates, options)
            expansion = expand(export, len(rates.topics))
            _require_pairs(export, rates, expansion)
            _write(folder, rates, expansion)
            kept = earlier.write(folder, options.problem, rates.period, not options.timing.period)
            return replace(_report(options, export, rates, expansion), kept=kept)


def rates_of(options: Options, folder: AnyPath) -> Rates:
    return _logged(options, folder) if options.events else _tabled(options)


def published(rates: Rates, options: Options) -> Rates:
    """Less the topics of ``--skip-topic``. None of the others may be a filter."""
    assert options.broker is not None
    syntax, topics = _SYNTAX[options.broker], rates.topics
    names, wanted = topics.data.column("topic").to_pylist(), np.ones(len(topics), np.bool_)
    for pattern in options.skip_topic:
        if fault := syntax.fault(pattern):
            raise InputError(f"--skip-topic {pattern!r} is not valid: {fault}")
        wanted[match(syntax, [pattern], names)[pattern]] = False
    rows = np.flatnonzero(wanted)
    if not len(rows):
        raise InputError(f"{rates.read.path}: has no topics")
    for row in rows.tolist():
        if syntax is not AMQP and syntax.has_wildcard(names[row]):
            cause = "holds a wildcard. Rates are for the topics that messages are published to"
            raise topics.error(row, f"topic {names[row]!r} {cause}")
    return replace(rates, topics=Table(topics.data.take(from_numpy(rows)), topics.source))


def read_export(rates: Rates, options: Options) -> Export:
    topics = rates.topics.data.column("topic").to_pylist()
    if options.broker == Broker.NATS:
        return read_nats(options, topics, to_numpy(rates.topics.data.column("rate")))
    return (read_mqtt if options.broker == Broker.MQTT else read_rabbitmq)(options, topics)


def session_if_remote(paths: list[AnyPath], options: Options) -> AbstractContextManager[object]:
    if not is_remote(*paths):
        return nullcontext()
    from ..session import spark_session

    return spark_session(options.master)


def _tabled(options: Options) -> Rates:
    assert options.rates is not None
    try:
        return read_rates(options)
    except InputError:
        if _is_export(options.rates):
            raise options.without_rates(options.rates) from None
        raise


def _is_export(path: AnyPath) -> bool:
    """JSON Lines, or a series' labels, may have such keys as well."""
    start = opening(path)
    return bool(_AN_EXPORT.match(start)) and not is_query_result(path) and b'"topic":' not in start


def _logged(options: Options, folder: AnyPath) -> Rates:
    from ..events import rates_from_events
    from ..log_columns import open_events
    from ..session import spark_session

    source = open_events(options)
    with spark_session(options.master) as spark, scratch_in(folder) as scratch:
        return rates_from_events(spark, source, scratch, options)


def _require_pairs(export: Export, rates: Rates, expansion: Expansion) -> None:
    if len(expansion.topic):
        return
    if not export.subscriptions:
        raise InputError(f"{export.read.path}: no binding leads to a queue, or all were skipped")
    raise InputError(
        f"{export.read.path}: no filter, such as {export.subscriptions[0].filter.pattern!r}, "
        f"matches any topic of {rates.read.path}, such as "
        f"{rates.topics.data.column('topic')[0].as_py()!r}. Check --from and the topics' column"
    )


def _write(folder: AnyPath, rates: Rates, expansion: Expansion) -> None:
    topic_ids = rates.topics.data.column("topic").combine_chunks()
    ends = ((expansion.subscriber, expansion.subscriber_ids), (expansion.topic, topic_ids))
    columns = [pa.DictionaryArray.from_arrays(from_numpy(rows), ids) for rows, ids in ends]
    pairs = pa.Table.from_arrays(columns, ["subscriber", "topic"])
    write_table(folder, "subscriptions", pairs, "parquet")
    write_table(folder, "topics", rates.topics.data, "parquet")


def _report(options: Options, export: Export, rates: Rates, expansion: Expansion) -> BrokerReport:
    audience = np.bincount(expansion.topic, minlength=len(rates.topics))
    rate = to_numpy(rates.topics.data.column("rate"))
    untaken = rates.topics.data.column("topic").take(from_numpy(np.flatnonzero(audience == 0)))
    return BrokerReport(
        out=str(options.out),
        pairs=len(expansion.topic),
        subscribers=len(expansion.subscriber_ids),
        topics=len(rates.topics),
        total_rate=total_rate(rates.read.path, rate),
        period=rates.period and plain(rates.period),
        topics_without_subscribers=len(untaken),
        read={"subscriptions": export.read, "events" if options.events else "rates": rates.read},
        broker=str(options.broker),
        deliveries=total_rate(rates.read.path, rate, audience.astype(np.float64)),
        further_subscribers=expansion.further_subscribers,
        overlaps_merged=expansion.overlaps_merged,
        unmatched_filters=expansion.unmatched,
        untaken_topics=untaken.to_pylist(),
        notes=export.notes,
    )
