"""What ``ingest --from`` adds to the report."""

from dataclasses import dataclass

from ..report import Report


@dataclass(frozen=True)
class Unmatched:
    """A filter that no topic reaches. Only a binding of RabbitMQ has an `exchange`."""

    subscriber: str
    filter: str
    exchange: str | None


@dataclass(frozen=True, kw_only=True)
class BrokerReport(Report):
    """`deliveries` is the sum of the pairs' rates."""

    broker: str
    deliveries: float
    further_subscribers: int
    overlaps_merged: int
    unmatched_filters: list[Unmatched]
    untaken_topics: list[str]
    notes: list[str]
