"""What `ingest` is asked to do. Importing this module starts nothing and loads nothing heavy."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum

from ..core.errors import InputError, unknown_name
from ..instances.paths import AnyPath
from ..instances.text.dialect import Dialect
from ..problems.registry import PROBLEMS

EPOCH_UNITS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
"""The microseconds in each unit of an epoch time."""

EPOCH_LIMITS = {"s": 1e11, "ms": 1e14, "us": 1e17, "ns": math.inf}
"""An epoch time is in the first unit whose limit it is below, which is right from 1974 on."""


class Statistic(StrEnum):
    """What a topic's counts over the windows of a log become."""

    MEAN = "mean"
    P95 = "p95"
    PEAK = "peak"


class Merge(StrEnum):
    """What the several rates of one topic become."""

    MAX = "max"
    MEAN = "mean"
    SUM = "sum"


class Broker(StrEnum):
    NATS = "nats"
    RABBITMQ = "rabbitmq"
    MQTT = "mqtt"


class Overlap(StrEnum):
    """How many copies an MQTT client gets of a message that several of its filters match."""

    ONE = "one"
    EACH = "each"


class DollarQueue(StrEnum):
    """Whether EMQX's ``$queue/`` is followed by a filter, or by a queue's name and a filter."""

    SHARED = "shared"
    NAMED = "named"


class ZeroLatency(StrEnum):
    """What a latency of 0 between two different nodes means."""

    FREE = "free"
    UNMEASURED = "unmeasured"


_NEEDS = {
    "--rates": "byte_rates values_are_rates",
    "--rates or --publications": "rate_topic_column rate_column merge_rates",
    "--publications": "publisher_column",
    "--problem cluster": "publications plan_out",
    "--events": "event_topic_column time_column time_format count_column",
    "--rates or --events or --publications": "size_column bytes_column",
    "--rates or --events or --latencies or --publications": "decimal",
    "--latencies": "zero_latency",
    "--from": "skip_subscriber skip_topic",
    "--from nats": "account ignore_counters",
    "--from rabbitmq": "exchanges policies exchange vhost stream_readers",
    "--from mqtt": "overlap dollar_queue",
}
"""The flags that have an effect only beside another."""


