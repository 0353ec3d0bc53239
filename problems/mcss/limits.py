"""What a machine can carry and what carrying costs, as arrays over topics."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...core.arrays import Floats
from ...core.numbers import BOUND_SHARE, PLAN_SHARE, TOLERANCE, tolerance_for
from ..units import BYTE_LIMITS, Units


@dataclass(frozen=True)
class Limits:
    """A machine's list of limits.

    Against limit l, topic t puts ``host_load[t, l]`` on each machine that hosts it, and
    ``pair_load[t, l]`` for each pair served there. The paper has one limit, with both equal to the
    rate.
    """

    names: tuple[str, ...]
    capacity: Floats
    host_load: Floats
    pair_load: Floats
    units: Units = field(default_factory=lambda: Units({}))

    @classmethod
    def of(cls, units: Units, rate: Floats, data: Floats | None) -> "Limits":
        """A topic has `rate` messages and `data` bytes in a period."""
        names, none = units.limits, np.zeros(len(rate))
        loads = [data if name in BYTE_LIMITS and data is not None else rate for name in names]
        host, pair = (
            np.column_stack([none if n == free else a for n, a in zip(names, loads, strict=True)])
            for free in ("max_out", "max_in")
        )
        return cls(tuple(names), np.array(list(map(units.allowance, names))), host, pair, units)

    def __len__(self) -> int:
        return len(self.names)

    def show(self, limit: int, load: float) -> str:
        return self.units.show(self.names[limit], load)

    def describe(self, limit: int) -> str:
        """As in "its max_out of 1 Gbit/s"."""
        less = " after headroom" if self.units.usable < 1 else ""
        return f"{self.names[limit]} of {self.show(limit, self.capacity[limit])}{less}"

    @cached_property
    def tolerance(self) -> Floats:
        """Bytes count as fractions, since their sums can pass the whole numbers of a double."""
        columns = zip(self.capacity, self.host_load.T, self.pair_load.T, strict=True)
        own = [tolerance_for(*amounts) for amounts in columns]
        return np.where([name in BYTE_LIMITS for name in self.names], TOLERANCE, own)

    @property
    def room(self) -> Floats:
        """What a heuristic may fill."""
        return self.capacity * (1 + PLAN_SHARE * self.tolerance)

    @property
    def ceiling(self) -> Floats:
        """What a bound must allow."""
        return self.capacity * (1 + BOUND_SHARE * self.tolerance)


@dataclass(frozen=True)
class Prices:
    """The price of a machine, of each copy of a topic, and of each of its pairs."""

    machine: float
    host: Floats
    pair: Floats

    @classmethod
    def of(cls, units: Units, rate: Floats, data: Floats | None) -> "Prices":
        """For a month where there is a `vm_price`, and else the paper's costs."""
        given = units.parameters
        if "vm_price" not in given:
            price = given["traffic_cost"] * rate
            return cls(float(given["vm_cost"]), price, price)
        data = np.zeros(len(rate)) if data is None else data
        machine, inbound, outbound = map(units.monthly, ("vm_price", "in_price", "out_price"))
        return cls(machine, inbound * data, outbound * data)
