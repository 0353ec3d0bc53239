"""``ingest``: its flags."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, fields
from functools import partial
from typing import Annotated, Any, TypeVar

import typer

from ..core.errors import InputError
from ..core.units import parse_duration
from ..instances.paths import is_remote, parse_path
from ..instances.text.dialect import Dialect
from ..pipeline.options import (
    Broker,
    DollarQueue,
    Merge,
    Options,
    Overlap,
    Statistic,
    Timing,
    ZeroLatency,
    parse_instant,
)
from ..pipeline.report import ContentReport, Report
from .flags import Master
from .ingest_summary import summary

T = TypeVar("T")

_PATHS = (
    "out",
    "subscriptions",
    "rates",
    "events",
    "latencies",
    "byte_rates",
    "publications",
    "plan_out",
)


def _option(panel: str | None, help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel)


_file = partial(_option, None, metavar="PATH")
_column = partial(_option, "Columns: a name, or from 1", metavar="COLUMN")
_fault = partial(_option, "Doubtful input")
_export = partial(_option, "A broker's export")


def _time(help: str, metavar: str | None = None) -> Any:
    return _option("Time", help, metavar=metavar)


def ingest(
    context: typer.Context,
    out: Annotated[str, _file("The instance folder to write.")],
    subscriptions: Annotated[
        str | None, _file("Who subscribes to what: a file, folder or URI.")
    ] = None,
    rates: Annotated[str | None, _file("Topics' rates: a table, or a Prometheus result.")] = None,
    byte_rates: Annotated[
        str | None, _file("A Prometheus result of the topics' bytes, which gives their sizes.")
    ] = None,
    events: Annotated[str | None, _file("A log with a row for each event.")] = None,
    publications: Annotated[
        str | None, _file("For cluster: each publisher's rate on each topic, in place of --rates.")
    ] = None,
    plan_out: Annotated[
        str | None, _file("For cluster: write today's placement to this folder, as a plan.")
    ] = None,
    latencies: Annotated[
        str | None, _file("For wtco: a matrix of latencies, or a table of a, b and latency.")
    ] = None,
    brokers: Annotated[str | None, _file("For sa: the tree of brokers.")] = None,
    interests: Annotated[str | None, _file("For sa: subscribers and their rectangles.")] = None,
    undirected: Annotated[
        bool, typer.Option("--undirected", help="Add each pair's reverse.")
    ] = False,
    problem: Annotated[str | None, typer.Option(help="The problem to record.")] = None,
    broker: Annotated[Broker | None, _export("Whose export --subscriptions is.", "--from")] = None,
    exchanges: Annotated[str | None, _export("RabbitMQ's exchanges.", metavar="PATH")] = None,
    policies: Annotated[str | None, _export("RabbitMQ's policies.", metavar="PATH")] = None,
    exchange: Annotated[str | None, _export("The one published to.", metavar="NAME")] = None,
    vhost: Annotated[str | None, _export("RabbitMQ's virtual host.", metavar="NAME")] = None,
    stream_readers: Annotated[
        int | None, _export("How many read each RabbitMQ stream.", metavar="N")
    ] = None,
    account: Annotated[str | None, _export("The NATS account.", metavar="NAME")] = None,
    ignore_counters: Annotated[
        bool, _export("NATS: go on where the counters contradict the rates.", "--ignore-counters")
    ] = False,
    overlap: Annotated[
        Overlap | None, _export("MQTT: the copies for filters that overlap (default each).")
    ] = None,
    dollar_queue: Annotated[
        DollarQueue | None, _export("EMQX: $queue/FILTER is shared, $queue/NAME/FILTER named.")
    ] = None,
    skip_subscriber: Annotated[
        list[str] | None, _export("Leave out this one. May be repeated.", metavar="NAME")
    ] = None,
    skip_topic: Annotated[
        list[str] | None, _export("Leave out such topics. May be repeated.", metavar="FILTER")
    ] = None,
    subscriber_column: Annotated[str | None, _column("The subscriber in --subscriptions.")] = None,
    topic_column: Annotated[str | None, _column("The topic in --subscriptions.")] = None,
    publisher_column: Annotated[str | None, _column("The publisher in --publications.")] = None,
    rate_topic_column: Annotated[
        str | None, _column("The topic in --rates or --publications.")
    ] = None,
    rate_column: Annotated[str | None, _column("The rate in --rates or --publications.")] = None,
    size_column: Annotated[str | None, _column("The bytes of one message.")] = None,
    bytes_column: Annotated[str | None, _column("The bytes of all of a row's messages.")] = None,
    event_topic_column: Annotated[str | None, _column("The topic in --events.")] = None,
    count_column: Annotated[str | None, _column("The events of a row in --events.")] = None,
    time_column: Annotated[str | None, _column("The time in --events.")] = None,
    period: Annotated[str | None, _time("Give rates per this long, as 1h.", "DURATION")] = None,
    since: Annotated[str | None, _time("Count events from this time on.", "TIME")] = None,
    until: Annotated[str | None, _time("Count events before this time.", "TIME")] = None,
    window: Annotated[str | None, _time("Count events in windows this long.", "DURATION")] = None,
    statistic: Annotated[
        Statistic, _time("Of a topic's counts by window or step.")
    ] = Statistic.MEAN,
    time_format: Annotated[
        str | None, _time("s, ms, us, ns, or a pattern such as 'dd/MM/yyyy HH:mm'.", "FORMAT")
    ] = None,
    skip_malformed: Annotated[
        bool, _fault("Leave out, and count, the rows that cannot be read.", "--skip-malformed")
    ] = False,
    merge_rates: Annotated[Merge | None, _fault("How to merge a topic's several rates.")] = None,
    default_rate: Annotated[float | None, _fault("The rate of a topic that has none.")] = None,
    values_are_rates: Annotated[
        bool, _fault("Take series that look like counters as rates.", "--values-are-rates")
    ] = False,
    zero_latency: Annotated[
        ZeroLatency | None, _fault("What a latency of 0 between two nodes means.")
    ] = None,
    separator: Annotated[
        str | None, _fault("What separates the fields: a character, tab or blanks.", metavar="MARK")
    ] = None,
    header: Annotated[
        bool | None,
        _fault("Whether the first row is a header.", "--header/--no-header"),
    ] = None,
    decimal: Annotated[str | None, _fault("The decimal mark of numbers.", metavar=".|,")] = None,
    master: Master = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Turn raw files into an instance: subscriptions on Spark, or brokers and interests."""
    flags = dict(locals())
    if brokers and interests:
        report = _ingest_content(context)
    elif brokers or interests or not subscriptions:
        raise InputError("pass --subscriptions, or both --brokers and --interests")
    else:
        report = _ingest(_options(flags))
    print(json.dumps(asdict(report), indent=2) if as_json else "\n".join(summary(report)))