@dataclass(frozen=True, kw_only=True)
class Timing:
    """How events become rates. Durations are seconds, and instants microseconds since 1970."""

    period: float | None = None
    since: int | None = None
    until: int | None = None
    window: float | None = None
    statistic: Statistic = Statistic.MEAN

    def __post_init__(self) -> None:
        if self.window is not None and self.window < 1e-6:
            raise InputError("--window must be a microsecond or more")
        if self.since is not None and self.until is not None and self.since >= self.until:
            raise InputError("--since must be before --until")

    @property
    def needs_times(self) -> bool:
        return (self.since, self.until, self.window) != (None, None, None)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of ``ingest`` under their own names, but for `broker`, which is ``--from``.

    A column is a name, or a position from 1.
    """

    subscriptions: AnyPath
    out: AnyPath
    rates: AnyPath | None = None
    events: AnyPath | None = None
    latencies: AnyPath | None = None
    byte_rates: AnyPath | None = None
    publications: AnyPath | None = None
    plan_out: AnyPath | None = None
    publisher_column: str | None = None
    subscriber_column: str | None = None
    topic_column: str | None = None
    rate_topic_column: str | None = None
    rate_column: str | None = None
    size_column: str | None = None
    bytes_column: str | None = None
    event_topic_column: str | None = None
    count_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    timing: Timing = field(default_factory=Timing)
    undirected: bool = False
    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None
    zero_latency: ZeroLatency | None = None
    skip_malformed: bool = False
    merge_rates: Merge | None = None
    default_rate: float | None = None
    values_are_rates: bool = False
    problem: str | None = None
    master: str | None = None
    broker: Broker | None = None
    skip_subscriber: Sequence[str] = ()
    skip_topic: Sequence[str] = ()
    account: str | None = None
    ignore_counters: bool = False
    exchanges: AnyPath | None = None
    policies: AnyPath | None = None
    exchange: str | None = None
    vhost: str | None = None
    stream_readers: int | None = None
    overlap: Overlap | None = None
    dollar_queue: DollarQueue | None = None

    def __post_init__(self) -> None:
        if self.problem is not None and self.problem not in PROBLEMS:
            raise InputError(unknown_name("problem", self.problem, PROBLEMS))
        if self.problem == "sa":
            raise InputError("sa is ingested from --brokers and --interests")
        if self.rates and self.events:
            raise InputError("pass --rates or --events, not both")
        if self.problem == "cluster" and (self.latencies or self.broker == Broker.RABBITMQ):
            source = "--latencies" if self.latencies else "RabbitMQ, which places queues"
            raise InputError(f"cluster is ingested from NATS, MQTT or tables, not from {source}")
        if self.broker and not (self.rates or self.events or self.publications):
            raise self.without_rates(self.subscriptions)
        if not self.has_rates and not self.latencies and self.problem != "wtco":
            raise InputError(
                "topics need rates: pass --rates FILE, --events FILE, or --default-rate R for all"
            )
        if self.default_rate is not None and not 0 <= self.default_rate < math.inf:
            raise InputError(f"--default-rate {self.default_rate:g} is negative or not finite")
        Dialect(self.separator, self.decimal)
        if self.size_column and self.bytes_column:
            raise InputError("pass --size-column or --bytes-column, not both")
        statistic = self.timing.statistic
        if statistic != Statistic.MEAN and self.timing.window is None and not self.rates:
            raise InputError(f"--statistic {statistic} needs --window, such as --window 1h")
        if self.timing.needs_times and not self.events:
            raise InputError("--since, --until and --window need --events")
        self._refuse_idle_flags()

    @property
    def inputs(self) -> list[AnyPath]:
        paths = (
            self.subscriptions,
            self.exchanges,
            self.policies,
            self.latencies,
            self.publications,
        )
        return [path for path in (*paths, self.byte_rates, self.rates, self.events) if path]

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.separator, self.decimal, self.header, shared=len(self.inputs) > 1)

    @property
    def has_rates(self) -> bool:
        """An overlay needs none."""
        return bool(self.rates or self.events or self.publications) or self.default_rate is not None

    def without_rates(self, export: AnyPath) -> InputError:
        topic = {"nats": "subject", "rabbitmq": "routing key"}.get(str(self.broker), "topic")
        return InputError(
            f"{export}: an export says neither which {topic}s are published nor how often. Pass "
            f"--rates with a table of each {topic} and its rate, or with Prometheus's answer to "
            "/api/v1/query_range for sum by (topic) (rate(COUNTER[5m])); or --events with a log "
            "of the messages"
            + (
                ". Best is --publications, which also says who sends them"
                if self.problem == "cluster"
                else ""
            )
        )

    def given(self, names: str) -> str | None:
        """The first of these options, which blanks separate, that is set, spelled as a flag."""
        for name in names.split():
            value = getattr(self, name)
            if value is not False and value not in (None, (), []):
                return f"--{name.replace('_', '-')}"
        return None

    def _refuse_idle_flags(self) -> None:
        present = {self.given(name) for name in ("rates", "events", "latencies", "publications")}
        present.add(f"--problem {self.problem}")
        if self.broker:
            present |= {"--from", f"--from {self.broker}"}
            idle = self.given("undirected latencies default_rate")
            if self.broker != Broker.MQTT:
                idle = idle or self.given("subscriber_column topic_column")
            if idle:
                raise InputError(f"{idle} has no effect with --from {self.broker}")
        for needed, names in _NEEDS.items():
            if present.isdisjoint(needed.split(" or ")) and (flag := self.given(names)):
                raise InputError(f"{flag} needs {needed}")


def parse_instant(text: str, time_format: str | None = None) -> int:
    """Microseconds since 1970, from an epoch time or an ISO one, which is UTC if it has no zone."""
    if re.fullmatch(r"-?\d{1,19}(\.\d+)?", text.strip()):
        number = float(text)
        guess = next(unit for unit, limit in EPOCH_LIMITS.items() if abs(number) < limit)
        return round(number * EPOCH_UNITS.get(time_format or guess, EPOCH_UNITS[guess]))
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(
            f"{text!r} is not a time. Give an epoch time, 2024-05-01 or 2024-05-01T09:30:00Z"
        ) from None
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e6)
