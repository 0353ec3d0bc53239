"""What `--vm` adds to an instance: the types to choose among, and a question about messages."""

from collections.abc import Mapping
from typing import Any

from ..core.errors import InputError
from ..problems.base import Instance
from .problem import find_problem

_MOST_MESSAGES = 200_000
"""A second, on one machine. Few brokers go far beyond this, whatever the network allows."""


class EachType:
    """An instance with ``vm = "best"``. Plans belong to the instance `on` one of the `types`."""

    def __init__(
        self,
        first: Instance[Any],
        shared: Mapping[str, Any],
        types: Mapping[str, Mapping[str, Any]],
    ) -> None:
        """`first` is the instance on the first type, and `shared` has the parameters of no type."""
        self.first, self.types, own = first, types, next(iter(types.values()))
        self.parameters = {
            name: shared.get(name, value)
            for name, value in first.parameters.items()
            if name in shared or name not in own
        }
        self.problem, self.maximize, self.notes = first.problem, first.maximize, first.notes
        self.tables, self.tables_in_pieces = first.tables, first.tables_in_pieces
        self.describe, self.require_answers = first.describe, first.require_answers

    def settings(self) -> dict[str, Any]:
        return self.parameters

    recorded = settings

    def on(self, name: str) -> Instance[Any]:
        with_parameters = find_problem(self.problem).with_parameters
        assert with_parameters is not None
        return with_parameters(self.first, {**self.parameters, **self.types[name]})


def lacks_message_limit(parameters: Mapping[str, Any]) -> bool:
    """The bundled types limit only bytes, since a limit on messages depends on the broker."""
    return "vm" in parameters and not parameters.keys() & {"catalogue", "max_messages", "capacity"}


def require_plausible_messages(metrics: Mapping[str, Any]) -> None:
    if (busiest := metrics.get("busiest_messages_per_second", 0)) > _MOST_MESSAGES:
        raise InputError(
            f"the plan would put {busiest:,.0f} messages a second on one {metrics['vm']}, since "
            "the bundled types limit only bytes. Say how many your broker can take on one machine, "
            f"as with --max-messages {_MOST_MESSAGES}/s, or give --max-messages none"
        )
