"""``ingest``: raw files to an instance, on Spark."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Annotated, Any, TypeVar

import typer

from ..core.errors import InputError
from ..core.units import parse_duration
from ..instances.paths import parse_path
from ..pipeline.options import Merge, Options, Statistic, Timing, parse_instant
from ..pipeline.report import EventsRead, Input, LatenciesRead, Report
from .flags import Master

T = TypeVar("T")

_REMARKS = {
    "malformed": "malformed rows skipped",
    "duplicates_merged": "duplicates merged",
    "conflicts_merged": "topics with different rates merged",
    "reverses_added": "reverse pairs added",
    "outside_cut": "events outside --since and --until",
    "windows": "windows",
}


def _file(help: str) -> Any:
    return typer.Option(help=help, metavar="PATH")


def _column(help: str) -> Any:
    return typer.Option(help=help, metavar="COLUMN", rich_help_panel="Columns: a name, or from 1")


def _time(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Time")


def _fault(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Doubtful input")


def ingest(
    context: typer.Context,
    out: Annotated[str, _file("The instance folder to write.")],
    subscriptions: Annotated[
        str | None, _file("Who subscribes to what: a file, folder or URI.")
    ] = None,
    rates: Annotated[str | None, _file("A table of topics and their rates.")] = None,
    events: Annotated[str | None, _file("A log with a row for each event.")] = None,
    latencies: Annotated[
        str | None, _file("For wtco: a matrix of latencies, or a table of a, b and latency.")
    ] = None,
    brokers: Annotated[str | None, _file("For sa: the tree of brokers.")] = None,
    interests: Annotated[str | None, _file("For sa: subscribers and their rectangles.")] = None,
    undirected: Annotated[
        bool, typer.Option("--undirected", help="Add each pair's reverse.")
    ] = False,
    problem: Annotated[str | None, typer.Option(help="The problem to record.")] = None,
    subscriber_column: Annotated[str | None, _column("The subscriber in --subscriptions.")] = None,
    topic_column: Annotated[str | None, _column("The topic in --subscriptions.")] = None,
    rate_topic_column: Annotated[str | None, _column("The topic in --rates.")] = None,
    rate_column: Annotated[str | None, _column("The rate in --rates.")] = None,
    event_topic_column: Annotated[str | None, _column("The topic in --events.")] = None,
    time_column: Annotated[str | None, _column("The time in --events.")] = None,
    period: Annotated[str | None, _time("Give rates per this long, as 1h.", "DURATION")] = None,
    since: Annotated[str | None, _time("Count events from this time on.", "TIME")] = None,
    until: Annotated[str | None, _time("Count events before this time.", "TIME")] = None,
    window: Annotated[str | None, _time("Count events in windows this long.", "DURATION")] = None,
    statistic: Annotated[Statistic, _time("Of a topic's counts by window.")] = Statistic.MEAN,
    time_format: Annotated[
        str | None, _time("s, ms, us, ns, or a pattern such as 'dd/MM/yyyy HH:mm'.", "FORMAT")
    ] = None,
    skip_malformed: Annotated[
        bool, _fault("Leave out, and count, the rows that cannot be read.", "--skip-malformed")
    ] = False,
    merge_rates: Annotated[Merge | None, _fault("How to merge a topic's several rates.")] = None,
    default_rate: Annotated[float | None, _fault("The rate of a topic that has none.")] = None,
    header: Annotated[
        bool | None,
        _fault("Whether a first row without known names is a header.", "--header/--no-header"),
    ] = None,
    decimal: Annotated[
        str | None, _fault("The decimal mark of rates and latencies.", metavar=".|,")
    ] = None,
    master: Master = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Turn raw files into an instance: subscriptions on Spark, or brokers and interests."""
    if brokers and interests:
        from .ingest_content import ingest_content

        return ingest_content(context, *map(parse_path, (brokers, interests, out)), as_json=as_json)
    if brokers or interests or not subscriptions:
        raise InputError("pass --subscriptions, or both --brokers and --interests")
    timing = Timing(
        period=_parsed("--period", period, parse_duration),
        since=_parsed("--since", since, lambda text: parse_instant(text, time_format)),
        until=_parsed("--until", until, lambda text: parse_instant(text, time_format)),
        window=_parsed("--window", window, parse_duration),
        statistic=statistic,
    )
    options = Options(
        subscriptions=parse_path(subscriptions),
        out=parse_path(out),
        rates=_parsed("--rates", rates, parse_path),
        events=_parsed("--events", events, parse_path),
        latencies=_parsed("--latencies", latencies, parse_path),
        subscriber_column=subscriber_column,
        topic_column=topic_column,
        rate_topic_column=rate_topic_column,
        rate_column=rate_column,
        event_topic_column=event_topic_column,
        time_column=time_column,
        time_format=time_format,
        timing=timing,
        undirected=undirected,
        header=header,
        decimal=decimal,
        skip_malformed=skip_malformed,
        merge_rates=merge_rates,
        default_rate=default_rate,
        problem=problem,
        master=master,
    )
    from ..pipeline.ingest import ingest as run

    report = run(options)
    print(json.dumps(asdict(report), indent=2) if as_json else "\n".join(_summary(report, options)))


def _parsed(flag: str, text: str | None, parse: Callable[[str], T]) -> T | None:
    try:
        return None if text is None else parse(text)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None


def _summary(report: Report, options: Options) -> Iterator[str]:
    for name, read in report.read.items():
        yield from _about_input(name, read)
    period = f" per {report.period:,.10g} s" if report.period else ""
    yield (
        f"Wrote {report.out}: {report.pairs:,} pairs, {report.subscribers:,} subscribers, "
        f"{report.topics:,} topics"
    )
    if not options.has_rates:
        return
    yield f"  rates sum to {report.total_rate:,.12g}{period}"
    yield f"  topics without subscribers: {report.topics_without_subscribers:,}"
    given = f" (to {report.topics_without_rate:,} topics, given rate {report.default_rate:g})"
    yield (
        f"  subscriptions without a rate: {report.subscriptions_without_rate:,}"
        f"{given if report.topics_without_rate else ''}"
    )


def _about_input(name: str, read: Input) -> Iterator[str]:
    yield f"Read {name} from {read.path}: {read.rows:,} rows"
    if read.columns:
        yield "  " + ", ".join(f"{role} from column {at!r}" for role, at in read.columns.items())
    if isinstance(read, LatenciesRead):
        yield from _about_latencies(read)
    if isinstance(read, EventsRead) and read.first:
        yield f"  from {read.first} to {read.last}"
    for key, count in asdict(read).items():
        if key in _REMARKS and (count or key == "duplicates_merged"):
            yield f"  {_REMARKS[key]}: {count:,}"


def _about_latencies(read: LatenciesRead) -> Iterator[str]:
    yield f"  a {read.form} of {read.nodes:,} nodes, which gives {read.links:,} links"
    yield f"  links averaged over two directions: {read.averaged:,}"
    yield f"  pairs of nodes without a link: {read.unmeasured_pairs:,}"
    yield f"  unmeasured: {read.empty:,} empty, {read.zero:,} zero, {read.negative:,} negative"
    yield f"  diagonal entries ignored: {read.diagonal:,}"
    if read.repeated:
        yield f"  repeated measurements averaged: {read.repeated:,}"