def _options(flags: dict[str, Any]) -> Options:
    def parsed(name: str, parse: Callable[[str], T]) -> T | None:
        try:
            return None if flags[name] is None else parse(flags[name])
        except InputError as error:
            raise InputError(f"--{name.replace('_', '-')}: {error}") from None

    flags |= {name: parsed(name, parse_path) for name in (*_PATHS, "exchanges", "policies")}
    flags["timing"] = Timing(
        period=parsed("period", parse_duration),
        since=parsed("since", lambda text: parse_instant(text, flags["time_format"])),
        until=parsed("until", lambda text: parse_instant(text, flags["time_format"])),
        window=parsed("window", parse_duration),
        statistic=flags["statistic"],
    )
    names = (field.name for field in fields(Options))
    return Options(**{name: flags[name] for name in names if flags[name] is not None})


def _ingest(options: Options) -> Report:
    if options.problem == "cluster":
        from ..pipeline.cluster.ingest import ingest_cluster

        return ingest_cluster(options)
    if options.broker:
        from ..pipeline.brokers.ingest import ingest_broker

        return ingest_broker(options)
    from ..pipeline.ingest import ingest as run

    return run(options)


def _ingest_content(context: typer.Context) -> ContentReport:
    from ..pipeline.content import ingest_content

    given, paths = context.params, ("brokers", "interests", "out")
    if given["problem"] not in (None, "sa"):
        raise InputError("--brokers and --interests make an instance of sa, and no other problem")
    its_flags = (*paths, "as_json", "problem", "separator", "decimal")
    for flag in context.command.params:
        name = str(flag.name)
        if name not in its_flags and given.get(name, ()) not in (flag.default, ()):
            raise InputError(f"{flag.opts[0]} has no effect with --brokers and --interests")
    brokers, interests, out = (parse_path(given[name]) for name in paths)
    session = nullcontext()
    if is_remote(brokers, interests, out):
        from ..pipeline.session import spark_session

        session = spark_session()
    with session:
        return ingest_content(
            brokers, interests, out, Dialect(given["separator"], given["decimal"])
        )
