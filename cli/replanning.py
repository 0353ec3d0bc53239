"""The command line's part in a re-plan."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from .printing import figure, print_table


def require_start_kept(arguments: Mapping[str, Any], out: str | None) -> None:
    """A search may resume in place. But moves are counted from the start, which must then last."""
    start, limited = arguments.get("start"), "max_moves" in arguments
    if out and start and limited and Path(start).resolve().is_relative_to(Path(out).resolve()):
        raise InputError(
            f"{out}: writing there would replace {start}, from which --max-moves counts"
        )


def print_before_and_after(metrics: Mapping[str, Any]) -> None:
    if "after" not in metrics:
        return
    plans = metrics["before"], metrics["after"]
    rows = [[key.replace("_", " "), *(_cell(key, plan[key]) for plan in plans)] for key in plans[1]]
    print_table(["at today's rates", "before", "after"], rows)


def _cell(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.1%}" if key == "peak_load" else figure(value)
