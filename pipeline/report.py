"""What `ingest` read and wrote. The fields are the keys of ``ingest --json``."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Input:
    """One input, and the column that played each role. `rows` includes the `malformed` ones.

    Text has a `separator`, and may have a header, and titles or comments that were skipped.
    """

    path: str
    columns: dict[str, str] = field(default_factory=dict)
    rows: int
    malformed: int
    separator: str | None = None
    header_line: int | None = None
    lines_skipped: int = 0


@dataclass(frozen=True, kw_only=True)
class SubscriptionsRead(Input):
    duplicates_merged: int
    reverses_added: int = 0


@dataclass(frozen=True, kw_only=True)
class RatesRead(Input):
    duplicates_merged: int = 0
    conflicts_merged: int = 0


@dataclass(frozen=True, kw_only=True)
class QueryRead(RatesRead):
    """A row is a sample. There is a gap for each topic and step without one."""

    steps: int
    gaps: int


@dataclass(frozen=True, kw_only=True)
class EventsRead(Input):
    outside_cut: int
    first: str | None
    last: str | None
    windows: int | None
    resolution: float | None


@dataclass(frozen=True, kw_only=True)
class NatsRead(Input):
    """`counted` is the deliveries on the export's own counters."""

    servers: int
    counted: int


@dataclass(frozen=True, kw_only=True)
class LatenciesRead(Input):
    """The counts from `diagonal` on are of entries, and the two before them of pairs of nodes."""

    form: str
    nodes: int
    links: int
    averaged: int
    unmeasured_pairs: int
    diagonal: int
    empty: int
    zero: int
    free: int
    negative: int
    repeated: int


@dataclass(frozen=True, kw_only=True)
class Report:
    """The instance's size, and what became of each input. `kept` are the user's keys and tables."""

    out: str
    pairs: int
    subscribers: int
    topics: int
    total_rate: float
    period: float | None
    topics_without_subscribers: int
    topics_without_rate: int = 0
    subscriptions_without_rate: int = 0
    default_rate: float = 0.0
    read: dict[str, Input]
    kept: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Unmatched:
    """A filter that no topic reaches. Only a binding of RabbitMQ has an `exchange`."""

    subscriber: str
    filter: str
    exchange: str | None


@dataclass(frozen=True, kw_only=True)
class BrokerReport(Report):
    """What ``--from`` adds. `deliveries` is the sum of the pairs' rates."""

    broker: str
    deliveries: float
    further_subscribers: int
    overlaps_merged: int
    unmatched_filters: list[Unmatched]
    untaken_topics: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Server:
    """Messages in plus out in a period: as the formula has them, and by the server's own counters.

    A share is of all servers' messages. From one snapshot, `measured` is the mean `since_start`.
    """

    machine: str
    clients: int
    predicted: float
    predicted_share: float
    measured: float | None
    measured_share: float | None
    since_start: bool


@dataclass(frozen=True, kw_only=True)
class ClusterReport(Report):
    """What ``--problem cluster`` adds. `servers` has today's machines, where those are known."""

    clients: int
    publishers: int
    groups: int
    plan_out: str | None
    servers: list[Server]
    unmatched_filters: list[Unmatched]
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class ContentReport:
    """The size of an instance of subscriber assignment. `brokers` leaves out the publisher."""

    out: str
    subscribers: int
    different_interests: int
    brokers: int
    leaves: int
    levels: int
    network_dimensions: int
    event_dimensions: int
    read: dict[str, Input]
