"""Real units: from limits, sizes and prices as operators know them to amounts for a period."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ..core.arrays import Floats, first_of
from ..core.errors import InputError
from ..core.numbers import plain
from ..core.text import show
from ..core.units import exactly, parse_bandwidth, parse_frequency, show_bytes
from .parameters import LARGEST_AMOUNT, UNLIMITED, flag

TIMING = ("period", "rates_are")
BYTE_LIMITS = ("max_in", "max_out", "max_bandwidth")
LIMITS = ("capacity", *BYTE_LIMITS, "max_messages")
PRICES = ("vm_price", "in_price", "out_price")
MONTH_HOURS = 730


class Topics(Protocol):
    @property
    def rate(self) -> Floats: ...
    @property
    def size(self) -> Floats | None: ...
    def topic_id(self, topic: int) -> str: ...


@dataclass(frozen=True)
class Units:
    """What the `parameters` say of time and limits. A *load* is bytes or messages in a period.

    `further` names the limits and prices for a second or a byte that are given in another way.
    """

    parameters: Mapping[str, Any]
    further: tuple[str, ...] = ()

    @property
    def limits(self) -> list[str]:
        return [name for name in LIMITS if self.parameters.get(name, UNLIMITED) != UNLIMITED]

    @property
    def timed(self) -> list[str]:
        """The parameters that are per second or per hour, and so need the period."""
        given = [name for name in (*self.limits, *PRICES) if name in self.parameters]
        return [name for name in (*given, *self.further) if name != "capacity"]

    @cached_property
    def period(self) -> Fraction:
        """1 stands in for a missing one, so that a folder opens. Nothing is solved with that."""
        return exactly(self.parameters.get("period", 1))

    def require_period(self) -> None:
        known = "period" in self.parameters or self.parameters.get("rates_are") == "rates"
        if self.timed and not known:
            raise InputError(
                f"{self.timed[0]} needs the period, which is the time that the rates refer to. "
                "Give --period: 1s for rates a second, or how long a log of counts ran, such as 1h"
            )

    @cached_property
    def usable(self) -> Fraction:
        """The share of each limit that the headroom leaves."""
        return 1 - exactly(self.parameters.get("headroom", "0%").removesuffix("%")) / 100

    def allowance(self, limit: str) -> float:
        """The load that a machine may carry."""
        given = self.parameters[limit]
        if limit == "capacity":
            return float(exactly(given) * self.usable)
        parse = parse_frequency if limit == "max_messages" else parse_bandwidth
        return float(parse(given) * self.period * self.usable)

    def show(self, limit: str, load: float, digits: int = 10) -> str:
        """A load in the unit of its limit."""
        if limit == "capacity":
            return show(load)
        per_second = load / float(self.period)
        if limit == "max_messages":
            return f"{show(float(f'{per_second:.{digits}g}'))}/s"
        return show_bytes(per_second, bits=True, digits=digits)

    def setting_for(self, limit: str, load: float) -> float | str:
        """A value of the limit that allows this load, headroom included."""
        needed = load / float(self.usable)
        return plain(needed) if limit == "capacity" else self.show(limit, needed, digits=12)

    def bytes_of(self, workload: Topics) -> Floats | None:
        """Each topic's bytes in a period."""
        if (size := self.sizes_of(workload)) is None:
            return None
        if (topic := first_of(size > LARGEST_AMOUNT)) is not None:
            raise InputError(f"topic {workload.topic_id(topic)!r}: size is over {LARGEST_AMOUNT:g}")
        return size * workload.rate

    def sizes_of(self, workload: Topics) -> Floats | None:
        """Each topic's bytes a message. None where one is unknown, and nothing needs it."""
        size = np.full(len(workload.rate), np.nan) if workload.size is None else workload.size
        size = np.where(np.isnan(size), self.parameters.get("message_size", np.nan), size)
        unknown = np.flatnonzero(np.isnan(size) & (workload.rate > 0))
        if len(unknown) == 0:
            return np.nan_to_num(size)
        for name in self.timed:
            if name not in ("max_messages", "vm_price") and self.parameters.get(name) != 0:
                raise InputError(
                    f"{name} needs the size of a message, and topic "
                    f"{workload.topic_id(int(unknown[0]))!r} has none. Give "
                    f'{flag("message_size")}, such as "1 kB", or a size in the topics table'
                )
        return None

    def monthly(self, price: str) -> float:
        """What a machine, or a byte in each period, costs in a month."""
        if not (given := exactly(self.parameters.get(price, 0))) or price == "vm_price":
            return float(given * MONTH_HOURS)
        return float(given * MONTH_HOURS * 3600 / self.period / 10**9)
