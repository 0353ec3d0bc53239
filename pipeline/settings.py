"""The ``instance.toml`` that `ingest` writes, which keeps what the user put into an earlier one."""

import re
from dataclasses import dataclass, replace
from typing import Any

from ..core.arrow import compute
from ..core.errors import InputError
from ..core.numbers import plain
from ..core.units import parse_duration
from ..instances.paths import AnyPath
from ..instances.settings import SETTINGS, read_settings, write_settings
from .rates import Rates
from .report import QueryRead

_MEASURED = "  # measured by ingest"
_PER_PERIOD = ("tau", "capacity", "budget")


@dataclass(frozen=True)
class Earlier:
    """The `values` and the `lines` of the settings at ``--out``. A first ingest finds none."""

    path: AnyPath
    values: dict[str, Any]
    lines: list[str]

    @staticmethod
    def at(out: AnyPath) -> "Earlier":
        path = out / SETTINGS
        if not path.exists():
            return Earlier(path, {}, [])
        return Earlier(path, read_settings(out), path.read_text(encoding="utf-8-sig").splitlines())

    @property
    def period(self) -> float | None:
        return parse_duration(str(self.values["period"])) if "period" in self.values else None

    @property
    def measured(self) -> bool:
        """Whether the period came from the earlier rates, and not from the user."""
        return any(_key(line) == "period" and line.endswith(_MEASURED) for line in self.lines)

    def settle(self, rates: Rates, asked: float | None) -> Rates:
        """The rates with their period, such that the keys that are kept mean what they meant."""
        own = rates.period or (1.0 if isinstance(rates.read, QueryRead) else None)
        keys = [key for key in _PER_PERIOD if key in self.values]
        if asked or self.period in (None, own) or (self.measured and not keys):
            return replace(rates, period=own)
        if rates.period:
            data = rates.topics.data
            scaled = compute.divide(compute.multiply(data["rate"], self.period), rates.period)
            rates = replace(
                rates, topics=replace(rates.topics, data=data.set_column(1, "rate", scaled))
            )
        elif own or self.measured:
            raise InputError(
                f"{self.path}: has a period of {self.period:g} s, which may not be that of the "
                f"new rates in {rates.read.path}. Pass --period with the time that they refer to "
                "(1s for Prometheus's rate). If it differs, correct any tau, capacity or budget"
            )
        return replace(rates, period=self.period)

    def write(
        self, folder: AnyPath, problem: str | None, period: float | None, measured: bool
    ) -> list[str]:
        """Write what `ingest` knows, then the user's own lines. Gives the keys that were kept."""
        ours: dict[str, Any] = {"problem": problem} if problem else {}
        stale = {"format_version", *ours}
        if self.values.get("problem") == "sa":
            stale.add("problem")
        if self.values.get("rates_are") == "counts":
            stale.add("rates_are")
        lines = []
        if self.measured or period not in (None, self.period):
            stale.add("period")
            if period:
                lines.append(f"period = {plain(period)}{_MEASURED if measured else ''}")
        lines += [line for line in self.lines if _key(line) not in stale]
        write_settings(folder, ours)
        path = folder / SETTINGS
        text = path.read_text(encoding="utf-8") + "".join(f"{line}\n" for line in lines)
        path.write_text(text, encoding="utf-8")
        return [key for key in self.values if key not in stale]


def _key(line: str) -> str:
    return re.split("[=#]", line)[0].strip(" \t\"'")
