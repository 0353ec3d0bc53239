"""The words and picture of MCSS."""

from collections.abc import Mapping
from typing import Any

from ..charts.loads import load_chart
from ..wording import counted
from . import Words


def _achieves(value: str, metrics: Mapping[str, Any]) -> str:
    kind = f"{metrics['vm']} machine" if "vm" in metrics else "machine"
    fleet, dropped = counted(metrics["machines"], kind), metrics["pairs_dropped"]
    loss = f", with {counted(dropped, 'subscription')} dropped," if dropped else ""
    return f"satisfies every subscriber on {fleet}{loss} at a cost of {value}"


WORDS = Words("What does it cost to satisfy every subscriber?", "cost", _achieves, load_chart)
