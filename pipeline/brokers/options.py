"""The flags of ``ingest --from``. Importing this module loads nothing heavy."""

from dataclasses import dataclass
from enum import StrEnum

from ...core.errors import InputError
from ...instances.paths import AnyPath
from ..options import Options


class Broker(StrEnum):
    NATS = "nats"
    RABBITMQ = "rabbitmq"
    MQTT = "mqtt"


class Overlap(StrEnum):
    """How many copies an MQTT client gets of a message that several of its filters match."""

    ONE = "one"
    EACH = "each"


_TAKEN_BY = {
    "exchanges": Broker.RABBITMQ,
    "exchange": Broker.RABBITMQ,
    "vhost": Broker.RABBITMQ,
    "account": Broker.NATS,
    "overlap": Broker.MQTT,
}
_TOPICS = {Broker.NATS: "subject", Broker.RABBITMQ: "routing key", Broker.MQTT: "topic"}


@dataclass(frozen=True, kw_only=True)
class BrokerOptions:
    """`broker` is ``--from``, and the others are flags under their own names."""

    broker: Broker | None
    exchanges: AnyPath | None = None
    exchange: str | None = None
    vhost: str | None = None
    account: str | None = None
    overlap: Overlap | None = None

    def __post_init__(self) -> None:
        for name, broker in _TAKEN_BY.items():
            if getattr(self, name) is not None and self.broker != broker:
                raise InputError(f"--{name} needs --from {broker}")

    def without_rates(self, export: object) -> InputError:
        assert self.broker is not None
        topic = _TOPICS[self.broker]
        return InputError(
            f"{export}: an export says neither which {topic}s are published nor how often. Pass "
            f"--rates with a table of each {topic} and its rate, or with Prometheus's answer to "
            "/api/v1/query?query=sum by (topic) (rate(COUNTER[5m])); or --events with a log of "
            "the messages"
        )

    def refuse_idle_flags(self, options: Options) -> None:
        names = ["undirected", "latencies", "default_rate"]
        if self.broker != Broker.MQTT:
            names += ["subscriber_column", "topic_column"]
        for name in names:
            if (given := getattr(options, name)) is not None and given is not False:
                flag = f"--{name.replace('_', '-')}"
                raise InputError(f"{flag} has no effect with --from {self.broker}")
