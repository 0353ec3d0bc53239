"""``ingest``: what it prints."""

from collections.abc import Iterator
from dataclasses import asdict

from ..instances.text.dialect import SEPARATORS
from ..pipeline.report import (
    BrokerReport,
    ClusterReport,
    ContentReport,
    EventsRead,
    Input,
    LatenciesRead,
    Report,
    Unmatched,
)
from ..reports.wording import counted, percent

_NAMED = 5
_REMARKS = {
    "lines_skipped": "lines skipped above the rows",
    "malformed": "malformed rows skipped",
    "duplicates_merged": "duplicates merged",
    "conflicts_merged": "topics with different rates merged",
    "reverses_added": "reverse pairs added",
    "outside_cut": "events outside --since and --until",
    "windows": "windows",
    "resolution": "seconds that one time stands for",
    "steps": "steps of the query",
    "gaps": "steps without a topic's series, counted as zero",
    "servers": "servers read",
    "counted": "deliveries on the export's own counters",
}


def summary(report: Report | ContentReport) -> Iterator[str]:
    for name, read in report.read.items():
        yield from _about_input(name, read)
    if isinstance(report, ContentReport):
        yield from _about_content(report)
        return
    people = f"{report.subscribers:,} subscribers"
    if isinstance(report, ClusterReport):
        people = f"{report.clients:,} clients"
    yield f"Wrote {report.out}: {report.pairs:,} pairs, {people}, {report.topics:,} topics"
    if report.kept:
        yield f"  kept from the earlier folder: {', '.join(report.kept)}"
    if not report.total_rate and report.read.keys().isdisjoint({"rates", "events", "publications"}):
        return
    unknown = ", in a time that is not known. --period records it"
    period = f" per {report.period:,.10g} s" if report.period else unknown
    yield f"  rates sum to {report.total_rate:,.12g}{period}"
    if isinstance(report, ClusterReport):
        yield from _about_cluster(report)
        return
    if isinstance(report, BrokerReport):
        yield from _about_filters(report)
        return
    yield f"  topics without subscribers: {report.topics_without_subscribers:,}"
    given = f" (to {report.topics_without_rate:,} topics, given rate {report.default_rate:g})"
    yield (
        f"  subscriptions without a rate: {report.subscriptions_without_rate:,}"
        f"{given if report.topics_without_rate else ''}"
    )


def _about_input(name: str, read: Input) -> Iterator[str]:
    yield f"Read {name} from {read.path}: {read.rows:,} rows"
    if read.separator:
        header = f"the header on line {read.header_line}" if read.header_line else "no header"
        yield f"  separator: {SEPARATORS.get(read.separator, read.separator)}, with {header}"
    if read.columns:
        yield "  " + ", ".join(f"{role} from column {at!r}" for role, at in read.columns.items())
    if isinstance(read, LatenciesRead):
        yield from _about_latencies(read)
    if isinstance(read, EventsRead) and read.first:
        yield f"  from {read.first} to {read.last}"
    for key, count in asdict(read).items():
        if key in _REMARKS and (count or key == "duplicates_merged"):
            yield f"  {_REMARKS[key]}: {count:,.15g}"


def _about_latencies(read: LatenciesRead) -> Iterator[str]:
    yield f"  a {read.form} of {read.nodes:,} nodes, which gives {read.links:,} links"
    yield f"  links averaged over two directions: {read.averaged:,}"
    yield f"  pairs of nodes without a link: {read.unmeasured_pairs:,}"
    yield f"  unmeasured: {read.empty:,} empty, {read.zero:,} zero, {read.negative:,} negative"
    if read.free:
        yield f"  latencies of 0 taken as free: {read.free:,}"
    yield f"  diagonal entries ignored: {read.diagonal:,}"
    if read.repeated:
        yield f"  repeated measurements averaged: {read.repeated:,}"


def _about_content(report: ContentReport) -> Iterator[str]:
    yield f"Wrote {report.out}: {report.subscribers:,} subscribers, {report.brokers:,} brokers"
    yield f"  leaves: {report.leaves:,}; levels: {report.levels:,}"
    yield f"  different interests: {report.different_interests:,}"
    yield (
        f"  dimensions: {report.network_dimensions} of places, {report.event_dimensions} of events"
    )


def _about_filters(report: BrokerReport) -> Iterator[str]:
    yield f"  the pairs' rates sum to {report.deliveries:,.12g} deliveries"
    yield from _listed("topics that nobody takes", list(map(repr, report.untaken_topics)))
    yield from _listed("filters that match nothing", list(map(_named, report.unmatched_filters)))
    if report.further_subscribers:
        yield f"  subscribers for further copies (name#2): {report.further_subscribers:,}"
    if report.overlaps_merged:
        yield f"  pairs that several filters match, with one copy: {report.overlaps_merged:,}"
    yield from (f"  {note}" for note in report.notes)


def _about_cluster(report: ClusterReport) -> Iterator[str]:
    yield (
        f"  {report.subscribers:,} clients subscribe, and {report.publishers:,} are known to "
        f"publish; queue groups: {report.groups:,}"
    )
    yield f"  topics that nobody takes: {report.topics_without_subscribers:,}"
    if report.topics_without_rate:
        yield f"  topics given rate {report.default_rate:g}: {report.topics_without_rate:,}"
    if report.unmatched_filters:
        yield from _listed("filters that match nothing", [*map(_named, report.unmatched_filters)])
    yield from (f"  {note}" for note in report.notes)
    if report.servers:
        span = report.period or 1
        yield f"Today's messages in plus out, {'a second' if report.period else 'in the period'}:"
        for own in report.servers:
            told = f"predicted {own.predicted / span:,.1f} ({percent(own.predicted_share)})"
            if own.measured is not None or own.measured_share is not None:
                told += ", measured" + (
                    "" if own.measured is None else f" {own.measured / span:,.1f}"
                )
                told += "" if own.measured_share is None else f" ({percent(own.measured_share)})"
            yield f"  {own.machine}: {counted(own.clients, 'client')}, {told}"
    if any(own.since_start and own.measured is not None for own in report.servers):
        yield "  One varz gives the mean since the server started, so compare the shares above all."
    if report.plan_out:
        yield f"Wrote today's placement to {report.plan_out}."


def _named(each: Unmatched) -> str:
    exchange = "" if each.exchange is None else f" on {each.exchange!r}"
    return f"{each.filter!r}{exchange} of {each.subscriber!r}"


def _listed(title: str, names: list[str]) -> Iterator[str]:
    yield f"  {title}: {len(names):,}"
    yield from (f"    {name}" for name in names[:_NAMED])
    if len(names) > _NAMED:
        yield f"    and {len(names) - _NAMED:,} more, which --json lists"
