"""Results for people. All of it is plain text, so a user's ids are never read as markup."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..core.units import show_bytes

_CONTROLS = {code: f"\\x{code:02x}" for code in [*range(10), *range(11, 32), *range(127, 160)]}


def say(text: str = "") -> None:
    print(text.translate(_CONTROLS))


def note(text: str) -> None:
    print(text.translate(_CONTROLS), file=sys.stderr)


def print_json(content: object) -> None:
    print(json.dumps(content, indent=2))


def figure(value: Any) -> str:
    from ..core.numbers import show

    if value is None:
        return "-"
    return show(value) if isinstance(value, int | float) else str(value)


def percent(share: float | None) -> str:
    """Never rounds a gap that is open down to nothing."""
    if share is None:
        return "-"
    return "0%" if share == 0 else f"{share:.3%}" if share >= 1e-5 else f"{100 * share:.1e}%"


def print_facts(facts: Iterable[tuple[str, str]]) -> None:
    facts = list(facts)
    width = max((len(name) for name, _ in facts), default=0)
    for name, value in facts:
        say(f"  {name:<{width}}  {value}")


def metric_facts(metrics: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [
        _fact(name, value) for name, value in metrics.items() if not isinstance(value, dict | list)
    ]


def _fact(name: str, value: Any) -> tuple[str, str]:
    if name.startswith("bytes_"):
        return f"traffic {name.split('_')[1]}", show_bytes(value)
    return name.replace("_", " "), percent(value) if name.startswith("share_") else figure(value)


def print_remarks(remarks: Iterable[str]) -> None:
    for remark in dict.fromkeys(remarks):
        say(f"  {remark[0].upper()}{remark[1:]}.")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The first column is flush left and the others flush right."""
    widths = [max(len(row[i]) for row in [header, *rows]) for i in range(len(header))]
    for row in [header, ["-" * width for width in widths], *rows]:
        cells = [cell.rjust(width) for cell, width in zip(row[1:], widths[1:], strict=True)]
        say("  " + "  ".join([row[0].ljust(widths[0]), *cells]).rstrip())
