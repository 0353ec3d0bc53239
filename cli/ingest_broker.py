"""``ingest --from``: what its summary adds."""

from collections.abc import Iterator

from ..pipeline.brokers.options import Broker, BrokerOptions
from ..pipeline.brokers.report import BrokerReport, Unmatched

_NAMED = 5


def about_filters(report: BrokerReport, flags: BrokerOptions) -> Iterator[str]:
    yield f"  the pairs' rates sum to {report.deliveries:,.12g} deliveries"
    if report.period is None and "rates" in report.read:
        yield "  rates are taken as per second. For counts, pass the time they cover as --period"
    yield from _listed("topics that nobody takes", list(map(repr, report.untaken_topics)))
    yield from _listed("filters that match nothing", list(map(_named, report.unmatched_filters)))
    if report.further_subscribers:
        yield f"  subscribers for further copies (name#2): {report.further_subscribers:,}"
    if report.overlaps_merged:
        yield f"  pairs that several filters match, with one copy: {report.overlaps_merged:,}"
        if flags.broker == Broker.MQTT and flags.overlap is None:
            yield "    pass --overlap each if a copy goes to each, as in Mosquitto with MQTT 5"
    yield from (f"  {note}" for note in report.notes)


def _named(each: Unmatched) -> str:
    exchange = "" if each.exchange is None else f" on {each.exchange!r}"
    return f"{each.filter!r}{exchange} of {each.subscriber!r}"


def _listed(title: str, names: list[str]) -> Iterator[str]:
    yield f"  {title}: {len(names):,}"
    yield from (f"    {name}" for name in names[:_NAMED])
    if len(names) > _NAMED:
        yield f"    and {len(names) - _NAMED:,} more, which --json lists"
