"""The ``instance.toml`` that `ingest` writes, and what it keeps of the user's earlier folder."""

import re
from collections.abc import Sequence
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

KEPT = [SETTINGS] + [
    f"{table}.{form}"
    for table in ("subscribers", "machines")
    for form in ("csv", "xlsx", "parquet")
]
"""The files that a user may edit or add. Both tables hold amounts for one period."""

_MEASURED = "  # measured by ingest"
_PER_PERIOD = ("tau", "capacity", "budget")


@dataclass(frozen=True)
class Earlier:
    """The `values` and the `lines` of the settings at ``--out``, and the user's `tables` there."""

    path: AnyPath
    values: dict[str, Any]
    lines: list[str]
    tables: list[AnyPath]

    @staticmethod
    def at(out: AnyPath, edited: Sequence[str] = ()) -> "Earlier":
        path, tables = out / SETTINGS, [out / name for name in edited if name != SETTINGS]
        if not path.exists():
            return Earlier(path, {}, [], tables)
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        return Earlier(path, read_settings(out), lines, tables)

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
        relied_on = self.tables or any(key in self.values for key in _PER_PERIOD)
        if asked or self.period in (None, own) or (self.measured and not relied_on):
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
        """Write what `ingest` knows, then the user's own lines and tables. Names what was kept."""
        if self.values.get("problem") == "cluster" and problem is None:
            raise InputError(f"{self.path}: is for cluster. Pass --problem cluster, or another")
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
        for table in self.tables:
            with table.open("rb") as old, (folder / table.name).open("wb") as new:
                new.write(old.read())
        return [key for key in self.values if key not in stale] + [it.name for it in self.tables]


def _key(line: str) -> str:
    return re.split("[=#]", line)[0].strip(" \t\"'")
